"""Draw a tree from left to right: all of it, or its most played lines.

Every ending has a row of its own, and every column has strips for forks, labels, the lines of
information sets and boxes. No label can therefore meet another, or be crossed by a line.
"""

import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from fractions import Fraction
from typing import Literal, NamedTuple

import numpy as np

from regretless._core.view import Dot, Drawing, Section, Stroke, Text, colour
from regretless._io.display import TRACE, amount, brief_percent, told_apart, visible, width
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.tree import Tree, node_reach
from regretless.games._views import greatest, players_left_out, short_fraction

_MOST_PAYOFFS = 6
_FONT, _SMALL_FONT = 12.0, 10.0
_ROW, _BOX_ROW, _HEADER = 26.0, 36.0, 22.0
_FORK, _LANE, _GAP = 22.0, 9.0, 6.0
_CHANCE_BOX, _TRIANGLE = 48.0, 20.0
_LONGEST_LABEL, _LONGEST_FRACTION = 26, 7

Mark = Stroke | Dot | Text
Kind = Literal["decision", "chance", "leaf", "cut"]


class _Room(NamedTuple):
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


class _Grower(NamedTuple):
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


def tree_section(tree: Tree, solution: ExtensiveEquilibrium | None = None) -> Section:
    """Draw the tree or a part of it, with the solution's probabilities if there is one."""
    nodes = excerpt(tree, solution)
    layout = Layout(tree, nodes)
    intro = "Play runs from left to right, and ends in a payoff for each player. "
    intro += "A box names the player to move and, below, the information set: what they know."
    if layout.lanes:
        intro += " A dashed line joins situations that the player cannot tell apart."
    if solution:
        intro += " The thicker a branch, the more often play takes it."
        if any(node.off for node in nodes):
            intro += " Pale ones are never taken, or hardly ever."
    left_out = []
    if hidden := sum(node.hidden for node in nodes):
        part = "most played lines are" if solution else "top is"
        left_out.append(
            f"{hidden:,} of the {tree.infoset.size:,} nodes. The tree is "
            f"{counted(tree.depth, 'move')} deep; its {part} drawn, and a triangle marks "
            "each place where it goes on."
        )
    if others := players_left_out(len(tree.payoffs), _MOST_PAYOFFS):
        left_out.append(f"The payoffs of {others}")
    return Section("Game tree", [layout.drawing()], [intro], " ".join(left_out))


class Layout:
    """Places nodes that are given in depth-first order, each by the middle of its left edge."""

    def __init__(self, tree: Tree, nodes: Sequence[Node]) -> None:
        self.tree, self.nodes = tree, nodes
        self.short = _shortened(tree, nodes)
        self.y: dict[Node, float] = {}
        self.height = _stack(nodes[0], _HEADER, self.y) + _GAP
        sets = _information_sets(tree, nodes)
        level = _levels(nodes, sets)
        self.lanes = _lanes(sets, level, self.y)
        self.x: dict[Node, float] = {}
        self.box = {node: self._box_width(node) for node in nodes}
        self.labels_end: dict[Node, float] = {}
        left = 2.0
        for column in range(max(level.values()) + 1):
            here = [node for node in nodes if level[node] == column]
            used = [lane + 1 for group, lane in self.lanes if level[group[0]] == column]
            left = self._place(here, left + _LANE * max(used, default=0))

    def _place(self, column: Sequence[Node], left: float) -> float:
        """Make a column's boxes equally wide, and return where the next column may start."""
        inner = [node for node in column if node.children]
        box = max((self.box[node] for node in inner), default=0)
        labels = (f"{self.short[c.action]}  {odds_of(c)}" for n in inner for c in n.children)
        end = left + box + _FORK + _FONT * max(map(width, labels), default=0)
        self.x |= dict.fromkeys(column, left)
        self.box |= dict.fromkeys(inner, box)
        self.labels_end |= dict.fromkeys(inner, end)
        return max(end, *(left + self.box[node] for node in column)) + _GAP

    def _box_width(self, node: Node) -> float:
        if node.kind == "decision":
            player, name = (self.short[own] for own in _names(self.tree, node))
            return max(1.1 * _SMALL_FONT * width(player), _FONT * width(name)) + 2 * _GAP
        if node.kind == "cut":
            return _TRIANGLE + _SMALL_FONT * width(counted(node.size, "node"))
        return _CHANCE_BOX if node.kind == "chance" else _GAP

    def drawing(self) -> Drawing:
        """Return the marks: branches, information sets, nodes and the columns of payoffs."""
        marks = [mark for node in self.nodes for mark in self._branch(node)]
        for group, lane in self.lanes:
            x, own = self.x[group[0]] - _LANE * (lane + 1), self._colour(group[0])
            marks.append(Stroke([(x, self.y[group[0]]), (x, self.y[group[-1]])], own, 1.3, True))
            for y in (self.y[node] for node in group):
                marks += [Dot(x, y, 3.7, own), Dot(x, y, 2.2, "paper")]
        right = max(self.x[node] + self.box[node] for node in self.nodes) + _GAP
        marks += [mark for node in self.nodes for mark in self._shape(node, right)]
        leaves = [node for node in self.nodes if node.kind == "leaf"]
        for head, own, cells in self._columns(leaves) if leaves else ():
            shown = self.short.get(head, head)
            right += _FONT * max(1.1 * width(shown), *map(width, cells)) + 2 * _GAP
            ink = own if own == "muted" else "ink"
            marks.append(Text(right, 14, shown, own, "end", bold=own != "muted", whole=head))
            for node, cell in zip(leaves, cells, strict=True):
                marks.append(
                    Text(right, self.y[node] + 4, cell, "muted" if node.off else ink, "end")
                )
        return Drawing(right + 2, self.height, marks, "The game tree")

    def _columns(self, leaves: Sequence[Node]) -> Iterator[tuple[str, str, list[str]]]:
        outcomes = [self.tree.outcome[node.index] for node in leaves]
        for player, table in enumerate(self.tree.payoffs[:_MOST_PAYOFFS]):
            cells = [amount(float(table.floats(outcome)), table.spread) for outcome in outcomes]
            yield self.tree.decisions.player_names[player], colour(player), cells
        if self.nodes[0].reach is not None:
            yield "reached", "muted", [_share(node.reach or 0.0) for node in leaves]

    def _colour(self, node: Node) -> str:
        owner = int(self.tree.owner[self.tree.infoset[node.index]])
        return colour(owner) if node.kind == "decision" else "muted"

    def _branch(self, node: Node) -> Iterator[Mark]:
        if (above := node.parent) is None:
            return
        x, start, y = self.x[above] + self.box[above], self.y[above], self.y[node]
        thickness = 1.5 if node.reach is None else 1 + 4 * math.sqrt(node.reach)
        # A cubic Bezier curve that leaves and arrives level.
        fork = [
            (x + _FORK * t * (1.5 - 1.5 * t + t * t), start + (y - start) * t * t * (3 - 2 * t))
            for t in np.linspace(0, 1, 2 if y == start else 13).tolist()
        ]
        own, ink = ("faint", "muted") if node.off else (self._colour(above), "ink")
        yield Stroke([*fork, (self.x[node], y)], own, thickness)
        y -= 4 + thickness / 2
        if node.action:
            yield Text(x + _FORK, y, self.short[node.action], ink, "start", whole=node.action)
        if odds := odds_of(node):
            yield Text(self.labels_end[above], y, odds, ink, "end", bold=not node.off)

    def _shape(self, node: Node, leaders_end: float) -> Iterator[Mark]:
        x, y, box = self.x[node], self.y[node], self.box[node]
        if node.kind == "decision":
            own, (player, name) = self._colour(node), _names(self.tree, node)
            ink = "muted" if node.off else "ink"
            yield Stroke(_rounded(x, y, box, 30, 5), own, fill=0.02 if node.off else 0.12)
            yield Text(
                x + box / 2,
                y - 4,
                self.short[player],
                own,
                size=_SMALL_FONT,
                bold=True,
                whole=player,
            )
            yield Text(x + box / 2, y + 11, self.short[name], ink, whole=name)
        elif node.kind == "chance":
            yield Stroke(_rounded(x, y, box, 20, 10), "muted", 1.5, fill=0.02)
            yield Text(x + box / 2, y + 3.5, "chance", "muted", size=_SMALL_FONT)
        elif node.kind == "leaf":
            yield Stroke([(x, y), (leaders_end, y)], "rule", dashed=True)
            yield Dot(x, y, 3, "faint" if node.off else "muted")
        else:
            yield Stroke([(x, y), (x + 16, y - 8), (x + 16, y + 8)], "muted", fill=0.1)
            size = counted(node.size, "node")
            yield Text(x + _TRIANGLE, y + 3.5, size, "muted", "start", _SMALL_FONT)


def odds_of(node: Node) -> str:
    """Write the probability of the branch into a node, as a fraction if that is short."""
    if 0 < len(fraction := short_fraction(node.exact)) <= _LONGEST_FRACTION:
        return fraction
    return "" if node.probability is None else _share(node.probability)


def _share(probability: float) -> str:
    """Drop the zeros of 50.00%, since width is scarce."""
    return brief_percent(probability).replace(".00%", "%")


def _names(tree: Tree, node: Node) -> tuple[str, str]:
    infoset, decisions = int(tree.infoset[node.index]), tree.decisions
    return decisions.player_names[decisions.owner(infoset)], decisions.names[infoset]


def _shortened(tree: Tree, nodes: Sequence[Node]) -> dict[str, str]:
    """Shorten the players, the actions and each player's sets, all beside their own kind."""
    sets = defaultdict(list)
    for player, name in (_names(tree, node) for node in nodes if node.kind == "decision"):
        sets[player].append(name)
    return {
        label: visible(short)
        for own in (tree.decisions.player_names, [node.action for node in nodes], *sets.values())
        for label, short in zip(own, told_apart(own, _LONGEST_LABEL), strict=True)
    }


def _rounded(
    x: float, y: float, wide: float, high: float, radius: float
) -> list[tuple[float, float]]:
    """Return the outline of a box with round corners."""
    left, right, up = x + radius, x + wide - radius, high / 2 - radius
    centres = (right, y + up), (left, y + up), (left, y - up), (right, y - up)
    return [
        (across + radius * math.cos(angle), down + radius * math.sin(angle))
        for quarter, (across, down) in enumerate(centres)
        for angle in (math.pi / 2 * (quarter + step / 3) for step in range(4))
    ]


def _information_sets(tree: Tree, nodes: Sequence[Node]) -> list[list[Node]]:
    members = defaultdict(list)
    for node in nodes:
        if node.kind == "decision":
            members[tree.infoset[node.index]].append(node)
    return [group for group in members.values() if len(group) > 1]


def _stack(node: Node, top: float, y: dict[Node, float]) -> float:
    """Give each ending a row from `top` down and centre the others. Return the bottom."""
    if not node.children:
        y[node] = top + _ROW * 0.6
        return top + _ROW
    padding = (_BOX_ROW - _ROW) / 2 if len(node.children) == 1 else 0
    bottom = top + padding
    for child in node.children:
        bottom = _stack(child, bottom, y)
    y[node] = (y[node.children[0]] + y[node.children[-1]]) / 2
    return bottom + padding


def _levels(nodes: Sequence[Node], sets: Sequence[Sequence[Node]]) -> dict[Node, int]:
    """Push nodes right until each information set is in one column, if that is possible."""
    depths = {node: node.depth for node in nodes}
    level = dict(depths)
    for _ in range(len(sets) + 1):
        before = dict(level)
        for group in sets:
            level |= dict.fromkeys(group, max(level[node] for node in group))
        for node in nodes:
            if node.parent:
                level[node] = max(level[node], level[node.parent] + 1)
        if level == before:
            return level
    return depths


def _lanes(
    sets: Sequence[Sequence[Node]], level: dict[Node, int], y: dict[Node, float]
) -> list[tuple[list[Node], int]]:
    """Give each set's nodes in a column the first lane in which their line meets no other."""
    groups = [
        [node for node in members if level[node] == column]
        for members in sets
        for column in sorted({level[node] for node in members})
    ]
    taken_to: dict[tuple[int, int], float] = defaultdict(float)
    lanes = []
    for group in sorted((g for g in groups if len(g) > 1), key=lambda g: y[g[0]]):
        column = level[group[0]]
        lane = next(i for i in range(len(groups)) if taken_to[column, i] < y[group[0]])
        taken_to[column, lane] = y[group[-1]]
        lanes.append((group, lane))
    return lanes
