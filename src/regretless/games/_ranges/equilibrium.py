"""The answer to `nash` on a range game, and how it is saved."""

import base64
import json
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import SCHEMA, Row
from regretless._io.answers import parse_json
from regretless._io.labels import NoSuchLabel, position_of
from regretless._io.source import PathName, open_source
from regretless._io.writing import write_whole
from regretless._numerics.arrays import Floats32
from regretless.games._ranges.lines import Line, follow_one
from regretless.games._ranges.play import Play, play_at
from regretless.games._ranges.public import DEAL, LEAF, MOST_BOARDS, PublicTree, pair_numbers
from regretless.games._trees.draft import CHANCE

_ARRAYS = {"owner": "<i4", "size": "<i4", "menu": "<i4"}
_ANY_SIZE = 1 << 40


@dataclass(frozen=True, eq=False, repr=False)
class RangeEquilibrium(ByLabel):
    """Probabilities for every type after every line. The certificate says how near equilibrium.

    `solution["IP"]["check"]["AhQh"]["bet 200"]` is a probability, by player, line, type and action.

    Attributes
    ----------
    payoffs
        Each player's expected payoff. In hold'em that is the share of the pot, in chips.
    locked
        The lines at which a lock fixed some play. The certificate counts no deviation from that.
    """

    _tree: PublicTree
    _profile: Floats32
    payoffs: tuple[float, ...]
    locked: tuple[str, ...] = ()
    _line: str | None = None
    """The line that a command was asked to show."""

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names."""
        return self._tree.players

    def play(self, line: Line = "") -> Play:
        """Return how the player to act plays after these actions and cards.

        A line is a list, or text such as "check bet 200 call Qc". Where only one size of a bet
        or raise is on offer, the word alone will do.
        """
        return play_at(self._tree, self._profile, follow_one(self._tree, line))

    def __getitem__(self, player: str) -> Mapping[str, Play]:
        """Return a player's play by line."""
        return _Lines(self, position_of(player, self.players, "player"))

    def to_dict(self) -> dict[str, Any]:
        """Return the payoffs and one decision in plain numbers, and the whole profile packed."""
        tree = self._tree
        lines = (line for line, _ in tree.decisions())
        shown = next(lines, None) if self._line is None else self._line
        packed = {
            "types": list(map(list, tree.types)),
            "ranges": [own.tolist() for own in tree.weights],
            "holdings": [own.tolist() for own in tree.holdings],
            "deck": list(tree.deck),
            "holdem": tree.holdem,
            **{name: _packed(getattr(tree, name), kind) for name, kind in _ARRAYS.items()},
            "menus": list(map(list, tree.menus)),
            "odds": tree.odds.tolist(),
            "symmetries": tree.symmetries.tolist(),
            "weights": _packed(self._profile, "<f4"),
        }
        return {
            "players": list(self.players),
            "payoffs": list(self.payoffs),
            **({"locked": list(self.locked)} if self.locked else {}),
            **({} if shown is None else {"play": self.play(shown).to_dict()}),
            "packed": packed,
        }

    def save(self, path: PathName) -> None:
        """Write the strategies as JSON, which `load` and `regretless verify` read."""
        data = {"schema": SCHEMA, "question": "nash", "solution": self.to_dict()}
        write_whole(path, (json.dumps(data), "\n"))

    @classmethod
    def load(cls, path: PathName) -> "RangeEquilibrium":
        """Read what `save` or `regretless solve --output FILE.json` wrote. It needs no game."""
        source = open_source(path, _ANY_SIZE)
        data = parse_json(source)
        if isinstance(data, dict) and (schema := data.get("schema", SCHEMA)) != SCHEMA:
            raise InputError(f"{source.name}: it has schema {schema!r}. Use a newer regretless.")
        return unpacked(data.get("solution") if isinstance(data, dict) else None, source.name)

    def _rows(self) -> Iterator[Row]:
        tree = self._tree
        yield "player", "line", tree.noun, "action", "probability"
        for line, (node, board, _) in tree.decisions():
            player, actions = tree.owner[node], tree.menus[tree.menu[node]]
            mixes, names = tree.mixes(self._profile, node, board).T.tolist(), tree.types[player]
            for kind in np.flatnonzero(tree.unblocked(player, np.array([board]))).tolist():
                for action, probability in zip(actions, mixes[kind], strict=True):
                    yield tree.players[player], line, names[kind], action, probability

    def __repr__(self) -> str:
        return f"RangeEquilibrium(payoffs=({self.payoffs[0]:.6g}, {self.payoffs[1]:.6g}))"


@dataclass(frozen=True, eq=False)
class _Lines(Mapping[str, Play]):
    """There can be millions, so each is worked out when it is asked for."""

    solution: RangeEquilibrium
    player: int

    def __getitem__(self, line: str) -> Play:
        try:
            if (play := self.solution.play(line)).player == self.solution.players[self.player]:
                return play
        except InputError as error:
            raise NoSuchLabel(error) from None
        raise NoSuchLabel(f'After "{play.line}" it is {play.player} who acts.')

    def __iter__(self) -> Iterator[str]:
        tree = self.solution._tree
        return (line for line, step in tree.decisions() if tree.owner[step.node] == self.player)

    def __len__(self) -> int:
        return sum(1 for _ in self)


def _packed(array: Any, kind: str) -> str:
    return base64.b64encode(np.ascontiguousarray(array, kind).data).decode()


def _array(text: str, kind: str) -> Any:
    return np.frombuffer(base64.b64decode(text, validate=True), kind).astype(kind[1:])


def unpacked(data: Any, source: str) -> RangeEquilibrium:
    """Rebuild a solution from the data of `to_dict`."""
    try:
        packed = data["packed"]
        first, second = map(str, data["players"])
        tree = PublicTree(
            players=(first, second),
            types=tuple(tuple(map(str, own)) for own in packed["types"]),
            weights=tuple(np.array(own, np.float64) for own in packed["ranges"]),
            holdings=tuple(np.array(own, np.int64) for own in packed["holdings"]),
            deck=tuple(map(str, packed["deck"])),
            holdem=packed["holdem"] is True,
            **{name: _array(packed[name], kind) for name, kind in _ARRAYS.items()},
            menus=tuple(tuple(map(str, own)) for own in packed["menus"]),
            odds=np.array(packed["odds"], np.float64, ndmin=2),
            symmetries=np.array(packed["symmetries"], np.int64),
        )
        _require_whole(tree)
        profile = _array(packed["weights"], "<f4")
        if profile.size != tree.boards.cells:
            raise ValueError(f"it has {profile.size:,} weights, not {tree.boards.cells:,}")
        if not 0 <= profile.min(initial=0) <= profile.max(initial=0) < np.inf:
            raise ValueError("a weight is negative or not finite")
        one, other = map(float, data["payoffs"])
        return RangeEquilibrium(
            tree, profile, (one, other), tuple(map(str, data.get("locked", ())))
        )
    except (ArithmeticError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{source}: this is not a whole saved strategy for a range game "
            f"({type(error).__name__}: {error}). Save or solve it again."
        ) from None


def _require_whole(tree: PublicTree) -> None:
    """Compiled code checks no index, so a damaged file must be caught here."""
    nodes, cards = np.arange(tree.owner.size), np.arange(len(tree.deck))
    counts = np.array([0, *map(len, tree.menus)])[np.where(tree.owner == LEAF, 0, tree.menu + 1)]
    owed = np.cumsum(np.append(0, counts - 1))
    each = zip(tree.types, tree.weights, tree.holdings, strict=True)
    sound = (
        np.isin(tree.owner, (0, 1, CHANCE, DEAL, LEAF)).all()
        and owed[-1] == -1 < owed[:-1].min()
        and tree.size.min() > 0
        and (owed[nodes + tree.size] == owed[:-1] - 1).all()
        and len(tree.deck) ** tree.last_street * len(tree.symmetries) <= 24 * MOST_BOARDS
        and (np.sort(tree.symmetries, axis=1) == cards).all()
        and (tree.symmetries[0] == cards).all()
        and [len(n) == len(w) == len(h) > 0 and np.isin(h, cards).all() for n, w, h in each]
        == [1, 1]
    )
    for held, images in zip(tree.holdings, tree.images, strict=True) if sound else ():
        mapped = tree.symmetries[1:, held]
        sound &= not mapped.size or (pair_numbers(mapped) == pair_numbers(held[images[1:]])).all()
    if not sound or (tree.boards.lowest[tree.boards.lowest] != tree.boards.lowest).any():
        raise ValueError("its tree is damaged")
