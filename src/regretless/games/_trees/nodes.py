"""The nodes of a tree, for users to walk."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction

from regretless._core.labels import distinct
from regretless._io.labels import position_of
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.tree import Tree


@dataclass(frozen=True, repr=False)
class Node:
    """A point in the play of an `ExtensiveGame`. `node["bet"]` is the node after that action.

    Examples
    --------
    >>> from regretless import games
    >>> node = games.read("examples/entry.efg").root["enter small"]
    >>> node.player, node.infoset, node.actions
    ('Incumbent', 'entry', ('fight', 'accommodate'))
    >>> node["accommodate"].payoffs
    (Fraction(2, 1), Fraction(1, 1))
    """

    _tree: Tree
    index: int
    """Its position in depth-first order, which is that of an `.efg` file."""

    @property
    def name(self) -> str:
        """The label that a file gave it, or an empty string."""
        return self._tree.draft.node_names.get(self.index, "")

    @property
    def is_leaf(self) -> bool:
        """Whether the game ends here."""
        return self._set < 0

    @property
    def player(self) -> str | None:
        """Who decides here. None at a leaf, and where chance does."""
        owner = CHANCE if self.is_leaf else self._tree.owner[self._set]
        return None if owner == CHANCE else self._tree.decisions.player_names[owner]

    @property
    def infoset(self) -> str | None:
        """The name of the player's information set."""
        return None if self.player is None else self._tree.decisions.names[self._set]

    @property
    def actions(self) -> tuple[str, ...]:
        """The names of the actions, or of the outcomes of chance."""
        tree = self._tree
        return () if self.is_leaf else distinct(tree.draft.actions[tree.drafted[self._set]])

    @property
    def chances(self) -> dict[str, Fraction] | None:
        """Where chance moves, the probability of each outcome."""
        if self.is_leaf or self.player is not None:
            return None
        first, end = self._tree.first_move[self._set : self._set + 2] - self._tree.decisions.moves
        return dict(zip(self.actions, self._tree.chance[first:end].fractions(), strict=True))

    @property
    def payoffs(self) -> tuple[Fraction, ...] | None:
        """At a leaf, what each player gets, including any payoffs on the way."""
        at = self._tree.outcome[self.index : self.index + 1]
        own = (table.numbers[at].fractions()[0] for table in self._tree.payoffs)
        return tuple(own) if self.is_leaf else None

    @property
    def children(self) -> dict[str, "Node"]:
        """The node after each action."""
        first = self._tree.first_child[self.index]
        after = self._tree.children[first : first + len(self.actions)].tolist()
        return {name: Node(self._tree, at) for name, at in zip(self.actions, after, strict=True)}

    @property
    def parent(self) -> "Node | None":
        """The node before this one."""
        return Node(self._tree, int(self._tree.links.parent[self.index])) if self.index else None

    @property
    def history(self) -> tuple[str, ...]:
        """The actions that lead here from the root."""
        node, steps = self, list[str]()
        while parent := node.parent:
            move = self._tree.links.move[node.index] - self._tree.first_move[parent._set]
            node, steps = parent, [parent.actions[move], *steps]
        return tuple(steps)

    @property
    def _set(self) -> int:
        return int(self._tree.infoset[self.index])

    def __getitem__(self, action: str) -> "Node":
        return list(self.children.values())[position_of(action, self.actions, "action")]

    def __iter__(self) -> Iterator[str]:
        return iter(self.actions)

    def __repr__(self) -> str:
        what = "a leaf" if self.is_leaf else f"{self.player or 'chance'} moves"
        return f"<Node {self.index}, after {list(self.history)}: {what}>"
