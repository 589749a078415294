"""`minimax_winner`: the lottery over answers that no answer beats."""

import time
from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import accumulate
from typing import Any

from regretless._core.driver import Seed
from regretless._core.errors import InputError
from regretless._core.result import Result, Row, Status
from regretless._io.records import field
from regretless.answers._checkers.votes import rival_margin
from regretless.answers._draws import uniform
from regretless.answers._voting.question import plain
from regretless.answers._voting.spelling import figure

TOLERANCE = 1e-8


@dataclass(frozen=True, repr=False)
class MinimaxWinner:
    """An answer drawn from the maximal lottery.

    Attributes
    ----------
    choice, answer
        The index drawn, and that candidate; the index again if no candidates were named.
    weights
        Each candidate's chance. The guarantee is for the draw, not for the largest weight.
    seed
        The `rng` or `--seed` that repeats the draw. None if there was nothing to draw, or if `rng`
        was a generator.
    """

    choice: int
    answer: Any
    weights: tuple[float, ...]
    seed: int | None = None

    def __repr__(self) -> str:
        seed = f", seed {self.seed}" * (self.seed is not None)
        return f"MinimaxWinner({self.answer!r:.60}, weight {self.weights[self.choice]:.4g}{seed})"

    def to_dict(self) -> dict[str, Any]:
        """Return the winner as JSON-ready data."""
        return vars(self) | {"answer": plain(self.answer), "weights": list(self.weights)}

    def _rows(self) -> Iterator[Row]:
        yield "candidate", "weight", "chosen"
        yield from (
            (i, weight, "yes" * (i == self.choice)) for i, weight in enumerate(self.weights)
        )


def minimax_winner(
    preferences: Iterable[Iterable[float | None]] | Callable[[Any, Any], float],
    *,
    candidates: Iterable[Any] | None = None,
    rng: Seed = None,
) -> Result[MinimaxWinner]:
    """Draw an answer that the judge prefers to any rival at least half the time, cycles or not.

    Parameters
    ----------
    preferences
        A square matrix of the probability that the row's answer beats the column's, or a judge
        `(first, second) -> probability` that is asked about every pair in both orders. The two
        orders are averaged, which cancels a bias for either position. The diagonal is ignored.
    candidates
        The answers. A judge needs them.
    rng
        By default each draw is fresh, and `solution.seed` repeats it.

    Examples
    --------
    >>> cycle = [[0.5, 0.6, 0.45], [0.4, 0.5, 0.65], [0.55, 0.35, 0.5]]
    >>> [round(weight, 4) for weight in minimax_winner(cycle).solution.weights]
    [0.5, 0.1667, 0.3333]
    """
    return solve(preferences, candidates, rng)


def solve(
    preferences: Any, candidates: Iterable[Any] | None, rng: Seed, line: int | None = None
) -> Result[MinimaxWinner]:
    """Find the lottery, have the checker judge it, and draw for this `line` of a batch."""
    started = time.perf_counter()
    names = None if candidates is None else _listed("The candidates", candidates)
    if callable(preferences):
        if names is None:
            raise InputError("A judge needs the candidates to compare.")
        preferences = [
            [None if i == j else preferences(first, second) for j, second in enumerate(names)]
            for i, first in enumerate(names)
        ]
    table = checked_preferences(preferences, names)
    weights = _lottery(table)
    certificate, _ = rival_margin(table, weights)
    choice, seed = _draw(weights, (table, names and list(map(str, names))), rng, line)
    solution = MinimaxWinner(
        choice, choice if names is None else names[choice], tuple(weights), seed
    )
    status: Status = "solved" if (certificate.bound or 0.0) <= TOLERANCE else "limit"
    seconds = time.perf_counter() - started
    return Result("minimax_winner", solution, certificate, status, "maximal_lottery", seconds)


def candidates_of(task: Mapping[str, Any]) -> list[Any] | None:
    """Return the answers that a task's preferences are about, if it names them."""
    given = field(task, "answers", "candidates")
    if given is None:
        return None
    names = _listed("The answers", given.values() if isinstance(given, Mapping) else given)
    return [field(name, "text") if isinstance(name, Mapping) else name for name in names]


def _listed(what: str, values: Any) -> list[Any]:
    values = values.to_numpy() if hasattr(values, "to_numpy") else values
    if isinstance(values, str | Mapping) or not isinstance(values, Iterable):
        raise InputError(f"{what} must be a list, not {values!r:.60}.")
    return list(values)


def checked_preferences(preferences: Any, names: list[Any] | None) -> list[list[float]]:
    """Validate a square table of probabilities."""
    rows = [_listed("A row of preferences", row) for row in _listed("Preferences", preferences)]
    size = len(rows if names is None else names)
    if not size:
        raise InputError("There are no candidates to choose from.")
    if len(rows) != size or any(len(row) != size for row in rows):
        raise InputError(f"The preferences must be {size} by {size}: a row and column per answer.")
    return [
        [
            0.5 if i == j else figure(f"The probability that answer {i} beats {j}", value, 0, 1)
            for j, value in enumerate(row)
        ]
        for i, row in enumerate(rows)
    ]


def _lottery(table: list[list[float]]) -> list[float]:
    margins = [[p - table[j][i] for j, p in enumerate(row)] for i, row in enumerate(table)]
    unbeaten = [min(row) >= 0 for row in margins]
    if any(unbeaten):  # Any mixture of these is a solution, and an even one favours no position.
        return [flag / sum(unbeaten) for flag in unbeaten]
    from regretless import games

    strategy = games.nash(games.StrategicGame.zero_sum(margins)).solution.strategies[0]
    return [max(float(weight), 0.0) for weight in strategy]


def _draw(
    weights: list[float], task: object, rng: Seed, line: int | None
) -> tuple[int, int | None]:
    support = [place for place, weight in enumerate(weights) if weight]
    if len(support) == 1:
        return support[0], None
    point, seed = uniform(rng, line, f" {task!a}")
    edges = list(accumulate(weights[place] for place in support))
    return support[bisect_right(edges[:-1], point * edges[-1])], seed
