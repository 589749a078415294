"""Give each item away as it arrives (after Zhou, Bai and Wu 2023)."""

from collections.abc import Sequence
from fractions import Fraction

from regretless._core.clock import checkpoint
from regretless.sharing._goods.model import Incumbent

_CELLS_AT_ONCE = 10_000
"""So many points are always gone through, however short the time limit."""
_HALF = Fraction(1, 2)


class OnlineMaximin:
    """Each person's total, and their points for what they hold, all so far, and the largest."""

    def __init__(self, totals: list[Fraction], chores: bool) -> None:
        self.totals, self.chores = totals, chores
        self.held, self.seen, self.largest = ([Fraction(0)] * len(totals) for _ in range(3))

    def record(self, item: Sequence[Fraction], owner: int) -> None:
        """Give an item to its owner."""
        self.held[owner] += item[owner]
        self.seen = [seen + value for seen, value in zip(self.seen, item, strict=True)]
        self.largest = list(map(max, self.largest, item))

    def _scaled(self, points: Sequence[Fraction]) -> list[Fraction]:
        """Rescale so that an even split is worth 1 to everyone."""
        return [v * len(points) / (t or 1) for v, t in zip(points, self.totals, strict=True)]

    def choose(self, points: Sequence[Fraction]) -> int:
        """Return who should get an item with these points."""
        item, held, people = self._scaled(points), self._scaled(self.held), range(len(points))
        if self.chores and len(people) == 2:
            return _of_two(item, held, self._scaled(self.largest))
        if self.chores:
            active = [i for i in people if held[i] < 1 - Fraction(1, len(people))]
            return min(active or people, key=item.__getitem__)
        active = [i for i in people if held[i] < _HALF and self.totals[i]]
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


def in_order(found: Incumbent) -> None:
    """Run the rule over the columns of a table."""
    values, owners = found.points.values, []
    rule = OnlineMaximin([sum(row, Fraction(0)) for row in values], found.chores)
    for number, item in enumerate(zip(*values, strict=True)):
        if number * len(item) > _CELLS_AT_ONCE:
            checkpoint()
        owners.append(rule.choose(item))
        rule.record(item, owners[-1])
    found.owners, found.finished = owners, True
