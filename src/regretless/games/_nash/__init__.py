"""One Nash equilibrium of a table."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from regretless._core.errors import InputError
from regretless._core.question import Proposer
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, Verdict, drive
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import judge, judge_exactly
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.indifference import resolve_exactly
from regretless.games._nash.methods.newton import Proposal
from regretless.games._nash.methods.tables import METHODS, in_floats, methods_for
from regretless.games._strategic import StrategicGame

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
    """Do the work of `games.nash` on a table."""
    if exact and len(game.shape) != 2:
        raise InputError(
            f"Exact answers need two players, and this game has {len(game.shape)}. With more, "
            "the probabilities can be irrational. Ask for a small tolerance instead."
        )
    methods = methods_for(game, method)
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
    return judge(game, in_floats(proposal), tol)


def _judge_fractions(game: StrategicGame, proposal: Proposal) -> Verdict[Equilibrium]:
    """Pass only fractions with no regret. Floats still count as the best answer so far."""
    fractions = [own for own in proposal if isinstance(own, Numbers)]
    verdict = judge_exactly(game, fractions) if fractions else None
    return verdict or replace(_judge_floats(game, proposal), passed=False, final=False)


def _then_fractions(row: Proposer[StrategicGame, Proposal]) -> Proposer[StrategicGame, Proposal]:
    """Follow each good proposal with the fractions that it seems to stand for."""

    def propose(game: StrategicGame, rng: np.random.Generator) -> Iterator[Proposal]:
        for proposal in row.run(game, rng):
            yield proposal
            rough = _judge_floats(game, proposal)
            if rough.passed and (fractions := resolve_exactly(game, rough.solution.strategies)):
                yield fractions

    return replace(row, run=propose)
