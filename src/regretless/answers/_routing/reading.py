"""A table of options' scores and costs: on single requests, or as known means by group."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, is_id, key, listed, quoted
from regretless._io.long import Batch, Labels, Log, open_log
from regretless._io.options import MAX_CELLS, flag, require_cells
from regretless._io.reading import column, titles
from regretless._io.spelling import looks_numeric
from regretless._numerics.arrays import Floats, Indices

JOINT = " / "
FEWEST = 30
"""Fewer requests give no usable interval."""
_FEW = 20
_REPEATS = ("sample", "run", "seed", "trial", "repeat", "attempt", "epoch")
_LEAK = (
    "this follows the scores so closely that a new request is unlikely to have it. Name the "
    f"columns that are known beforehand with {flag('features')}."
)
_MOST_OPTIONS, _MOST_GROUPS = 1000, 1000
_REQUESTS = ("request", "request id", "problem", "problem id", "question id", "query id", "id")
_TEXTS = ("text", "prompt", "question", "query")
_PARTS = ("model", "strategy", "verifier", "samples")
_OUTCOMES = {"gold", "answer", "label", "target", "correct", "reference"}


class Requests(NamedTuple):
    """What is known of each request before it is routed. Whatever is not known is empty."""

    groups: Sequence[str]
    numbers: Floats
    texts: Sequence[str]


@dataclass(frozen=True)
class Outcomes:
    """`score` and `cost` have a row for each name, and a column for each option.

    With `means` the rows are groups. If `logged`, each request had only some options, and the
    cells are unbiased estimates from the chances of those. Requests with the same text share
    a number in `kin`, since one would give the other away.
    """

    names: tuple[str, ...]
    options: tuple[str, ...]
    masses: Floats
    score: Floats
    cost: Floats
    kin: Indices
    requests: Requests
    features: tuple[str, ...]
    means: bool
    logged: bool
    notes: tuple[str, ...]


def read_outcomes(
    table: Any,
    features: Sequence[str] | None = None,
    option: Sequence[str] | None = None,
    cost: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Outcomes:
    """Read a file or a DataFrame with a row for each request, or group, and option."""
    if isinstance(table, Outcomes):
        return table
    log = open_log(table, sheet=sheet, decimal=decimal, max_cells=max_cells)
    find = log.head.find
    priced = any(word in key(title) for title in titles(log.head) for word in ("cost", "price"))
    paid = column(log.head, "cost", cost, ["cost", *["tokens"] * (not priced)])
    amounts = log.named("score", "correct", "accuracy", "quality"), paid
    group, text = find("group", "category"), find(*_TEXTS)
    request = text if (found := find(*_REQUESTS)) is None else found
    means, chance = request is None, find("probability", "propensity")
    if means and group is None:
        log.named("request")
    share = log.named("share", "weight", "count") if means else None
    parts = [at for name in _PARTS if (at := find(name)) is not None]
    if option:
        parts = _columns(log, "option", option)
        group, text = (None if at in parts else at for at in (group, text))
    elif find("option") is not None or not parts:
        parts = [column(log.head, "option", None, ["option"])]
    if text is None and request is not None and _is_prose(log.head.column(request)):
        text = request
    limits = dict.fromkeys((request, text), max_cells) | {group: _MOST_GROUPS}
    labels = {
        at: Labels(at, most, loose=at == group or at in parts, blank="none" * (at in parts[1:]))
        for at, most in (limits | dict.fromkeys(parts, _MOST_OPTIONS)).items()
        if at is not None
    }
    weights = [at for at in (share, None if means else chance) if at is not None]
    if features is None:
        taken = {*labels, *amounts, *weights}
        extra = [] if means or chance is not None else list(_numeric(log, taken))
    else:
        extra = _columns(log, "features", features)
    if not option and request is not None:
        _require_alike(log, [request, *parts], {*labels, *amounts, *weights})
    rows = log.whole(
        list(labels.values()), list(dict.fromkeys([*amounts, *weights, *extra])), max_cells
    )
    units = labels[next(at for at in (request, group) if at is not None)]
    owner, names = rows.labels[units.column], tuple(units.codes)
    first = np.unique(owner, return_index=True)[1]

    def of_each(at: int, cells: Any) -> Any:
        for row in np.flatnonzero(cells != cells[first][owner])[:1]:
            problem = f"this differs from row {rows.rows[first[owner[row]]]}, but both are for "
            advice = f"Make them agree, or if it is part of the option name it in {flag('option')}."
            raise log.error(rows.rows[row], at, f"{problem}{quoted(names[owner[row]])}. {advice}")
        return cells[first]

    def words(at: int | None) -> list[str]:
        known = [] if at is None else list(labels[at].codes)
        return [] if at is None else [known[code] for code in of_each(at, rows.labels[at])]

    varying = [at for at in extra if (rows.numbers[at] != rows.numbers[at][first][owner]).any()]
    if varying and features is None:
        outcomes = listed(titles(log.head)[at] for at in varying)
        log.notes[f"Not used, since they differ by option: {outcomes}."] = None
        extra = [at for at in extra if at not in varying]
    numbers = (
        np.array([of_each(at, log.within(rows, at)) for at in extra]).reshape(-1, len(names)).T
    )
    options, choice = _options([labels[at] for at in parts], rows)
    require_cells(log.head.name, len(names) * len(options), max_cells)
    cells = log.within(rows, amounts[0]), log.within(rows, amounts[1], 0)
    chances = None if means or chance is None else log.within(rows, chance, 1e-9, 1)
    score, spent = _filled(log, names, options, owner, choice, cells, chances, means)
    for at, own in zip(extra, numbers.T, strict=True):
        if features is None and _gives_away(own, score):
            raise log.head.error(None, at, _LEAK)
    masses = np.ones(len(names)) if share is None else of_each(share, log.within(rows, share, 0))
    if share is not None and not abs(masses.sum() - 1) <= 0.02:
        if not masses.any() or (masses.sum() < 1 and key(titles(log.head)[share]) == "share"):
            raise log.head.error(
                None,
                share,
                f"the groups' shares add up to {masses.sum():g}, not 1. Add the missing group.",
            )
        log.notes[f"The groups' shares were divided by their total, {masses.sum():g}."] = None
    requests, used = Requests(words(group), numbers, words(text)), [group, text, *extra]
    seen = listed([titles(log.head)[at] for at in used if at is not None], 20) or "nothing"
    how_many = counted(len(options), "option")
    note = f"Read {how_many} on {counted(len(names), 'request')}. A rule can go by {seen}."
    note = (
        f"Read the known means of {how_many} in {counted(len(names), 'group')}." if means else note
    )
    if (read := [titles(log.head)[at] for at in amounts]) and list(map(key, read)) != [
        "score",
        "cost",
    ]:
        note += f" The score is {quoted(read[0])} and the cost {quoted(read[1])}."
    names_of_extra = tuple(titles(log.head)[at] for at in extra)
    return Outcomes(
        names,
        options,
        masses / masses.sum(),
        score,
        spent,
        _kin(requests.texts, len(names), log),
        requests,
        names_of_extra,
        means,
        chances is not None,
        (note, *log.notes),
    )


def _columns(log: Log, option: str, names: Sequence[str]) -> list[int]:
    return [column(log.head, option, own) for own in ([names] if isinstance(names, str) else names)]


def _require_alike(log: Log, naming: list[int], taken: set[int]) -> None:
    """Stop where another column's few words tell apart rows that would be averaged as repeats."""
    head = log.head[:20_000, :]
    cells = list(zip(*map(head.column, naming), strict=True))
    for at, title in enumerate(titles(head) if len(set(cells)) < len(cells) else ()):
        own = head.column(at)
        if at in taken or is_id(title) or any(word in key(title) for word in _REPEATS):
            continue
        if len(set(own)) <= _FEW and len(set(zip(cells, own, strict=True))) == len(cells):
            raise head.error(
                None,
                at,
                "only this tells some rows apart. If it is part of the option, list all those "
                f"columns in {flag('option')}; if of the request, give each request its own id. "
                "If the rows are repeats, name just the option's columns.",
            )


def _gives_away(feature: Floats, score: Floats) -> bool:
    """Whether a column follows some option's score, or their mean, too well to be known before."""
    known = np.column_stack([score, score.mean(axis=1), score.max(axis=1)])
    known, feature = known - known.mean(axis=0), feature - feature.mean()
    return bool(
        ((feature @ known) ** 2 > 0.998 * (feature @ feature) * (known**2).sum(axis=0)).any()
    )


def _kin(texts: Sequence[str], count: int, log: Log) -> Indices:
    """A few texts that keep coming are groups, and will come again."""
    places = {text: at for at, text in enumerate(sorted(set(texts)))}
    if not FEWEST <= len(places) < count:
        return np.arange(count)
    log.notes[f"Only {len(places):,} texts differ, so figures are for texts not seen before."] = (
        None
    )
    return np.array([places[text] for text in texts])


def _is_prose(cells: Sequence[str]) -> bool:
    return 2 * sum(len(cell.split()) > 2 for cell in cells) > len(cells)


def _numeric(log: Log, taken: set[int]) -> list[int]:
    """Return the other columns of numbers, but for ids and what a new request will not have."""
    return [
        at
        for at, title in enumerate(titles(log.head))
        if at not in taken
        and not (is_id(title) or key(title) in _OUTCOMES)
        and all(map(looks_numeric, filter(None, cells := set(log.head.column(at)[:1000]))))
        and any(cells)
    ]


def _options(parts: list[Labels], rows: Batch) -> tuple[tuple[str, ...], Indices]:
    """Number the combinations of the parts, in the order of their names."""
    codes = np.zeros(len(rows.rows), np.int64)
    for part in parts:
        codes = codes * len(part.codes) + rows.labels[part.column]
    _, first, choice = np.unique(codes, return_index=True, return_inverse=True)
    words = [np.array(list(part.codes), object)[rows.labels[part.column][first]] for part in parts]
    names = list(map(JOINT.join, zip(*words, strict=True)))
    if len(set(names)) < len(names) or len(names) > _MOST_OPTIONS:
        raise InputError(f"Give at most {_MOST_OPTIONS:,} options, each with a name of its own.")
    order = sorted(range(len(names)), key=names.__getitem__)
    return tuple(sorted(names)), np.argsort(order)[choice]


def _filled(
    log: Log,
    names: Sequence[str],
    options: Sequence[str],
    owner: Indices,
    choice: Indices,
    cells: tuple[Floats, Floats],
    chances: Floats | None,
    means: bool,
) -> list[Floats]:
    shape, places = (len(names), len(options)), owner * len(options) + choice
    counts = np.bincount(places, minlength=shape[0] * shape[1])
    noun = "group" if means else "request"

    def where(place: Any) -> str:
        row, option = divmod(int(place), shape[1])
        has = f"has {counted(counts[place], 'row')} for {quoted(options[option])}"
        return f"{log.head.name}: the {noun} {quoted(names[row])} {has}"

    if means and counts.max() > 1:
        raise InputError(f"{where(counts.argmax())}. Keep one, or add a column named request.")
    if chances is None and not counts.all():
        raise InputError(
            f"{where(counts.argmin())}, and {np.count_nonzero(counts == 0):,} such cells are "
            f"missing in all. Fill them in or remove those {noun}s." + _IF_RANDOM * (not means)
        )
    if chances is not None:
        certain = np.bincount(owner, chances / counts[places]) > 1 - 1e-6
        for place in np.flatnonzero(certain[:, None] & (counts == 0).reshape(shape))[:1]:
            raise InputError(f"{where(place)}, and had no chance of it. Remove such requests.")
    if counts.max() > 1:
        log.notes["Repeated rows for one request and option were averaged."] = None
    found = []
    weights = 1 / (counts[places] * (1 if chances is None else chances))
    for own in cells:
        # Weighting only the departures from each option's mean takes out most of the noise.
        usual = (
            np.bincount(choice, weights * own)
            / np.bincount(choice, weights)
            * (chances is not None)
        )
        found.append(
            usual + np.bincount(places, weights * (own - usual[choice]), counts.size).reshape(shape)
        )
    if chances is not None:
        _require_chances(log, options, choice, weights, shape[0])
    return found


def _require_chances(
    log: Log, options: Sequence[str], choice: Indices, weights: Floats, count: int
) -> None:
    """The inverse chances of an option add up to about the number of requests, if they are true."""
    totals, squares = np.bincount(choice, weights), np.bincount(choice, weights**2)
    noise = np.sqrt(np.maximum(squares * count / totals - count, 0))
    for at in np.flatnonzero(np.abs(totals - count) > 5 * noise + 0.01 * count)[:1]:
        raise InputError(
            f"{log.head.name}: by their probabilities, the rows of {quoted(options[at])} stand for "
            f"{totals[at]:,.0f} requests, not {count:,}. Every request needs a chance of every "
            "option, and the column must hold the chance of the one that was tried."
        )
    log.notes[_WEIGHTED] = None


_WEIGHTED = (
    "Options were tried at random, so rows count by the inverse of their probability. Columns of "
    f"numbers are used only if named with {flag('features')}."
)
_IF_RANDOM = (
    " If options were tried at random, add a column named probability with each row's chance."
)
