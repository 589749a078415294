"""Games and pages for the report's tests."""

import html
import re
from dataclasses import replace
from fractions import Fraction

import numpy as np

from regretless import _report, games
from regretless._core.result import Result
from regretless._numerics.exact import from_fractions
from regretless.games._nash.checker.trees import judge, tree_tolerance
from regretless.games._trees.draft import CHANCE, NONE, TreeDraft

MARKUP = [
    "<script>window.ran=1</script>",
    "</svg><img src=x onerror=window.ran=1>",
    "\"><u id=planted>&amp;'",
    "</style></title></script><!--",
    r"$x^2$ $\nope$ {{ 7*7 }}",
    "石头剪刀布 🎲 שלום",
]
AWKWARD = ["W" * 5000, "a\x00b\x1b\n\u202e\ud800", "many words " * 30]


def page(game, result=None, source="game.csv"):
    return page_of(replace(result or games.nash(game), notes=game._notes, _problem=game), source)


def audited(game, answer, source="game.csv"):
    return page_of(games.check(game, answer), source)


def page_of(shown, source="game.csv"):
    return _report.html(replace(shown._view(), title=source))


def random_table(*shape, labels=None):
    payoffs = np.random.default_rng(1).integers(-99, 100, (len(shape), *shape))
    if labels is None:
        return games.StrategicGame(payoffs)
    actions = [labels[:size] for size in shape]
    return games.StrategicGame(payoffs, players=labels[: len(shape)], actions=actions)


def tree(players, nodes):
    """Build a tree from nodes in depth-first order.

    A node is a list of payoffs, or (player, information set, actions). Chance is the player None,
    and plays evenly.
    """
    sets = {node: None for node in nodes if isinstance(node, tuple)}
    number = {node: position for position, node in enumerate(sets)}
    leaf = np.array([isinstance(node, list) for node in nodes])
    draft = TreeDraft(
        players=players,
        infoset=np.array([NONE if isinstance(n, list) else number[n] for n in nodes], np.int32),
        outcome=np.where(leaf, leaf.cumsum() - 1, NONE).astype(np.int32),
        outcomes=from_fractions([node for node in nodes if isinstance(node, list)]),
        owners=[CHANCE if player is None else player for player, *_ in sets],
        names=[name for _, name, _ in sets],
        actions=[actions for *_, actions in sets],
        chances={number[s]: [Fraction(1)] * len(s[2]) for s in sets if s[0] is None},
    )
    return games.ExtensiveGame._from_draft(draft)


def played(game, weights=None):
    """Have the checker judge given strategies, so that no test depends on a solver's choice."""
    weights = np.ones(game._tree.decisions.moves) if weights is None else np.array(weights, float)
    verdict = judge(game._tree, weights, tree_tolerance(game._tree, None))
    status = "solved" if verdict.passed else "limit"
    return Result("nash", verdict.solution, verdict.certificate, status, "given", 0.0)


def entry_game():
    enter, answer = (0, "start", ("out", "in")), (1, "entered", ("fight", "share"))
    return tree(["Entrant", "Incumbent"], [enter, [0, 2], answer, [-1, -1], [1, 1]])


def signalling_game(labels):
    nodes = [(None, "", tuple(labels[:3]))]
    for kind in labels[:3]:
        nodes.append((0, kind, tuple(labels[3:6])))
        for signal in labels[3:6]:
            nodes += [(1, signal, tuple(labels[-2:])), [len(nodes), -1], [0, len(nodes) % 3]]
    return tree(labels[:2], nodes)


def centipede(moves):
    nodes = []
    for move in range(moves):
        nodes += [(move % 2, f"round {move + 1}", ("take", "pass")), [move, move % 3]]
    return tree(["Ann", "Bo"], [*nodes, [0, 0]])


def words(text):
    """Return what a reader sees of a page, with single spaces."""
    text = re.sub(r"<style.*?</style>|</?(?:b|bdi|tspan)\b[^>]*>|&lrm;", "", text, flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())
