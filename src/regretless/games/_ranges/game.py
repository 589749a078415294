"""A zero-sum game of private types and public play, and the protocol for its rules."""

import math
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted
from regretless._numerics.arrays import ROUNDOFF, UNDERFLOW, Indices, Indices32
from regretless.games._ranges.public import LEAF, MOST_BOARDS, PublicTree
from regretless.games._ranges.rules import (
    MAX_PUBLIC_NODES,
    PLAYERS,
    Outcomes,
    RangeRules,
    read_rules,
)

RELATIVE_TOLERANCE = 1e-4

_BYTES_PER_NODE = 100
_SURELY_FREE = 1 << 28


Strength = Callable[[Indices], Indices32]
"""Ranks the types on some boards: a row for each, with the first player's types first."""


class RangeGame(Shown):
    """A zero-sum game of two players who each know a private type and see everything else.

    The play is stored once, not once per pair of types, so there can be thousands of types.
    Hold'em spots come from `holdem`.

    Parameters
    ----------
    rules
        An object with the methods of `RangeRules`.
    players, title
        The two players' names, and the game's.
    max_nodes
        The most states to visit.

    Examples
    --------
    >>> from regretless.games import Showdown
    >>> class HighCard:  # Ann may bet 1 into a pot of 2, and Bo may call.
    ...     def types(self, player): return range(100)
    ...     def strength(self, type, board): return type
    ...     def start(self): return ""
    ...     def player(self, state): return {"": 0, "bet": 1}.get(state)
    ...     def actions(self, state): return ["fold", "call"] if state else ["check", "bet"]
    ...     def after(self, state, action): return action
    ...     def payoff(self, state):
    ...         return {"check": Showdown(1), "fold": 1, "call": Showdown(2)}[state]
    >>> RangeGame(HighCard(), players=["Ann", "Bo"])
    <RangeGame: 5 public nodes; Ann (100 types), Bo (100 types)>
    """

    title: str
    _public: PublicTree
    _outcomes: Outcomes
    _strength: Strength
    _notes: tuple[str, ...] = ()
    _pot: float = 0.0
    """What the two payoffs add up to."""
    _tol: float | None = None
    """The game's own default for total regret."""
    _line: str | None = None
    """The line that a command is to show."""

    def __init__(
        self,
        rules: RangeRules[Any],
        *,
        players: Iterable[str] = PLAYERS,
        title: str = "",
        max_nodes: int = MAX_PUBLIC_NODES,
    ) -> None:
        self._public, self._outcomes, self._strength = read_rules(rules, players, max_nodes)
        self.title = str(title)
        self._require_sound()
        self._require_memory(self._public, 0)
        self._ranks  # noqa: B018 (asked for now, since the rules may change later)
        del self._strength

    @classmethod
    def _of(
        cls, public: PublicTree, outcomes: Outcomes, strength: Strength, title: str
    ) -> "RangeGame":
        game = cls.__new__(cls)
        game._public, game._outcomes, game._strength, game.title = public, outcomes, strength, title
        game._require_sound()
        return game

    def _require_sound(self) -> None:
        tree, held = self._public, self._public.held
        if tree.last_street and held + tree.last_street > len(tree.deck):
            raise InputError(
                f"The players hold {held} cards and {tree.last_street} are dealt, but the deck has "
                f"{len(tree.deck)}. List them all in deck()."
            )
        if len(tree.deck) ** tree.last_street > MOST_BOARDS:
            raise InputError(f"The deals make over {MOST_BOARDS:,} boards. Deal fewer cards.")
        if not tree.meeting > 1e-9:
            raise InputError(
                "The players' ranges never or hardly ever meet, because their hands share cards. "
                "Widen one of them."
            )

    @property
    def players(self) -> tuple[str, ...]:
        """The two players' names."""
        return self._public.players

    @property
    def types(self) -> tuple[tuple[str, ...], ...]:
        """The names of each player's private types."""
        return self._public.types

    @cached_property
    def _extremes(self) -> tuple[float, float]:
        """The least and the most that the first player can get."""
        plus, stake, matrix, matrices = self._outcomes
        ends = np.concatenate([(plus - stake)[matrix < 0], (plus + stake)[matrix < 0]])
        return (
            float(min(ends.min(initial=math.inf), matrices.min(initial=math.inf))),
            float(max(ends.max(initial=-math.inf), matrices.max(initial=-math.inf))),
        )

    @property
    def _blur(self) -> float:
        """The regret that reading payoffs as floats, centring them and underflow can hide."""
        return 8 * ROUNDOFF * max(map(abs, self._extremes)) + UNDERFLOW

    @property
    def _spread(self) -> float:
        return self._extremes[1] - self._extremes[0]

    def _tolerance(self, tol: float | None) -> float:
        """Return the total regret that is allowed: `tol`, or else the game's default."""
        default = self._tol or max(RELATIVE_TOLERANCE * self._spread, 4 * self._blur)
        return default if tol is None else tol

    @cached_property
    def _ranks(self) -> tuple[Indices32, ...]:
        """Per player, board and type: a strength from 0 to 65,534, or 0 if it never matters."""
        tree = self._public
        showdowns = np.flatnonzero(tree.owner == LEAF)
        showdowns = showdowns[self._outcomes.stake[tree.menu[showdowns]] != 0]
        needed = np.bincount(tree.street[showdowns], minlength=tree.last_street + 1) > 0
        boards = np.flatnonzero(tree.boards.possible & needed[tree.boards.street])
        ranks = np.zeros((tree.boards.street.size, sum(map(len, tree.types))), np.int32)
        if boards.size:
            ranks[boards] = self._strength(boards)
        return ranks[:, : len(tree.types[0])], ranks[:, len(tree.types[0]) :]

    def _require_memory(self, tree: PublicTree, profiles: float) -> None:
        """Refuse to start on work that takes this many profiles, unless they fit."""
        by_board = tree.boards.street.size * (24 * int(tree.widths.sum()) + len(tree.deck))
        matrices = 40 * len(self._outcomes.matrices) * int(tree.widths.prod())
        require_memory(4 * profiles * tree.boards.cells + by_board + matrices, tree.owner.size)

    @property
    def _about(self) -> str:
        tree = self._public
        boards = int((tree.boards.possible & (tree.boards.street == tree.last_street)).sum())
        return (
            f"{len(tree.types[0]):,} against {len(tree.types[1]):,} {tree.noun}s, over "
            f"{counted(tree.owner.size, 'public node')}{f' and {boards:,} boards' * (boards > 1)}"
        )

    def _view(self) -> View:
        each = zip(self.players, self.types, strict=True)
        rows = [[name, f"{len(own):,}"] for name, own in each]
        body = [Table(["Player", "Types"], rows, total=2)]
        return View(title=self.title, about=self._about, notes=self._notes, body=body)

    def __repr__(self) -> str:
        each = zip(self.players, self.types, strict=True)
        players = ", ".join(f"{name} ({counted(len(own), 'type')})" for name, own in each)
        return f"<RangeGame: {counted(self._public.owner.size, 'public node')}; {players}>"


def require_memory(size: float, nodes: int) -> None:
    """Refuse a game whose public nodes, and this many bytes more, do not fit."""
    if (needed := size + _BYTES_PER_NODE * nodes) > _SURELY_FREE and needed > (free := _free()):
        raise InputError(
            f"This game needs about {needed / 1e9:,.1f} GB of memory, and {free / 1e9:,.1f} GB "
            "are free. Use fewer actions (bet and raise sizes), fewer types (narrower ranges) "
            "or fewer cards to come."
        )


def _free() -> int:
    import psutil

    free = int(psutil.virtual_memory().available)
    with suppress(OSError, ValueError):  # A container's own limit, which psutil does not see.
        limit = int(Path("/sys/fs/cgroup/memory.max").read_text())
        free = min(free, limit - psutil.Process().memory_info().rss)
    return free
