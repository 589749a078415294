"""The answers: a replicator path, and verdicts on mixes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.labels import counted, position_of
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import fraction_text

Shares = tuple[tuple[Fraction, ...], ...]


def titles(populations: Sequence[str], actions: Sequence[Sequence[str]]) -> list[str]:
    """Name each share: by its action, and among several populations as "Row: left"."""
    pairs = zip(populations, actions, strict=True)
    return [f"{name}: {a}" if len(actions) > 1 else a for name, own in pairs for a in own]


@dataclass(frozen=True, eq=False, repr=False)
class ReplicatorPath(ByLabel):
    """The share of each action over time.

    `path["hawk"]` is one action's, and among several populations `path["Row: left"]`.

    Attributes
    ----------
    populations, actions
        Their names, and each one's actions.
    times
        Evenly spaced, from 0.
    shares
        For each population, a row per time and a column per action.
    errors
        For each time, a bound on how far any share lies from the exact path's.
    matrix
        What one number per cell was said to mean, or None.
    """

    populations: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    times: Floats
    shares: tuple[Floats, ...]
    errors: Floats
    matrix: str | None = None

    def __getitem__(self, action: str) -> Floats:
        at = position_of(action, titles(self.populations, self.actions), "action")
        return np.hstack(self.shares)[:, at]

    def to_dict(self) -> dict[str, Any]:
        """Return the path as JSON-ready data."""
        return {
            **_terms(self),
            "times": self.times.tolist(),
            "shares": [own.tolist() for own in self.shares],
            "errors": self.errors.tolist(),
        }

    def _rows(self) -> Iterator[Row]:
        yield "time", *titles(self.populations, self.actions)
        yield from np.column_stack([self.times, *self.shares]).tolist()

    def __repr__(self) -> str:
        last = [own[-1].round(6).tolist() for own in self.shares]
        return f"ReplicatorPath(at time {self.times[-1]:g}: {', '.join(map(str, last))})"


@dataclass(frozen=True)
class TestedMix:
    """A mix, and whether it is evolutionarily stable.

    Attributes
    ----------
    shares
        For each population, the exact share of each action.
    mutant
        None if it is stable. Otherwise shares, in the same form, that it fails to drive out.
    """

    __test__ = False  # Or pytest would collect it from users' test files.

    shares: Shares
    mutant: Shares | None

    @property
    def stable(self) -> bool:
        """Whether every rare mutant does strictly worse."""
        return self.mutant is None


@dataclass(frozen=True, repr=False)
class StableStrategies:
    """The evolutionarily stable strategies of a game, or the verdict on one mix.

    Attributes
    ----------
    populations, actions
        Their names, and each one's actions.
    mixes
        Every stable mix that was found, or else the one that was given, stable or not.
    complete
        Whether a search ran to its end, so that no other mix is stable.
    matrix
        What one number per cell was said to mean, or None.
    """

    populations: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    mixes: tuple[TestedMix, ...]
    complete: bool
    matrix: str | None = None

    def to_dict(self) -> dict[str, Any]:
        """Return the verdicts as JSON-ready data, with exact shares as text such as "1/3"."""
        mixes = [
            {
                "stable": mix.stable,
                "shares": [list(map(float, own)) for own in mix.shares],
                "exact": _texts(mix.shares),
                "mutant": mix.mutant and _texts(mix.mutant),
            }
            for mix in self.mixes
        ]
        return _terms(self) | {"mixes": mixes, "complete": self.complete}

    def _rows(self) -> Iterator[Row]:
        yield "stable", *titles(self.populations, self.actions)
        for mix in self.mixes:
            yield "yes" if mix.stable else "no", *(float(x) for own in mix.shares for x in own)

    def __repr__(self) -> str:
        stable = counted(sum(mix.stable for mix in self.mixes), "stable mix", "stable mixes")
        return f"StableStrategies({stable}, complete={self.complete})"


def _terms(own: ReplicatorPath | StableStrategies) -> dict[str, Any]:
    names = {"populations": list(own.populations), "actions": list(map(list, own.actions))}
    return {**names, **({"matrix": own.matrix} if own.matrix else {})}


def _texts(shares: Shares) -> list[list[str]]:
    return [list(map(fraction_text, own)) for own in shares]
