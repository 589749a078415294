"""A game given by its tree."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted
from regretless.games._trees.draft import Draft
from regretless.games._trees.limits import MAX_WALKED_NODES
from regretless.games._trees.rules import Rules, draft_from_rules
from regretless.games._trees.tree import Tree, assemble


class ExtensiveGame:
    """A game in which players move in turn, perhaps by chance or unseen. It is immutable.

    An information set is a situation in which a player must act: all the nodes that the player
    cannot tell apart. Trees also come from `read`, `from_openspiel` and the built-in games.

    Parameters
    ----------
    rules
        An object with the methods of `Rules`. Every line of play is followed to its end.
    players
        The players' names. By default they are numbered, and the payoffs say how many there are.
    title
        The game's name.
    max_nodes
        The most nodes to visit. It also bounds the memory that states and keys may take.

    Raises
    ------
    InputError
        If the rules are at fault or the game is too large. The message gives the actions that
        lead to the state.

    Examples
    --------
    >>> class Nim:  # Take one or two of four stones; whoever takes the last wins.
    ...     def start(self): return ()
    ...     def player(self, taken): return len(taken) % 2 if sum(taken) < 4 else None
    ...     def actions(self, taken): return [1, 2] if sum(taken) < 3 else [1]
    ...     def information(self, taken): return taken
    ...     def after(self, taken, stones): return (*taken, stones)
    ...     def payoffs(self, taken): return (1, -1) if len(taken) % 2 else (-1, 1)
    >>> ExtensiveGame(Nim(), players=["Ann", "Bo"])
    <ExtensiveGame: 12 nodes; Ann (4 information sets), Bo (3 information sets)>
    """

    _tree: Tree
    _notes: tuple[str, ...] = ()
    """Sentences on how a file was read, set by its reader."""

    def __init__(
        self,
        rules: Rules[Any],
        *,
        players: Iterable[str] | None = None,
        title: str = "",
        max_nodes: int = MAX_WALKED_NODES,
    ) -> None:
        self._tree = assemble(draft_from_rules(rules, players, title, max_nodes))

    @classmethod
    def _from_draft(cls, draft: Draft, notes: tuple[str, ...] = ()) -> "ExtensiveGame":
        game = cls.__new__(cls)
        game._tree, game._notes = assemble(draft), notes
        return game

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names, in order. Chance is not among them."""
        return self._tree.decisions.players

    @property
    def infosets(self) -> tuple[tuple[str, ...], ...]:
        """The names of each player's information sets, in order of first appearance.

        An empty or repeated name is told apart by its position.
        """
        return self._tree.decisions.by_player(self._tree.decisions.names)

    @property
    def actions(self) -> tuple[tuple[tuple[str, ...], ...], ...]:
        """The action names of each player at each information set."""
        return self._tree.decisions.by_player(self._tree.decisions.action_names)

    @property
    def title(self) -> str:
        """The game's name, or an empty string."""
        return self._tree.draft.title

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves and chance included."""
        return self._tree.infoset.size

    @cached_property
    def n_leaves(self) -> int:
        """The number of nodes at which the game ends."""
        return int(np.count_nonzero(self._tree.infoset < 0))

    @property
    def perfect_recall(self) -> bool:
        """Whether all players remember what they have seen and done. Solving needs this."""
        return self._tree.forgetful < 0

    def _require_recall(self) -> None:
        if not self.perfect_recall:
            raise InputError(
                f"The game lacks perfect recall: the nodes of "
                f"{self._tree.decisions.describe(self._tree.forgetful)} follow different earlier "
                "moves or observations of that player. Such a game may have no equilibrium. "
                "Split the set so that the player remembers them."
            )

    def __repr__(self) -> str:
        decisions = self._tree.decisions
        sizes = zip(decisions.player_names, np.diff(decisions.first_infoset).tolist(), strict=True)
        players = ", ".join(f"{name} ({counted(n, 'information set')})" for name, n in sizes)
        return f"<ExtensiveGame: {counted(self.n_nodes, 'node')}; {players}>"
