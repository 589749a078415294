"""A unit's context, its encoding as numbers, and a frozen policy that maps it to an arm."""

import json
import re
from collections import Counter
from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from hashlib import blake2b
from itertools import combinations, islice, product
from typing import Any, Literal, NamedTuple

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._io.labels import counted, key, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.saved import (
    State,
    load_state,
    require_moderate,
    restored,
    save_state,
    saved_array,
)
from regretless._io.source import PathName
from regretless._io.spelling import fitting_marks, is_placeholder
from regretless._io.table import Table
from regretless._numerics.arrays import Floats
from regretless.experiments._logs.columns import USUAL
from regretless.experiments._standings import LARGEST_AMOUNT

Context = dict[str, str | float]
"""Features by name. A missing one is left out."""
Kinds = dict[str, Literal["number", "text"]]

MOST_FEATURES = 100
_LONGEST_TEXT = 500
_NAME = re.compile(r"\S(.{0,98}\S)?")
FORMAT = "regretless.experiments.Policy"


def checked_context(given: object) -> Context:
    """Validate a context. None, NaN and "" are missing; True and False are "true" and "false"."""
    if given is None:
        return {}
    if not isinstance(given, Mapping):
        raise InputError(f'A context must be like {{"device": "phone"}}, not {given!r:.60}.')
    context = {}
    for name, value in given.items():
        if not (isinstance(name, str) and name.isprintable() and _NAME.fullmatch(name)):
            raise InputError(
                f"A feature's name is 1 to 100 characters with no space around, not {name!r:.60}."
            )
        if (value := _feature(name, value)) is not None:
            context[name] = value
    return context


def _feature(name: str, value: Any) -> str | float | None:
    if isinstance(value, np.number | np.bool_ | Decimal):
        value = float(value) if isinstance(value, Decimal) else value.item()
    if isinstance(value, str | bool):
        text = str(value).strip()  # A table's reader strips cells, and has its own case for truth.
        if len(text) <= _LONGEST_TEXT and (text.isprintable() or _is_storable(text)):
            return text.lower() if text.lower() in ("true", "false") else text or None
    elif isinstance(value, int | float):
        if not abs(value) > LARGEST_AMOUNT:
            return value if value == value else None
    elif value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    raise InputError(
        f"The feature {quoted(name)} is {value!r:.40}. Give a number within ±{LARGEST_AMOUNT:g}, "
        f"valid text of up to {_LONGEST_TEXT} characters, true, false, or nothing."
    )


def _is_storable(text: str) -> bool:
    return "\0" not in text and text.encode(errors="ignore").decode() == text


def add_kinds(kinds: Kinds, context: Context) -> None:
    """Note a context's new features, and refuse one that has changed between number and text."""
    for name, value in context.items():
        kind: Literal["number", "text"] = "text" if isinstance(value, str) else "number"
        if name not in kinds:
            if alike := [known for known in kinds if key(known) == key(name)]:
                raise InputError(f"The feature {quoted(name)} was spelled {listed(alike)} before.")
            if len(kinds) == MOST_FEATURES:
                raise InputError(
                    f"{quoted(name)} is one more than {MOST_FEATURES} features. Leave it out."
                )
        if kinds.setdefault(name, kind) != kind:
            was = "text" if kind == "number" else "a number"
            raise InputError(
                f"The feature {quoted(name)} has been {was}, but here it is {value!r:.40}. "
                f"Give it as {was}, leave it out, or use another name."
            )


def is_numeric(texts: Iterable[str], kind: str | None) -> bool:
    """Whether cells are to be read as numbers: as the feature was before, or else as they look.

    Digits with a leading zero are a code, and a stand-in such as "n/a" decides nothing.
    """
    if kind is not None:
        return kind == "number"
    filled = [text for text in set(texts) if text and not is_placeholder(text)]
    return bool(filled) and all(fitting_marks(t) and not re.match(r"0\d", t) for t in filled)


def feature_values(cells: Table, decimal: str | None) -> list[float]:
    """Read a table of one column as numbers, with NaN where it is empty or says "n/a" or so."""
    missing = {
        t for t in set(cells.column(0)) if not t or (is_placeholder(t) and "inf" not in t.lower())
    }
    kept = np.flatnonzero([text not in missing for text in cells.column(0)])
    values = np.full(cells.height, np.nan)
    if kept.size:
        values[kept] = read_numbers([cells[kept, :]], decimal)[0][0].floats[:, 0]
    return [int(v) if v.is_integer() and abs(v) < 2**53 else v for v in values.tolist()]


_OWN_COLUMNS = "unit time arm reward uncapped pending baseline probability late"
_ROLES = " ".join(USUAL[role] for role in ("period", "count", "squares", "experiment"))
_RESERVED = frozenset(map(key, f"{_OWN_COLUMNS} {_ROLES}".split()))
_PREFIXED = re.compile(r"(p|prob|probability|propensity|common)[\W_]|context|metric", re.I)


def exported_name(kind: str, name: str, taken: Container[str] = ()) -> str:
    """Name the column of a "context" or "metric", with that as a prefix if it could be misread."""
    clashes = key(name) in _RESERVED or key(name) in taken or _PREFIXED.match(name)
    return f"{kind}_{name}" if clashes else name


class Term(NamedTuple):
    """One column of the encoding, from 0 to 1.

    It is 1 where the feature is `level`, with None for missing. If `ramp` is given, it instead
    rises from 0 to 1 as a number goes from one end to the other, and is flat beyond them. That is
    multiplied by any term `times`, of another feature.
    """

    feature: str
    level: str | None = None
    ramp: tuple[float, float] | None = None
    times: "Term | None" = None


CONSTANT = Term("")
"""No feature has this name, so it is missing from every unit."""
_FEWEST = 5
_MOST_TERMS = 32
"""Of one feature, so that ids or times leave room for the others."""


def more_terms(terms: Sequence[Term], contexts: Sequence[Context]) -> list[Term]:
    """Return the terms that these units call for beyond `terms`, each feature's best first.

    A category earns one by being common. A number gets ramps between its quantiles, outwards from
    the median, so that neither its scale nor its outliers matter; and more if it leaves them.
    """
    ranked = []
    for name in dict.fromkeys(name for context in contexts for name in context):
        values = [context.get(name) for context in contexts]
        own = [term for term in terms if term.feature == name and not term.times]
        levels = Counter(v for v in values if v is None or isinstance(v, str))
        found = _ramps(name, own, [v for v in values if isinstance(v, int | float)])
        found += [Term(name, v) for v, n in levels.most_common() if n >= _FEWEST]
        new = [t for t in found if t not in own and (own or found != [Term(name)])]
        ranked += list(enumerate(new[: _MOST_TERMS - len(own)]))
    return [term for _, term in sorted(ranked, key=lambda pair: pair[0])]


def interactions(terms: Sequence[Term], most: int) -> list[Term]:
    """Return products of two features' categories, up to `most` in all, the simplest pairs first.

    A number with a single ramp, such as 0 or 1, counts as a category.
    """
    own: dict[str, list[Term]] = {}
    for term in terms:
        if (term.level or term.ramp) and not term.times:
            own.setdefault(term.feature, []).append(term)
    # A feature's first category is what the others are set against.
    kinds = [f[1:] if f[0].level else f[: len(f) == 1] for f in own.values()]
    pairs = sorted(combinations(kinds, 2), key=lambda pair: len(pair[0]) * len(pair[1]))
    had = {term for term in terms if term.times}
    found = (a._replace(times=b) for pair in pairs for a, b in product(*pair))
    return list(islice((term for term in found if term not in had), max(most - len(had), 0)))


def _ramps(name: str, own: Sequence[Term], values: Sequence[float]) -> list[Term]:
    if len(values) < 2 * _FEWEST:
        return []
    numbers = np.array(values, dtype=float)
    knots = np.quantile(np.unique(numbers), [0.05, 0.275, 0.5, 0.725, 0.95], method="nearest")
    a, b, c, d, e = knots.tolist()
    ramps = [(c, d), (c, b), (d, e), (b, a)]
    if ends := [end for term in own for end in term.ramp or ()]:
        low, high = min(ends), max(ends)
        ramps = [(high, e)] * int(np.mean(numbers > high) > 0.25)
        ramps += [(low, a)] * int(np.mean(numbers < low) > 0.25)
    return [Term(name, None, ramp) for ramp in ramps if ramp[0] != ramp[1]]


def encoded(terms: Sequence[Term], contexts: Sequence[Context]) -> Floats:
    """Return a row per context and a column per term. A missing number is at its median."""
    start, end = np.array([term.ramp or (0, 1) for term in terms], dtype=float).T
    raw = np.array(
        [
            [c.get(name) if ramp else c.get(name) == level for name, level, ramp, _ in terms]
            for c in contexts
        ],
        dtype=float,
    ).reshape(-1, len(terms))
    with np.errstate(over="ignore"):
        x: Floats = np.minimum(np.fmax((raw - start) / (end - start), 0), 1)
    if others := {place: term.times for place, term in enumerate(terms) if term.times}:
        x[:, list(others)] *= encoded(list(others.values()), contexts)
    return x


def mark(unit: str, seconds: float) -> str:
    """Digest a unit and the time of its assignment, to know it again without keeping its id."""
    text = f"{unit.strip()} {round(seconds, 6):.3f}"  # An export has microseconds.
    return blake2b(text.encode(errors="replace"), digest_size=8).hexdigest()


@dataclass(frozen=True, eq=False, repr=False)
class Policy:
    """Gives each context the arm that it expects to earn most there. It no longer explores.

    Get one from `Experiment.policy` or `Policy.load`. Call it with a context for probabilities by
    arm. A feature or a category that it does not know has no effect.

    Attributes
    ----------
    features
        Whether each is a "number" or "text".
    n_units
        It learnt from the experiment's first so many units.
    """

    arms: tuple[str, ...]
    features: Kinds
    n_units: int
    _terms: tuple[Term, ...]
    _weights: Floats
    """By arm and term."""
    _marks: frozenset[str] = frozenset()
    """Of units spread evenly over those that it learnt from."""

    def __call__(self, context: Mapping[str, Any] | None = None) -> dict[str, float]:
        """Return every arm's probability. Arms that tie share it."""
        add_kinds(dict(self.features), own := checked_context(context))
        return dict(zip(self.arms, self._shares([own])[0].tolist(), strict=True))

    def choose(self, context: Mapping[str, Any] | None = None) -> str:
        """Return the arm for a context; of arms that tie, the first."""
        shares = self(context)
        return max(shares, key=shares.__getitem__)

    def _shares(self, contexts: Sequence[Context]) -> Floats:
        merits = encoded(self._terms, contexts) @ self._weights.T
        best = merits == merits.max(axis=1, keepdims=True)
        return np.asarray(best / best.sum(axis=1, keepdims=True))

    def to_dict(self) -> State:
        """Return the policy as JSON-ready data."""
        return {
            "format": FORMAT,
            "version": 1,
            "arms": list(self.arms),
            "features": dict(self.features),
            "n_units": self.n_units,
            "terms": json.loads(json.dumps(self._terms)),
            "weights": self._weights.tolist(),
            "marks": sorted(self._marks),
        }

    def save(self, path: PathName) -> None:
        """Write the policy as JSON, whole or not at all."""
        save_state(path, self.to_dict())

    @classmethod
    def load(cls, path: PathName) -> "Policy":
        """Read what `save` wrote."""
        return load_state(path, lambda state: restored(state, FORMAT, 1, _restore))

    def __repr__(self) -> str:
        learnt = counted(self.n_units, "unit")
        return f"<Policy among {listed(self.arms)}, learnt from {learnt}>"


def saved_term(row: Sequence[Any]) -> Term:
    """Rebuild a term from JSON."""
    name, level, ramp, times = row
    ends = ramp and (number("A ramp", ramp[0]), number("A ramp", ramp[1]))
    return Term(name, level, ends, times and saved_term([*times[:3], None]))


def _restore(state: State) -> Policy:
    arms, kinds, terms = state["arms"], dict(state["features"]), [*map(saved_term, state["terms"])]
    if not (isinstance(arms, list) and 0 < len(arms) == len(set(map(str.__str__, arms)))):
        raise ValueError("the arms must be a list of different names")
    for name, level, ramp, _ in terms[1:] + [term.times for term in terms if term.times]:
        fits = ramp[0] != ramp[1] if ramp else level is None or isinstance(level, str)
        if not fits or kinds[name] not in ("number",) * (not level) + ("text",) * (not ramp):
            raise ValueError(f"a term does not fit the feature {quoted(name)}")
    if terms[0] != CONSTANT:
        raise ValueError("the first term must be the constant")
    require_moderate(state["weights"])
    weights = saved_array(state["weights"], (len(arms), len(terms)))
    units, marks = whole("n_units", state["n_units"]), frozenset(map(str.__str__, state["marks"]))
    return Policy(tuple(arms), kinds, units, tuple(terms), weights, marks)
