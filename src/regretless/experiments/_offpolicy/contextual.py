"""A target that goes by each unit's context, and a reward model on that context."""

import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted, unescaped
from regretless._io.long import Labels, Log
from regretless._io.options import flag, require_cells
from regretless._io.reading import column, titles
from regretless._io.spelling import is_placeholder
from regretless._io.table import TEXT
from regretless._numerics.arrays import Floats
from regretless.experiments._logs.columns import USUAL, words
from regretless.experiments._logs.rows import MOST_ARMS, Reader
from regretless.experiments._logs.units import Rows, joined
from regretless.experiments._offpolicy.checker import Moments
from regretless.experiments._offpolicy.methods import PRIOR_ROWS, Weighed
from regretless.experiments._offpolicy.model import normalized, unplayable
from regretless.experiments._policy import (
    CONSTANT,
    Policy,
    checked_context,
    encoded,
    feature_values,
    is_numeric,
    mark,
    more_terms,
)

Function = Callable[[dict[str, Any]], Any]

_SAMPLE, _MOST_TERMS = 5000, 200
"""The reward model's terms are chosen on so many rows, spread over the log."""
_OURS = re.compile("(unit|time|reward|uncapped|pending|baseline|late)$|metric_")
"""Columns of an export that are never a context, whatever their roles."""
_CODE = re.compile(r"-?[0-9]+\.?[0-9]*")
_MANY = 100
_SURPRISING = 5.5
"""Standard errors. Chance gives that once in fifty million tests."""
_COPIED = 0.9
"""A column that explains this much of the reward is taken for another record of it."""


def weigh(
    surveyed: Reader,
    target: Function,
    named: Sequence[str] | None,
    prior: float | None,
    max_cells: int,
) -> tuple[Weighed, list[str], list[str]]:
    """Read the log with its contexts. Return the sums, any objections, and notes."""
    kinds = target.features if isinstance(target, Policy) else {}
    places, notes = _places(surveyed, named, kinds)
    reader, rows, cells = _read(surveyed, places, kinds)
    require_cells(reader.log.head.name, rows.arm.size * len(reader.arms), max_cells)
    contexts = list(_rows(cells, rows.arm.size))
    terms = [CONSTANT, *more_terms([], contexts[:: 1 + len(contexts) // _SAMPLE])][:_MOST_TERMS]
    x, reasons = encoded(terms, contexts), list(_learnt_from(target, reader.log))
    counts = np.ones(rows.arm.size) if rows.counts is None else rows.counts
    inverse = (rows.arm[:, None] == np.arange(len(reader.arms))) / np.asarray(rows.chosen)[:, None]
    for name in list(cells):
        own = x[:, [term.feature == name for term in terms]]
        asked = named is not None or name in kinds
        if _follows_the_arm(own, inverse, counts):
            why = f"{quoted(name)} differs by arm, so it was not known before the draw"
        elif not asked and _copies_the_reward(own, cells[name], rows.sums / np.maximum(counts, 1)):
            why = f"{quoted(name)} all but gives the reward away"
        else:
            continue
        if asked:
            reasons.append(why)
        else:
            notes.append(f"Left out of the context: {why}.")
            del cells[name]
    if isinstance(target, Policy):
        contexts = [checked_context({name: row[name] for name in kinds}) for row in contexts]
        shares, names = target._shares(contexts), list(target.arms)
        reasons += _respelled(target, cells)
    else:
        shares, names = _called(target, cells, rows.arm.size, reader.log, notes)
    found = list(map(Names(reader.arms).find, names))
    absent = [n for n, at, p in zip(names, found, shares.T, strict=True) if at is None and p.any()]
    shares = shares @ np.array([[at == arm for arm in range(len(reader.arms))] for at in found])
    barred = [reader.arms[a] for a, own in enumerate(rows.every) if shares[own == 0, a].any()]
    x = x[:, [term.feature in ("", *cells) for term in terms]]
    model = _cross_fitted(x, rows, counts, len(reader.arms), prior).clip(*reader.reward_range)
    w, expected = (shares * inverse).sum(axis=1), model[np.arange(rows.arm.size), rows.arm]
    second = (float(w**2 @ part) for part in (counts, rows.sums, rows.squares))
    moments = Moments(float(counts.sum()), float(w @ counts), float(w @ rows.sums), *second)
    modelled, errors = counts @ (shares * model).sum(axis=1), w @ (rows.sums - counts * expected)
    sorts = (f"{quoted(n)} ({_sort(values)})" for n, values in cells.items())
    notes.append(f"The context, taken as known before the draw: {', '.join(sorts) or 'none'}.")
    kept = tuple(places[name] for name in cells)
    reader.columns = replace(reader.columns, traits=(), labels=kept)
    weighed = Weighed(moments, float(w.max()), float(modelled), float(errors))
    reasons += unplayable(absent, barred, reader.arms)
    return weighed, reasons, [*reader.notes(period=None), *notes]


def _places(
    reader: Reader, named: Sequence[str] | None, needed: Mapping[str, str]
) -> tuple[dict[str, int], list[str]]:
    """Return the features' columns by name, and a note on any that are passed over."""
    head, columns = reader.log.head, replace(reader.columns, period=None)
    names, taken = titles(head), {*columns.roles().values(), *columns.numeric()}
    exported = columns.baseline is not None
    ours = {name: c for c, name in enumerate(names) if exported and _OURS.match(name)}
    taken |= {*ours.values()}
    last = ours.get("baseline", 0) - 1
    # Our own export has its metrics between these two, unless its columns were moved.
    if in_order := ours.get("uncapped", head.width) < ours.get("pending", -1) == last:
        taken |= {*range(ours["uncapped"], ours["pending"])}
    spare = {
        unescaped(name).removeprefix("context_" * exported): c
        for c, name in enumerate(names)
        if name and c not in taken
    }
    places = {
        name: spare[name] if name in spare else column(head, "context", name)
        for name in (*needed, *(named or ()))
    }
    for place in places.values():
        if place not in spare.values():
            problem = "this tells of the draw or its outcome, so it cannot be part of the context."
            raise head.error(None, place, problem)
    if named is not None:
        return places, []
    outcomes = [n for n in spare if not in_order and words(n) & {*USUAL["reward"].split()}]
    outcomes = [name for name in outcomes if spare[name] not in places.values()]
    places |= {n: c for n, c in spare.items() if n not in outcomes and c not in places.values()}
    note = f"Left out of the context, being named like outcomes: {listed(outcomes)}."
    return places, [note] * bool(outcomes)


def _read(
    surveyed: Reader, places: dict[str, int], kinds: Mapping[str, str]
) -> tuple[Reader, Rows, dict[str, list[Any]]]:
    """Return all rows, and by feature their numbers, texts or truth values, with None for none."""
    log, traits = surveyed.log, list[int]()
    for name, c in places.items():  # Many different numbers are read far faster as such.
        texts = set(log.head.column(c))
        if log.head.height > _MANY and 2 * len(texts) > log.head.height:
            traits += [c] * (
                is_numeric(texts, kinds.get(name)) and not any(map(is_placeholder, texts))
            )
    labels = tuple(c for c in places.values() if c not in traits)
    columns = replace(surveyed.columns, traits=tuple(traits), labels=labels)
    reader, cells = Reader(log, columns, surveyed.limits, loose=False), {}  # "a" is not "A".
    rows = joined(list(reader))
    for name, c in places.items():
        checkpoint()
        if c in traits:
            cells[name] = [value if value == value else None for value in rows.values[c].tolist()]
            continue
        codes, seen = rows.values[c].astype(int), reader.names(c)[1:]
        if codes.min() < 0:
            problem = f"this differs between one unit's rows. Name others with {flag('context')}."
            raise log.head.error(None, c, problem)
        values: list[Any] = list(seen)
        if seen and is_numeric(seen, kinds.get(name)):
            firsts = np.searchsorted(np.maximum.accumulate(codes), np.arange(len(seen)) + 1)
            own = np.array(seen, TEXT)[:, None]
            table = replace(
                log.head[:1, [c]], cells=own, rows=firsts + log.head.rows[0], stored=None
            )
            values = [v if v == v else None for v in feature_values(table, log.decimal)]
        elif {text.lower() for text in seen} <= {"true", "false"}:
            values = [text.lower() == "true" for text in seen]
        cells[name] = np.array([None, *values], dtype=object)[codes].tolist()
    return reader, rows, cells


def _rows(cells: dict[str, list[Any]], size: int) -> Iterator[dict[str, Any]]:
    for row in range(size):
        if not row % _SAMPLE:
            checkpoint()
        yield {name: values[row] for name, values in cells.items()}


def _sort(values: list[Any]) -> str:
    kind = type(next((value for value in values if value is not None), ""))
    return {str: "text", bool: "true or false"}.get(kind, "number")


def _called(
    target: Function, cells: dict[str, list[Any]], size: int, log: Log, notes: list[str]
) -> tuple[Floats, list[str]]:
    """Return a function's probabilities by row and arm, and the names that it gives the arms."""
    shares, withheld = dict[str, Floats](), {*map(unescaped, titles(log.head))} - {*cells}

    class Row(dict[str, Any]):
        def get(self, name: str, default: Any = None, /) -> Any:
            # Taken for missing, a column that was left out would change the target unseen.
            return self[name] if name in withheld else super().get(name, default)

    for row, context in enumerate(_rows(cells, size)):
        try:
            answer = target(Row(context))
        except KeyError as error:
            raise InputError(
                f"The target asks for {error}, but the context has {listed(cells, 20) or 'nothing'}"
                f". {' '.join([*notes, 'Name'])} its columns with {flag('context')}."
            ) from error
        if isinstance(answer, Mapping):
            own = normalized(f"Given {context!r:.80}, the target's probability", answer)
        elif isinstance(answer, str | int | np.integer):
            own = {str(answer): 1.0}
        else:
            raise InputError(
                f"Given {context!r:.80}, the target returns {answer!r:.40}. Return an arm's name, "
                "or a dictionary of probabilities by arm."
            )
        for arm, share in own.items():
            if arm not in shares:
                if len(shares) == MOST_ARMS:
                    raise InputError(f"The target names over {MOST_ARMS:,} arms. Return the log's.")
                shares[arm] = np.zeros(size)
            shares[arm][row] = share
    return np.column_stack(list(shares.values())), list(shares)


def _respelled(policy: Policy, cells: dict[str, list[Any]]) -> Iterator[str]:
    """Object if a category such as "02134" was read as a number on its way here."""
    for name, values in cells.items():
        levels = {term.level for term in policy._terms if term.feature == name}
        codes = {float(level): level for level in levels if level and _CODE.fullmatch(level)}
        seen = {*map(str, values)} if codes else set()
        for text in sorted(filter(_CODE.fullmatch, seen - levels)):
            if (code := codes.get(float(text), text)) not in seen:
                yield f"{quoted(name)} is {text} where the target knows {code}. Keep it as text"
                break


def _follows_the_arm(x: Floats, inverse: Floats, counts: Floats) -> bool:
    """Whatever was fixed before the draw, each arm's inverse probabilities average 1 at most.

    Only an excess counts. A rare arm that happens to be missing from some rows shows nothing.
    """
    usual = np.maximum(counts @ inverse / counts.sum(), 1)
    steps, x = counts[:, None] * (inverse - usual), np.hstack([x, 1 - x])
    return bool((x.T @ steps > _SURPRISING * np.sqrt((x * x).T @ steps**2)).any())


def _copies_the_reward(x: Floats, values: list[Any], rewards: Floats) -> bool:
    """Whether a feature explains nearly all of the reward, or of whether there was one."""
    x = np.column_stack([x, list(map(bool, values))])
    x, y = (part - part.mean(axis=0) for part in (x, np.column_stack([rewards, rewards != 0])))
    explained = (np.linalg.lstsq(x.T @ x, x.T @ y)[0] * (x.T @ y)).sum(axis=0)
    return bool((explained > _COPIED * (y * y).sum(axis=0) + 1e-300).any())


def _cross_fitted(x: Floats, rows: Rows, counts: Floats, arms: int, prior: float | None) -> Floats:
    """Predict every arm's reward in the odd rows from the even ones, and the other way round.

    A ridge regression for all arms is followed by one for what it leaves of each arm's rewards.
    """

    def ridge(kept: Any, sums: Floats, penalty: float) -> Floats:
        gram = x[kept].T @ (counts[kept, None] * x[kept]) + penalty * np.eye(x.shape[1])
        return np.asarray(np.linalg.solve(gram, x[kept].T @ sums[kept]))

    model, odd = np.zeros((len(x), arms)), np.arange(len(x)) % 2 == 1
    for half in odd, ~odd:
        centre = rows.sums[half].sum() / max(counts[half].sum(), 1) if prior is None else prior
        shared = centre + x @ ridge(half, rows.sums - centre * counts, PRIOR_ROWS / 10)
        left, others = rows.sums - shared * counts, x[~half]
        for arm in range(arms):
            checkpoint()
            own = ridge(half & (rows.arm == arm), left, PRIOR_ROWS)
            model[~half, arm] = shared[~half] + others @ own
    return model


def _learnt_from(target: Function, log: Log) -> Iterator[str]:
    """Object if the log has a unit, with its time, that the policy is known to have learnt from."""
    unit, time = log.head.find("unit"), log.head.find("time")
    if not isinstance(target, Policy) or unit is None or time is None:
        return
    labels = [Labels(place, sys.maxsize, blank="-") for place in (unit, time)]
    pairs = [(batch.labels[unit], batch.labels[time]) for batch in log.batches(labels, [])]
    units, times = (list(each.codes) for each in labels)
    for who, when in np.hstack(pairs).T.tolist():
        with suppress(ValueError):
            moment = datetime.fromisoformat(times[when])
            seconds = moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
            if mark(units[who], seconds) in target._marks:
                yield (
                    "the target learnt from these very units, which would flatter it. Keep only "
                    f"the units after its experiment's first {target.n_units:,}"
                )
                return
