"""Choose the part of a tree that fits on a page: all of it, or its most played lines."""

import heapq
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal

import numpy as np

from regretless._io.display import TRACE
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats
from regretless.games import ExtensiveEquilibrium
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.reach import node_reach
from regretless.games._trees.tree import Tree
from regretless.games._views import greatest

Kind = Literal["decision", "chance", "leaf", "cut"]


@dataclass(frozen=True)
class _Room:
    rows: int
    depth: int
    actions: int
    chances: int


_WHOLE = _Room(rows=64, depth=12, actions=64, chances=64)
_PART = _Room(rows=32, depth=5, actions=4, chances=2)


@dataclass(eq=False)
class Node:
    """A drawn node and the branch that leads to it. It stands for `size` nodes from `index` on."""

    index: int
    size: int
    kind: Kind
    reach: float | None
    parent: "Node | None" = None
    depth: int = 0
    action: str = ""
    probability: float | None = None
    exact: Fraction | None = None
    children: list["Node"] = field(default_factory=list)

    @property
    def off(self) -> bool:
        """Whether play never gets here, or only by an action that is played as a trace."""
        if self.parent is None or self.probability is None:
            return False
        trace = self.parent.kind == "decision" and self.probability < TRACE
        return trace or self.reach == 0 or self.parent.off

    @property
    def hidden(self) -> int:
        """The number of nodes that are left out here."""
        return self.size if self.kind == "cut" else 0


def excerpt(tree: Tree, solution: ExtensiveEquilibrium | None) -> list[Node]:
    """Return the nodes to draw, in depth-first order."""
    whole = np.count_nonzero(tree.infoset < 0) <= _WHOLE.rows and tree.depth <= _WHOLE.depth
    reach = node_reach(tree, solution._profile) if solution else None
    grower = _Grower(tree, solution, reach, _WHOLE if whole else _PART)
    root = grower.node(0, tree.infoset.size)
    grower.grow(root)
    return _flattened(root)


def _flattened(node: Node) -> list[Node]:
    return [node, *(below for child in node.children for below in _flattened(child))]


@dataclass(frozen=True)
class _Grower:
    tree: Tree
    solution: ExtensiveEquilibrium | None
    reach: Floats | None
    room: _Room

    def node(self, index: int, size: int) -> Node:
        reach = None if self.reach is None else float(self.reach[index])
        return Node(index, size, "leaf" if size == 1 else "cut", reach)

    def grow(self, root: Node) -> None:
        """Open the most interesting node that is still cut, for as long as there is room."""
        rows, waiting = 1, [(-1.0, 0, 0, root)]
        while waiting:
            interest, *_, node = heapq.heappop(waiting)
            if node.kind == "leaf" or node.depth == self.room.depth:
                continue
            chance = self.tree.owner[self.tree.infoset[node.index]] == CHANCE
            children = self._children(node, chance)
            if rows + len(children) - 1 > self.room.rows:
                continue
            rows += len(children) - 1
            node.kind, node.children = "chance" if chance else "decision", children
            odds = [1.0 if child.probability is None else child.probability for child in children]
            for child, share in zip(children, odds, strict=True):
                child.parent, child.depth = node, node.depth + 1
                if child.index >= 0:
                    # Plain reach would spend all the room on the deal, before anybody has moved.
                    own = interest * share / max(odds)
                    heapq.heappush(waiting, (own, child.depth, child.index, child))

    def _children(self, node: Node, chance: bool) -> list[Node]:
        tree, start, end = self.tree, node.index + 1, node.index + node.size
        infoset = int(tree.infoset[node.index])
        indices = start + np.flatnonzero(tree.links.parent[start:end] == node.index)
        sizes = np.diff(indices, append=end)
        odds = self._probabilities(infoset, chance)
        most = self.room.chances if chance else self.room.actions
        most += indices.size == most + 1  # One more branch takes no more room than its mention.
        shown = greatest(np.ones(indices.size) if odds is None else odds, most)
        children = []
        for action in shown.tolist():
            child = self.node(int(indices[action]), int(sizes[action]))
            child.action, child.exact = self._named(infoset, action, chance)
            child.probability = None if odds is None else float(odds[action])
            children.append(child)
        if (rest := np.delete(np.arange(indices.size), shown)).size:
            reach = None if self.reach is None else float(self.reach[indices[rest]].sum())
            others = Node(-1, int(sizes[rest].sum()), "cut", reach)
            others.action = counted(rest.size, "other")
            others.probability = None if odds is None else float(odds[rest].sum())
            children.append(others)
        return children

    def _probabilities(self, infoset: int, chance: bool) -> Floats | None:
        first, end = self.tree.first_move[infoset : infoset + 2]
        if chance:
            moves = self.tree.decisions.moves
            return self.tree.chance.floats[first - moves : end - moves]
        return self.solution._profile[first:end] if self.solution else None

    def _named(self, infoset: int, action: int, chance: bool) -> tuple[str, Fraction | None]:
        """Return an action's name, and its probability as a fraction where that is known."""
        tree, decisions = self.tree, self.tree.decisions
        if chance:
            move = int(tree.first_move[infoset]) - decisions.moves + action
            name = tree.draft.actions[tree.drafted[infoset]][action]
            return name.strip(), tree.chance[move : move + 1].fractions()[0]
        name, player = decisions.action_names[infoset][action], decisions.owner(infoset)
        if self.solution and self.solution.exact:
            own = self.solution.exact.strategies[player]
            return name, own[infoset - decisions.first_infoset[player]][action]
        return name, None
