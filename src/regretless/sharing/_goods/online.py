"""Give each item away as it arrives (after Zhou, Bai and Wu 2023)."""

import math
from collections.abc import Mapping, Sequence
from fractions import Fraction
from typing import Any

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.saved import State, load_state, restored, save_state, saved_fraction
from regretless._io.source import PathName
from regretless.sharing._goods.points import exact_points, names_of

_FORMAT = "regretless.online-divider"
_CELLS_AT_ONCE = 10_000
"""So many points are always gone through, however short the time limit."""
_HALF = Fraction(1, 2)
_ROUNDING = Fraction(1, 10**12)


def promised(people: int, chores: bool) -> Fraction | None:
    """Return the maximin ratio that holds in any order. The float for sqrt 2 lies above it."""
    if chores:
        return Fraction(math.sqrt(2)) if people == 2 else 2 - Fraction(1, people)
    return Fraction(1, people) if people <= 2 else None


class OnlineDivider:
    """Divide items that arrive one at a time, knowing only each person's total in advance.

    Parameters
    ----------
    totals
        Each person's points for all items together: a mapping by name, or a list.
    chores
        The points say how much an item is minded.

    Examples
    --------
    >>> divider = OnlineDivider({"Ana": 100, "Ben": 100})
    >>> divider.choose([10, 20]), divider.guarantee
    ('Ben', 0.5)
    >>> divider.update([10, 20], "Ben")
    """

    def __init__(self, totals: Any, *, chores: bool = False) -> None:
        if isinstance(totals, str) or not hasattr(totals, "__len__") or not len(totals):
            raise InputError("totals must give each person's points for all items together.")
        named = totals if isinstance(totals, Mapping) else None
        self.people = names_of(named, len(totals), "person")
        self.chores = bool(chores)
        self._totals = self._exact(totals)
        self._held, self._seen, self._largest = ([Fraction(0)] * len(totals) for _ in range(3))
        self._followed = True

    @property
    def guarantee(self) -> float | None:
        """The maximin ratio once all items have come: at least this, or for chores at most.

        None for goods among three or more, where no rule can promise anything, and once an
        item has gone to someone other than the rule's choice.
        """
        ratio = promised(len(self.people), self.chores)
        return float(ratio) if ratio and self._followed else None

    @property
    def values(self) -> tuple[float, ...]:
        """Each person's points for what they hold."""
        return tuple(map(float, self._held))

    def choose(self, points: Any) -> str:
        """Say who should get an item with these points, one per person. Nothing is recorded."""
        return self.people[self._choose(self._within_totals(points))]

    def update(self, points: Any, person: str) -> None:
        """Record who got the item."""
        item, owner = self._within_totals(points), Names(self.people).find(str(person))
        if owner is None:
            raise InputError(f"{quoted(str(person))} is not one of {listed(self.people)}.")
        self._followed &= owner == self._choose(item)
        self._record(item, owner)

    def to_dict(self) -> dict[str, Any]:
        """Return the state as JSON-ready data, with exact fractions."""
        state: State = {"format": _FORMAT, "version": 1, "people": list(self.people)}
        for name in ("totals", "held", "seen", "largest"):
            state[name] = list(map(str, getattr(self, f"_{name}")))
        return state | {"chores": self.chores, "followed": self._followed}

    @classmethod
    def from_dict(cls, state: Mapping[str, Any]) -> "OnlineDivider":
        """Rebuild a divider from `to_dict`."""
        return restored(state, _FORMAT, 1, cls._restore)

    def save(self, path: PathName) -> None:
        """Write the state to a JSON file, whole or not at all."""
        save_state(path, self.to_dict())

    @classmethod
    def load(cls, path: PathName) -> "OnlineDivider":
        """Read a file written by `save`."""
        return load_state(path, cls.from_dict)

    @classmethod
    def _restore(cls, state: State) -> "OnlineDivider":
        def column(name: str) -> dict[str, Fraction]:
            return dict(zip(state["people"], map(saved_fraction, state[name]), strict=True))

        divider = cls(column("totals"), chores=state["chores"])
        for name in ("held", "seen", "largest"):
            setattr(divider, f"_{name}", divider._exact(column(name)))
        divider._followed = state["followed"] is True
        return divider

    def _exact(self, points: Any) -> list[Fraction]:
        if isinstance(points, Mapping):
            named = {str(name).strip(): value for name, value in points.items()}
            points = [named[p] for p in self.people] if set(named) == set(self.people) else ()
        if not hasattr(points, "__len__") or len(points) != len(self.people):
            raise InputError(f"Give one number for each of {listed(self.people)}.")
        return [exact_points(v, quoted(p)) for v, p in zip(points, self.people, strict=True)]

    def _within_totals(self, points: Any) -> list[Fraction]:
        item = self._exact(points)
        for i, total in enumerate(self._totals):
            if self._seen[i] + item[i] > total * (1 + _ROUNDING):
                raise InputError(
                    f"{quoted(self.people[i])} would have given {float(self._seen[i] + item[i]):g} "
                    f"points, more than the total of {float(total):g} that the rule relies on."
                )
        return item

    def _record(self, item: Sequence[Fraction], owner: int) -> None:
        self._held[owner] += item[owner]
        self._seen = [seen + value for seen, value in zip(self._seen, item, strict=True)]
        self._largest = list(map(max, self._largest, item))

    def _scaled(self, points: Sequence[Fraction]) -> list[Fraction]:
        """Rescale so that an even split is worth 1 to everyone."""
        return [v * len(points) / (t or 1) for v, t in zip(points, self._totals, strict=True)]

    def _choose(self, points: Sequence[Fraction]) -> int:
        item, held, people = self._scaled(points), self._scaled(self._held), range(len(points))
        if self.chores and len(people) == 2:
            return _of_two(item, held, self._scaled(self._largest))
        if self.chores:
            active = [i for i in people if held[i] < 1 - Fraction(1, len(people))]
            return min(active or people, key=item.__getitem__)
        active = [i for i in people if held[i] < _HALF and self._totals[i]]
        if len(active) == 2 == len(people) and min(item) >= _HALF:
            return min(people, key=held.__getitem__)
        # A good that is worthless to those still short may as well go to someone else.
        return max([i for i in active if item[i]] or people, key=lambda i: (item[i], -held[i]))


def _of_two(item: list[Fraction], held: list[Fraction], largest: list[Fraction]) -> int:
    """Keep each load within sqrt 2 of a lower bound on the share, favouring the first person."""
    strain = [(held[i] + item[i]) / max(Fraction(1), largest[i], item[i]) for i in (0, 1)]
    if max(strain) ** 2 <= 2:
        return 0 if item[0] ** 2 <= 2 * item[1] ** 2 else 1
    return strain.index(min(strain))


def in_order(values: Sequence[Sequence[Fraction]], chores: bool) -> list[int]:
    """Run the rule over the columns of a table."""
    divider, owners = OnlineDivider([0] * len(values), chores=chores), []
    divider._totals = [sum(row, Fraction(0)) for row in values]
    for number, item in enumerate(zip(*values, strict=True)):
        if number * len(item) > _CELLS_AT_ONCE:
            checkpoint()
        owners.append(divider._choose(item))
        divider._record(item, owners[-1])
    return owners
