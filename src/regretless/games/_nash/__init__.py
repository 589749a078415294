"""One Nash equilibrium."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regretless._core.catalogue import Method, choose
from regretless._core.driver import Progress, Seed, Verdict, drive
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._numerics.exact import Numbers
from regretless.games._checkers.verdict import judge, judge_exactly
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.catalogue import METHODS
from regretless.games._nash.indifference import resolve_exactly
from regretless.games._nash.proposal import Proposal
from regretless.games._strategic import StrategicGame, require_game

__all__ = ["METHODS", "nash"]


def nash(
    game: StrategicGame,
    *,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    exact: bool = False,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Equilibrium]:
    """Find strategies from which no player can gain more than a tolerance by deviating alone.

    Parameters
    ----------
    game
        A game with any number of players.
    method
        "auto" tries the methods that suit the game in turn. `regretless methods` lists them.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret is at most 1e-9 of that player's own payoff range.
    time_limit
        Seconds after which the best answer so far is returned, with its larger bound and the
        status "limit".
    exact
        For two players: also give fractions, in `solution.exact`, whose regret is exactly 0.
        The certificate is then about the fractions.
    rng
        A seed or a NumPy Generator, for restarts and tie-breaking.
    progress
        Called with a `Progress` about ten times a second.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `result` holds the best answer so far.

    Examples
    --------
    >>> result = nash(StrategicGame.zero_sum([[2, -1], [-1, 1]]), exact=True)
    >>> result.solution.strategies[0].tolist()
    [0.4, 0.6]
    >>> result.solution.exact.payoffs
    (Fraction(1, 5), Fraction(-1, 5))
    >>> result.certificate.bound
    0.0
    """
    require_game(game)
    tol = non_negative("tol", tol)
    if exact and len(game.shape) != 2:
        raise InputError(
            f"Exact answers need two players, and this game has {len(game.shape)}. With more, "
            "the probabilities can be irrational. Ask for a small tolerance instead."
        )
    methods = choose(METHODS, method, game)
    return drive(
        "nash",
        game,
        map(_then_fractions, methods) if exact else methods,
        partial(_judge_fractions, game) if exact else partial(_judge_floats, game, tol=tol),
        start=lambda: tuple(map(np.ones, game.shape)),
        time_limit=time_limit,
        progress=progress,
        rng=rng,
    )


def _judge_floats(
    game: StrategicGame, proposal: Proposal, tol: float | None = None
) -> Verdict[Equilibrium]:
    return judge(game, [own.floats if isinstance(own, Numbers) else own for own in proposal], tol)


def _judge_fractions(game: StrategicGame, proposal: Proposal) -> Verdict[Equilibrium]:
    """Pass only fractions with no regret. Floats still count as the best answer so far."""
    fractions = [own for own in proposal if isinstance(own, Numbers)]
    verdict = judge_exactly(game, fractions) if fractions else None
    return verdict or replace(_judge_floats(game, proposal), passed=False, final=False)


def _then_fractions(row: Method[StrategicGame, Proposal]) -> Method[StrategicGame, Proposal]:
    """Follow each good proposal with the fractions that it seems to stand for."""

    def propose(game: StrategicGame, rng: np.random.Generator) -> Iterator[Proposal]:
        for proposal in row.propose(game, rng):
            yield proposal
            rough = _judge_floats(game, proposal)
            if rough.passed and (fractions := resolve_exactly(game, rough.solution.strategies)):
                yield fractions

    return replace(row, propose=propose)
