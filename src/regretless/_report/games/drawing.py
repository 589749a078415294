"""Lay a tree out from left to right.

Every ending has a row of its own, and every column has strips for forks, labels, the lines of
information sets and boxes. No label can therefore meet another, or be crossed by a line.
"""

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import ClassVar

from regretless._io.display import amount, brief_percent
from regretless._io.labels import counted
from regretless._report.games.excerpt import Kind, Node
from regretless._report.old_page import colour
from regretless._report.text import fitted, width
from regretless.games._trees.tree import Tree
from regretless.games._views import short_fraction

MOST_PAYOFFS = 6

_FONT, _SMALL_FONT = 12.0, 10.5
_ROW, _BOX_ROW, _HEADER = 26.0, 36.0, 22.0
_FORK, _LANE, _GAP = 22.0, 9.0, 6.0
_CHANCE_BOX, _TRIANGLE = 48.0, 20.0
_ACTION_EMS, _NAME_EMS = 12.0, 12.0
_LONGEST_FRACTION = 7


@dataclass(frozen=True)
class Text:
    """What is drawn, and the whole label for a tooltip."""

    shown: str
    whole: str


@dataclass(frozen=True)
class Branch:
    """The line into a node. It starts at `x`, `y`."""

    x: float
    y: float
    colour: str
    thickness: float
    action: Text
    odds: str


@dataclass(frozen=True)
class Shape:
    """A node, placed by the middle of its left edge. `off` means off the path of play."""

    kind: Kind
    x: float
    y: float
    width: float
    colour: str
    off: bool
    texts: Sequence[Text]
    branch: Branch | None


@dataclass(frozen=True)
class Link:
    """The dashed line through the nodes of an information set."""

    x: float
    ys: Sequence[float]
    colour: str


@dataclass(frozen=True)
class Column:
    """A column of numbers beside the leaves, placed by its right edge."""

    x: float
    head: Text
    colour: str


@dataclass(frozen=True)
class Drawing:
    """A tree, ready for its template."""

    template: ClassVar[str] = "games/tree.html"
    fork: ClassVar[float] = _FORK
    width: float
    height: float
    nodes: Sequence[Shape]
    links: Sequence[Link]
    columns: Sequence[Column]
    leaders_end: float


def draw(tree: Tree, nodes: Sequence[Node]) -> Drawing:
    """Place nodes that are given in depth-first order."""
    texts = {node: _texts(tree, node) for node in nodes}
    boxes = {node: _box_width(node, texts[node]) for node in nodes}
    sets = _information_sets(tree, nodes)
    y: dict[Node, float] = {}
    height = _stack(nodes[0], _HEADER, y) + _GAP
    level = _levels(nodes, sets)
    lanes = _lanes(sets, level, y)
    x, boxes = _spread(nodes, level, boxes, lanes)
    shapes = []
    for node in nodes:
        branch = None
        if above := node.parent:
            start, own = x[above] + boxes[above], _colour(tree, above)
            branch = Branch(start, y[above], own, _thickness(node), *_branch_label(node))
        place = x[node], y[node], boxes[node]
        shapes.append(Shape(node.kind, *place, _colour(tree, node), node.off, texts[node], branch))
    links = [
        Link(x[group[0]] - _LANE * (lane + 1), [y[node] for node in group], _colour(tree, group[0]))
        for group, lane in lanes
    ]
    right = max(x[node] + boxes[node] for node in nodes) + _GAP
    columns = _columns(tree, [texts[node] for node in nodes if node.kind == "leaf"], right)
    return Drawing((columns[-1].x if columns else right) + 2, height, shapes, links, columns, right)


def _text(label: str, ems: float = math.inf) -> Text:
    return Text(fitted(label, ems), label)


def _share(probability: float) -> str:
    """Drop the zeros of 50.00%, since width is scarce."""
    return brief_percent(probability).replace(".00%", "%")


def _texts(tree: Tree, node: Node) -> list[Text]:
    if node.kind == "decision":
        infoset, decisions = int(tree.infoset[node.index]), tree.decisions
        names = decisions.player_names[decisions.owner(infoset)], decisions.names[infoset]
        return [_text(name, _NAME_EMS) for name in names]
    if node.kind == "leaf":
        outcome, tables = tree.outcome[node.index], tree.payoffs[:MOST_PAYOFFS]
        numbers = [amount(float(table.floats(outcome)), table.spread) for table in tables]
        reach = [] if node.reach is None else [_share(node.reach)]
        return list(map(_text, numbers + reach))
    return [_text(counted(node.size, "node"))] if node.kind == "cut" else []


def _branch_label(node: Node) -> tuple[Text, str]:
    odds = "" if node.probability is None else _share(node.probability)
    if 0 < len(fraction := short_fraction(node.exact)) <= _LONGEST_FRACTION:
        odds = fraction
    return _text(node.action, _ACTION_EMS), odds


def _colour(tree: Tree, node: Node) -> str:
    return colour(int(tree.owner[tree.infoset[node.index]])) if node.kind == "decision" else ""


def _thickness(node: Node) -> float:
    return 1.5 if node.reach is None else 1 + 4 * math.sqrt(node.reach)


def _box_width(node: Node, texts: Sequence[Text]) -> float:
    if node.kind == "decision":
        return max(_SMALL_FONT * width(texts[0].shown), _FONT * width(texts[1].shown)) + 2 * _GAP
    if node.kind == "cut":
        return _TRIANGLE + _SMALL_FONT * width(texts[0].shown)
    return _CHANCE_BOX if node.kind == "chance" else _GAP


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


def _spread(
    nodes: Sequence[Node],
    level: dict[Node, int],
    boxes: dict[Node, float],
    lanes: Sequence[tuple[Sequence[Node], int]],
) -> tuple[dict[Node, float], dict[Node, float]]:
    """Return each node's left edge and width. The boxes of a column are equally wide."""
    x: dict[Node, float] = {}
    widths, left = dict(boxes), 2.0
    for column in range(max(level.values()) + 1):
        here = [node for node in nodes if level[node] == column]
        used = max((lane + 1 for group, lane in lanes if level[group[0]] == column), default=0)
        left += _LANE * used
        x |= dict.fromkeys(here, left)
        inner = [node for node in here if node.children]
        box = max((boxes[node] for node in inner), default=0)
        widths |= dict.fromkeys(inner, box)
        labels = [_branch_label(child) for node in inner for child in node.children]
        label = max((width(f"{action.shown} {odds}") for action, odds in labels), default=0)
        cut = max((boxes[node] for node in here), default=0)
        left += max(box + _FORK + _FONT * label + _GAP, cut + _GAP)
    return x, widths


def _columns(tree: Tree, leaves: Sequence[Sequence[Text]], left: float) -> list[Column]:
    names = tree.decisions.player_names[:MOST_PAYOFFS]
    heads = [(_text(name, _NAME_EMS), colour(player)) for player, name in enumerate(names)]
    heads.append((_text("reached"), ""))
    columns = []
    for (head, own), cells in zip(heads, zip(*leaves, strict=True), strict=False):
        left += _FONT * max(width(text.shown) for text in (head, *cells)) + 2 * _GAP
        columns.append(Column(left, head, own))
    return columns
