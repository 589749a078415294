"""Audit weights and ratings from anywhere."""

from collections.abc import Mapping
from decimal import Decimal
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding, format_bound
from regretless._core.errors import InputError
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import Names, quoted
from regretless._io.numbers import read_numbers
from regretless._io.spelling import looks_numeric
from regretless._io.table import Table
from regretless._numerics.arrays import Floats
from regretless.games._ranking.checker import Judgement, judge
from regretless.games._ranking.columns import Columns
from regretless.games._ranking.methods import unbeaten
from regretless.games._ranking.model import League
from regretless.games._ranking.reading import league_of

_MOST_FINDINGS = 10
_TERMS = {"players", "decimal", "sheet", "max_cells", *vars(Columns())}


def check(
    matches: Any, answer: Answer, *, tol: float | None, decimals: int | None = None, **terms: Any
) -> Audit:
    """Check weights, as a list, by name, in a result or in a file, and any ratings with them."""
    if strays := sorted(terms.keys() - _TERMS):
        raise InputError(f'{", ".join(strays)} does not apply to "rank".')
    league = league_of(matches, **terms)
    with answer.reading():
        data = answer.data
        if answer.is_table:
            data, printed = _read(answer.table(), terms.get("decimal"))
            decimals = printed if decimals is None else decimals
        rounding = rounding_radius(decimals, None)
        rounding += 1e-12 * bool(rounding)
        weights, ratings = _claims(league, data, rounding)
    best, prices = map(league.shared, unbeaten(league.merged))
    found = judge(league.margins, weights, prices / league.scale, tol)
    passed, findings, truth = found.passed, _faults(league, found), found.ratings
    if not passed and tol is None and rounding:
        apart = np.abs(np.bincount(league.classes, weights - best)) / np.bincount(league.classes)
        exact = judge(league.margins, best, prices / league.scale, None)
        if exact.passed and apart.max() <= rounding:
            passed, truth = True, exact.ratings
            findings = [Finding(f"The weights are right to {decimals} decimal places.")]
    allowed = found.edge_allowed + rounding * max(1.0, league.scale)
    for i in np.flatnonzero(np.abs(ratings - truth) > allowed)[:_MOST_FINDINGS]:
        name, passed = league.players[i], False
        text = f"{quoted(name)} is rated {ratings[i]:.6g}, but scores {truth[i]:.6g}"
        findings.append(Finding(f"{text} against the mixture.", name))
    said = (
        f"{'Passed' if passed else 'Failed'}: as written, no player beats the mixture by more than "
        f"{format_bound(found.edge)}, and its entropy is within "
        f"{format_bound(found.entropy_gap)} of the most possible."
    )
    return Audit(found.certificate, passed, tuple(findings), _conclusion=said)


def _faults(league: League, found: Judgement) -> list[Finding]:
    findings = []
    for i in np.argsort(-found.ratings, kind="stable")[:_MOST_FINDINGS]:
        if (gain := float(found.ratings[i])) > found.edge_allowed:
            name = league.players[i]
            text = f"{quoted(name)} beats the mixture by {gain:.6g}."
            findings.append(Finding(text, name, gain=gain))
    if found.entropy_gap > found.gap_allowed:
        gap = format_bound(found.entropy_gap)
        findings.append(Finding(f"An unbeaten mixture may have up to {gap} more nats of entropy."))
    if not findings and not found.passed:
        findings.append(Finding("The tolerance is smaller than the rounding of the check."))
    return findings


def _claims(league: League, answer: Any, rounding: float) -> tuple[Floats, Floats]:
    """Return the weights, and the ratings with NaN where none is claimed."""
    data = answer.to_dict() if hasattr(answer, "to_dict") else answer
    if not (isinstance(data, Mapping) and np.iterable(data.get("weights"))):
        data = {"weights": data}
    weights = _by_player(league, data.get("players"), data["weights"], 0.0)
    if (weights < -1e-12).any():
        raise InputError(f"{quoted(league.players[weights.argmin()])} has a negative weight.")
    if not weights.any() or abs(weights.sum() - 1) > 1e-6 + len(weights) * rounding:
        raise InputError(f"The weights add up to {weights.sum():.9g}, not 1.")
    ratings = {} if data.get("ratings") is None else data["ratings"]
    return np.maximum(weights, 0), _by_player(league, data.get("players"), ratings, np.nan)


def _by_player(league: League, names: Any, values: Any, absent: float) -> Floats:
    if isinstance(values, Mapping):
        names, values = list(values), list(values.values())
    try:
        names = league.players if names is None else list(map(str, names))
        numbers = np.array(values, dtype=float)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"Expected a number per player, not {values!r:.60}.") from None
    if numbers.shape != (len(names),) or not np.isfinite(numbers).all():
        raise InputError(f"Expected {len(names)} finite numbers, one per player.")
    known, found = Names(league.players), dict[int, float]()
    for name, value in zip(names, numbers, strict=True):
        if (place := known.find(name)) is None or place in found:
            raise InputError(f"{quoted(name)} is not among the players, or is listed twice.")
        found[place] = value
    return np.array([found.get(place, absent) for place in range(len(league.players))])


def _read(table: Table, decimal: str | None) -> tuple[Any, int | None]:
    """Return an answer, and the decimal places to which the table gives it."""
    if table.width == 2:
        table = table if looks_numeric(table.cells[0, 1]) else table.below_header()
        columns = {"weights": 1}
    else:
        table = table.below_header()
        if (place := table.find("weight", "weights", "probability")) is None:
            raise InputError(f'{table.name}: name the columns "player" and "weight".')
        columns = {"weights": place}
        if (place := table.find("rating", "ratings")) is not None:
            columns["ratings"] = place
    numbers, _ = read_numbers([table[:, [place]] for place in columns.values()], decimal)
    data = {name: part.floats.ravel().tolist() for name, part in zip(columns, numbers, strict=True)}
    places = max(-int(Decimal(repr(weight)).as_tuple().exponent) for weight in data["weights"])
    named = 0 if table.header is None else table.find("player", "name") or 0
    return {"players": table.column(named), **data}, places
