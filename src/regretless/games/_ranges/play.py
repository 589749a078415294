"""How a whole range plays at one decision, as numbers, as a table and as a grid."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.view import Drawing, Section, Shown, Stroke, Table, Text, View
from regretless._io.display import brief_percent, fitted, width
from regretless._io.labels import Names, listed, quoted
from regretless._numerics.arrays import Floats, Floats32, Indices, frozen
from regretless.games._ranges.notation import CLASSES, class_of, name_of, range_of
from regretless.games._ranges.public import DEAL, PublicTree, Step
from regretless.games._trees.draft import CHANCE

_SIDE, _CELL_WIDTH, _CELL_HEIGHT, _LEGEND_LINE = 13, 38, 30, 20
_BRIEF_ROWS = 60
_SHADE = 0.6
_USUAL = {"fold": "c0", "check": "good", "call": "good", "all-in": "c2"}
_PLAIN = "c0", "c1", "good", "c2", "c4", "c5", "c3", "muted"
_BETS = "c1", "c4", "c5", "c3", "muted"
_ALIKE, _COUNTS = 0.2, 0.1
_RARE = 5e-5


def types_named(tree: PublicTree, player: int, label: str, finder: Names) -> Indices:
    """Return the types that a name stands for. In hold'em it can be a range."""
    names = tree.types[player]
    if (found := finder.find(label)) is not None:
        return np.array([found])
    if label.strip().casefold() in ("", "*", "any"):
        return np.arange(len(names))
    hands = range_of(label) if tree.holdem else {}
    if set(hands.values()) - {1.0}:
        raise InputError(f"{quoted(label)} has a weight, which means nothing here. Remove it.")
    if not hands:
        whose = quoted(tree.players[player])
        raise InputError(f"{whose} has no type {quoted(label)}, only {listed(names)}.")
    return np.array([at for hand in hands if (at := finder.find(name_of(hand))) is not None], int)


class _Group(NamedTuple):
    """Types that are shown together."""

    name: str
    share: float
    """Of the range that gets here."""
    fullness: float
    """How much of the group gets here, from 0 to 1."""
    mix: Floats
    uneven: bool = False
    """Whether some of its types play very differently from the mean."""


@dataclass(frozen=True, eq=False, repr=False)
class Play(Shown, ByLabel):
    """One player's play after one line, for every type that the cards allow.

    `play["AhKh"]` gives the probability of each action. In hold'em a range such as "AKs" gives
    the mean over its hands. `plot()` draws the grid.

    Attributes
    ----------
    player, line
        Who acts, and after what.
    actions, types
        Their names.
    probabilities
        A row per type and a column per action.
    shares
        Per type, the probability that the player holds it, given the line.
    reached
        The probability of the line, its cards included.
    """

    player: str
    line: str
    actions: tuple[str, ...]
    types: tuple[str, ...]
    probabilities: Floats
    shares: Floats
    reached: float
    _tree: PublicTree
    _step: Step
    _kinds: Indices
    _own_reach: Floats

    @property
    def frequencies(self) -> dict[str, float]:
        """How often each action is taken here, over the whole range."""
        return dict(zip(self.actions, self._mean(np.arange(len(self.types))).tolist(), strict=True))

    def __getitem__(self, label: str) -> dict[str, float]:
        player = self._tree.players.index(self.player)
        named = types_named(self._tree, player, str(label), Names(self._tree.types[player]))
        if not (rows := np.flatnonzero(np.isin(self._kinds, named))).size:
            raise InputError(f"{quoted(str(label))} is not in the range here.")
        return dict(zip(self.actions, self._mean(rows).tolist(), strict=True))

    def _mean(self, rows: Indices) -> Floats:
        weights = self.shares[rows] if self.shares[rows].any() else None
        mean = np.average(self.probabilities[rows], axis=0, weights=weights)
        return np.asarray(mean / mean.sum())

    def to_dict(self) -> dict[str, Any]:
        """Return the play as JSON-ready data."""
        names = "player", "line", "reached", "frequencies"
        arrays = "actions", "types", "shares", "probabilities"
        return {name: getattr(self, name) for name in names} | {
            name: np.asarray(getattr(self, name)).tolist() for name in arrays
        }

    def _groups(self, most: int | None = None) -> list[_Group]:
        """Return each type, or at `most` so many groups: hold'em's classes, or runs of types."""
        tree, size = self._tree, -(-len(self.types) // (most or len(self.types)))
        if tree.holdem and most:
            dealt = tree.boards.cards[self._step.board].tolist()
            left = [card for at, card in enumerate(tree.deck) if at not in dealt]
            room = Counter(class_of(high + low) for low, high in combinations(left, 2))
            members: dict[str, list[int]] = {name: [] for name in sorted(CLASSES, key=_listing)}
            for row, name in enumerate(self.types):
                members[class_of(name)].append(row)
        else:
            runs = (
                range(len(self.types))[at : at + size] for at in range(0, len(self.types), size)
            )
            members = {self.types[run[0]] + "+" * (len(run) > 1): list(run) for run in runs}
            room = Counter({name: len(rows) for name, rows in members.items()})
        return [
            self._group(name, np.array(rows), room[name]) for name, rows in members.items() if rows
        ]

    def _group(self, name: str, rows: Indices, room: int) -> _Group:
        shares, mix = self.shares[rows], self._mean(rows)
        apart = np.abs(self.probabilities[rows] - mix).max(axis=1)[shares > _COUNTS * shares.max()]
        return _Group(
            name,
            shares.sum(),
            self._own_reach[rows].sum() / room,
            mix,
            apart.max(initial=0) > _ALIKE,
        )

    @property
    def _where(self) -> str:
        return f'after "{self.line}"' if self.line else "at the start"

    @property
    def _in_words(self) -> str:
        used = ((name, share) for name, share in self.frequencies.items() if share >= _RARE)
        return ", ".join(f"{name} {brief_percent(share)}" for name, share in used)

    def _tables(self) -> list[str | Table]:
        """A screen gets hold'em's classes of hand, and a page each hand as well."""
        intro = f"{self.player} {self._where}: {self._in_words}."
        if self.line:
            intro += f" The line is reached {_seldom(self.reached)}."
        each = self._table(self._groups(), f"Each {self._tree.noun}")
        if not self._tree.holdem:
            return [replace(each, intro=intro)]
        groups = self._groups(_SIDE**2)
        if any(group.uneven for group in groups):
            intro += " In rows marked *, suits matter: --report and --json have each hand."
        return [
            replace(self._table(groups, "Classes of hand"), intro=intro),
            replace(each, brief=0),
        ]

    def _table(self, groups: list[_Group], title: str) -> Table:
        groups = [group for group in groups if group.share >= _RARE / len(groups)] or groups
        rows = [
            [
                name + "*" * int(uneven),
                f"{share:.1%}",
                *(f"{p:.1%}" if p >= 5e-4 else "" for p in mix),
            ]
            for name, share, _, mix, uneven in groups
        ]
        header = [self._tree.noun.capitalize(), "Of range", *self.actions]
        return Table(header, rows, 1, title, _BRIEF_ROWS, len(rows))

    def _section(self, locked: bool = False) -> Section:
        groups, holdem = self._groups(_SIDE**2), self._tree.holdem
        places = CLASSES if holdem else [group.name for group in groups]
        bets, usual = (
            iter((_BETS if holdem else _PLAIN) * len(self.actions)),
            _USUAL if holdem else {},
        )
        colours = [usual.get(action) or next(bets) for action in self.actions]
        longest = 11 * max(map(width, places)) + 6
        columns = (
            _SIDE
            if holdem
            else min(len(places), max(3, min(_SIDE, int(_SIDE * _CELL_WIDTH // longest))))
        )
        marks = list(_cells(places, columns, {group.name: group for group in groups}, colours))
        x, y = 0.0, -(-len(places) // columns) * _CELL_HEIGHT + _LEGEND_LINE
        for (action, share), colour in zip(self.frequencies.items(), colours, strict=True):
            text = f"{fitted(action, 20)} {share:.1%}"
            if x + (room := 24 + 12 * width(text)) > _SIDE * _CELL_WIDTH:
                x, y = 0.0, y + _LEGEND_LINE
            marks += [_box(x, y - 11, 12, 12, colour), Text(x + 17, y, text, align="start")]
            x += room
        words = f"{self.player} {self._where}"
        drawing = Drawing(_SIDE * _CELL_WIDTH, y + 6, marks, f"{words}: {self._in_words}.")
        intro = f"Reached {_seldom(self.reached)}. Taller bars get here more often."
        title = words + ", under the lock" * locked
        return Section(title, [drawing], [intro], place="half")

    def _view(self) -> View:
        headline = f"{self.player} {self._where}: {self._in_words}"
        return View(headline=headline, body=self._tables(), charts=lambda: [self._section()])

    def __repr__(self) -> str:
        return f"<Play: {self.player} {self._where}: {self._in_words}>"


def _listing(name: str) -> int:
    """Pairs come first, then suited hands."""
    return " so".index(name[2:])


def _seldom(probability: float) -> str:
    if probability < 1e-6:
        return "almost never, so the certificate says little about the play there"
    return f"{brief_percent(probability)} of the time"


def _box(
    x: float, y: float, across: float, down: float, colour: str, fill: float = _SHADE
) -> Stroke:
    corners = (x, y), (x + across, y), (x + across, y + down), (x, y + down)
    return Stroke([(round(a, 1), round(b, 1)) for a, b in corners], colour, 0.0, fill=fill)


def _cells(
    places: Sequence[str], columns: int, groups: dict[str, _Group], colours: Sequence[str]
) -> Iterator[Stroke | Text]:
    across, down = _SIDE * _CELL_WIDTH / columns - 1, _CELL_HEIGHT - 1
    fullest = max(group.fullness for group in groups.values()) or 1.0
    for at, name in enumerate(places):
        x, y = at % columns * (across + 1), at // columns * _CELL_HEIGHT
        yield _box(x, y, across, down, "well", 1.0)
        _, _, fullness, mix, _ = groups.get(name, _Group(name, 0, 0, np.zeros(len(colours))))
        height, whole = down * fullness / fullest, name
        for left, share, colour in zip(np.cumsum(mix) - mix, mix, colours, strict=True):
            if share * height > 0.02:
                yield _box(x + left * across, y + down - height, share * across, height, colour)
        if height > 0.02:
            whole = f"{name}: {' / '.join(f'{p:.1%}' for p in mix)}"
        ink = "ink" if height > 0.02 else "faint"
        yield Text(x + across / 2, y + 19, fitted(name, across / 11), ink, size=11, whole=whole)


def play_at(tree: PublicTree, profile: Floats32, path: Sequence[Step]) -> Play:
    """Follow both ranges down a line."""
    reach, chance = [own.copy() for own in tree.ranges], 1.0
    for node, board, taken in path[:-1]:
        if (who := tree.owner[node]) == DEAL:
            chance /= len(tree.deck) - tree.held - tree.street[node]
        elif who == CHANCE:
            chance *= tree.odds[tree.menu[node], taken]
        else:
            reach[who] *= tree.mixes(profile, node, board)[taken]
    node, board, _ = path[-1]
    player = int(tree.owner[node])
    free = [tree.unblocked(side, np.array([board]))[0] for side in (0, 1)]
    kinds = np.flatnonzero(free[player])
    joint = (reach[player] * tree.facing(player, reach[1 - player] * free[1 - player]))[kinds]
    shares = joint if joint.any() else reach[player][kinds]
    return Play(
        tree.players[player],
        tree.spelled(path),
        tree.menus[tree.menu[node]],
        tuple(tree.types[player][kind] for kind in kinds),
        frozen(tree.mixes(profile, node, board).T[kinds]),
        frozen(shares / (shares.sum() or 1.0)),
        float(chance * joint.sum() / tree.meeting),
        *(tree, path[-1], kinds, reach[player][kinds]),
    )
