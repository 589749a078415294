"""`minimax_winner`: the lottery over answers that no answer beats."""

import math
from bisect import bisect_right
from collections.abc import Callable, Iterable, Mapping
from itertools import accumulate
from numbers import Integral
from typing import Any

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result, Status
from regretless._core.run import Run, Seed
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._io.records import field
from regretless.answers._tasks import uniform
from regretless.answers._voting.checker import rival_margin
from regretless.answers._voting.methods import LOTTERY
from regretless.answers._voting.model import MinimaxWinner
from regretless.answers._voting.spelling import figure

TOLERANCE = 1e-8
_ROUNDED_SUM = 1e-3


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
    run = Run("minimax_winner", LOTTERY.name)
    names = None if candidates is None else _listed("The candidates", candidates)
    if callable(preferences):
        if names is None:
            raise InputError("A judge needs the candidates to compare.")
        preferences = [
            [None if i == j else preferences(first, second) for j, second in enumerate(names)]
            for i, first in enumerate(names)
        ]
    table = checked_preferences(preferences, names)
    weights = LOTTERY.run(table)
    certificate, _ = rival_margin(table, weights)
    choice, seed = _draw(weights, (table, names and list(map(str, names))), rng, line)
    answer = choice if names is None else names[choice]
    solution = MinimaxWinner(choice, answer, tuple(weights), seed, tuple(map(str, names or ())))
    status: Status = "solved" if (certificate.bound or 0.0) <= TOLERANCE else "limit"
    return run.result(solution, certificate, status)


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


def _draw(
    weights: list[float], task: object, rng: Seed, line: int | None
) -> tuple[int, int | None]:
    support = [place for place, weight in enumerate(weights) if weight]
    if len(support) == 1:
        return support[0], None
    point, seed = uniform(rng, line, f" {task!a}")
    edges = list(accumulate(weights[place] for place in support))
    return support[bisect_right(edges[:-1], point * edges[-1])], seed


def check_lottery(task: Mapping[str, Any], answer: Answer, tol: float | None) -> Audit:
    """Pass a choice, or weights, that no rival beats."""
    names = candidates_of(task)
    table = checked_preferences(field(task, "preferences"), names)
    with answer.reading():
        weights = _weights(answer.data, len(table), names or list(range(len(table))))
    certificate, rival = rival_margin(table, weights)
    margin = certificate.bound or 0.0
    if margin <= (TOLERANCE if tol is None else tol):
        return Audit(certificate, True)
    message = f"Candidate {rival} beats this choice by a margin of {format_bound(margin)}."
    return Audit(certificate, False, (Finding(message, alternative=str(rival), gain=margin),))


def _weights(answer: Any, size: int, names: list[Any]) -> list[float]:
    if not isinstance(answer, Mapping):
        kind = "answer" if isinstance(answer, str) else "weights"
        answer = {"choice" if isinstance(answer, Integral) else kind: answer}
    weights, choice = field(answer, "weights"), field(answer, "choice")
    chosen = None if choice is None else whole("The choice", choice, 0, size - 1)
    if (named := field(answer, "answer")) is not None:
        places = [i for i, name in enumerate(names) if str(name) == str(named)]
        if not places or chosen not in (None, *places):
            raise InputError(f"{quoted(str(named))} is not the candidate chosen.")
        chosen = places[0] if chosen is None else chosen
    if weights is None and chosen is not None:
        return [float(place == chosen) for place in range(size)]
    if not hasattr(weights, "__len__") or len(weights) != size:
        raise InputError(f'Give a "choice", or {size} "weights".')
    values = [number("A weight", weight, 0, 1) for weight in weights]
    if abs((total := math.fsum(values)) - 1) > _ROUNDED_SUM:
        raise InputError(f"The weights add up to {total:g}, not 1.")
    if chosen is not None and not values[chosen]:
        raise InputError("The choice has a weight of 0.")
    return values
