"""`oracle_nash`: a zero-sum game too large to write down, solved from its best responses."""

from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, non_negative, whole
from regretless._core.labels import ByLabel
from regretless._core.question import Question
from regretless._core.result import Result, Row, why_stopped
from regretless._core.run import Progress, Run, Seed, Verdict
from regretless._core.view import (
    Fact,
    View,
    table_of,
)
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats, frozen
from regretless.games._checkers.regret import RELATIVE_TOLERANCE
from regretless.games._oracle.checker import Mix, OracleGame
from regretless.games._oracle.methods import METHODS, Task
from regretless.games._views import mixes_section

_PLAYERS = ("Row", "Column")


@dataclass(frozen=True, eq=False, repr=False)
class OracleEquilibrium(ByLabel):
    """A mixture of a few actions for each side of a zero-sum game.

    `solution["Row"]` and `solution["Column"]` map the actions to their probabilities.

    Attributes
    ----------
    actions
        For the row and the column player, the actions that are played, as the oracles gave them.
    strategies
        Their probabilities.
    payoffs
        Each player's expected payoff.
    lower_bound, upper_bound
        The game's value to the row player lies between these, on the oracles' word.
    """

    actions: tuple[tuple[Any, ...], ...]
    strategies: tuple[Floats, ...]
    payoffs: tuple[float, float]
    lower_bound: float
    upper_bound: float

    def __getitem__(self, player: str) -> Mix:
        at = position_of(player, _PLAYERS, "player")
        return dict(zip(self.actions[at], self.strategies[at].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data, with each action as its `str`."""
        return {
            "players": list(_PLAYERS),
            "actions": [list(map(str, own)) for own in self.actions],
            "strategies": [own.tolist() for own in self.strategies],
            "payoffs": list(self.payoffs),
            "lower_bound": self.lower_bound,
            "upper_bound": self.upper_bound,
        }

    def _rows(self) -> Iterator[Row]:
        yield ("player", "action", "probability")
        for player, actions, mix in zip(_PLAYERS, self.actions, self.strategies, strict=True):
            yield from ((player, str(a), p) for a, p in zip(actions, mix.tolist(), strict=True))

    def __repr__(self) -> str:
        rows, columns = map(len, self.actions)
        return f"OracleEquilibrium({rows} by {columns} actions, payoff={self.payoffs[0]:.6g})"


def oracle_nash(
    payoff: Callable[[Any, Any], Any],
    best_row: Callable[[Mix], Hashable],
    best_column: Callable[[Mix], Hashable],
    *,
    start: tuple[Hashable, Hashable],
    max_rounds: int = 2000,
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[OracleEquilibrium]:
    """Solve a two-player zero-sum game from its best responses, without listing its actions.

    The bound on total regret is true if the two oracles are, and its `assumes` says so.

    Parameters
    ----------
    payoff
        `payoff(row, column)` is what the row player wins. An action is any hashable value.
    best_row, best_column
        Given the opponent's mixture as a dict from actions to probabilities, return the action
        with the greatest and the least expected `payoff`, respectively.
    start
        Any one action for each player.
    tol
        Largest acceptable total regret. By default 1e-9 of the payoffs in play, as in `nash`.
    time_limit, max_rounds
        When to return the best answer so far, with the status "limit". A round adds at most
        one action for each player. A call to your functions is never cut short.
    rng
        A seed or a NumPy Generator, for tie-breaking.
    progress
        Called with a `Progress` about ten times a second.

    Raises
    ------
    InputError
        If an oracle's reply is worse than an action that is already known.

    Examples
    --------
    >>> def payoff(guess, hidden): return -abs(guess - hidden)
    >>> def best_guess(mix): return max(mix, key=lambda g: sum(payoff(g, h) * mix[h] for h in mix))
    >>> def best_hiding(mix):
    ...     return min([0, 10**9], key=lambda h: sum(payoff(g, h) * mix[g] for g in mix))
    >>> oracle_nash(payoff, best_guess, best_hiding, start=(0, 0)).solution
    OracleEquilibrium(2 by 2 actions, payoff=-5e+08)
    """
    if not all(map(callable, (payoff, best_row, best_column))):
        raise InputError(
            "payoff, best_row and best_column must be functions. For a table, use nash."
        )
    if not isinstance(start, tuple | list) or len(start) != 2:
        raise InputError(f"start must be a pair: an action for each player, not {start!r:.60}.")
    run = Run("oracle_nash", time_limit=time_limit, progress=progress)
    given, game = non_negative("tol", tol), OracleGame(payoff, (best_row, best_column))
    task = Task(game, whole("max_rounds", max_rounds, 1))
    for player, action in enumerate(start):
        game.meet(player, action, "start")

    def judge(weights: tuple[Floats, ...]) -> Verdict[OracleEquilibrium]:
        gap = game.gap(weights[0], weights[1], given or 0.0)
        mixes = [game.mix(player, own) for player, own in enumerate(weights)]
        solution = OracleEquilibrium(
            tuple(map(tuple, mixes)),
            tuple(frozen(np.array(list(mix.values()))) for mix in mixes),
            (gap.payoff, 0.0 - gap.payoff),
            gap.lower,
            gap.upper,
        )
        allowed = RELATIVE_TOLERANCE * gap.scale if given is None else given
        bound = gap.certificate.bound or 0.0
        return Verdict(solution, gap.certificate, bound <= allowed, bound)

    first: tuple[Floats, ...] = np.ones(1), np.ones(1)
    return run.conclude(run.search(task, METHODS, judge, start=lambda: first, rng=rng))


def _view(result: Result[OracleEquilibrium]) -> View:
    found, solved = result.solution, result.status == "solved"
    names = [list(map(str, own)) for own in found.actions]
    intro, bound = "How often to pick each action.", format_bound(result.certificate.bound or 0.0)
    value = f"{0 if found.lower_bound <= 0 <= found.upper_bound else found.payoffs[0]:.6g}"
    ends = f"{found.lower_bound!r} to {found.upper_bound!r}"
    return View(
        about="A zero-sum game given by best responses",
        headline=f"The game is worth {value} to Row" if solved else "The best answer so far",
        body=[table_of(found._rows(), "Every action played")],
        promise=f"{'Guaranteed' if solved else why_stopped(result)}: "
        f"the players' gains from switching alone add up to at most {bound}.",
        charts=lambda: [mixes_section("Strategies", intro, _PLAYERS, names, found.strategies)],
        facts=[Fact("Value to Row", ends, "These are the payoffs of the two best responses.")],
    )


QUESTION = Question(
    methods=METHODS, view=_view, meaning="What the two best responses gain, added up."
)
