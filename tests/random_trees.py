"""Seeded random game trees with perfect recall."""

import random
from fractions import Fraction
from functools import cache

import numpy as np

from regretless._numerics.exact import from_fractions
from regretless.games import ExtensiveGame
from regretless.games._trees.draft import CHANCE, NONE, TreeDraft


def random_tree(
    seed,
    players=2,
    zero_sum=False,
    *,
    depth=4,
    actions=3,
    ties=False,
    seen=0.25,
    chance=0.15,
    subgames=0.1,
    early_end=0.1,
    inner_payoffs=0.1,
    scale=1,
    offset=0,
):
    """Make a tree at most `depth` moves deep, with up to `actions` actions a node.

    `seen` is how often a player sees another's move; at 1 information is perfect. The next four
    are the shares of nodes at which chance moves, all is revealed, the game ends and a payoff is
    made on the way. With `ties` payoffs are -1, 0 or 1. `scale` and `offset` map the payoffs
    exactly and leave the rest of the tree as it is.
    """
    rng = random.Random(seed)
    nodes, rows, owners, sizes, chances = [], [], [], [], {}

    def outcome(shift):
        most = 1 if ties else 1000
        row = [rng.randint(-most, most) for _ in range(players)]
        if zero_sum:
            row[-1] = -sum(row[:-1])
        rows.append([value * Fraction(scale) + Fraction(shift) for value in row])
        return len(rows) - 1

    @cache
    def stage(start, level):
        """Nodes of one level share a mover and its watchers, so that they can share a set."""
        before = stage(start, level - 1)[0] if level else CHANCE
        others = [player for player in range(players) if player != before] or [0]
        mover = CHANCE if rng.random() < chance else rng.choice(others)
        return mover, [player == mover or rng.random() < seen for player in range(players)]

    @cache
    def infoset(owner, knowledge):
        owners.append(owner)
        sizes.append(1 if rng.random() < 0.03 else rng.randint(2, actions))
        if owner == CHANCE:
            weights = [rng.randint(1, 4)] + [rng.randint(0, 4) for _ in range(sizes[-1] - 1)]
            chances[len(owners) - 1] = list(map(Fraction, rng.sample(weights, len(weights))))
        return len(owners) - 1

    def grow(level, start, known):
        if level == depth or (level > 1 and rng.random() < early_end):
            nodes.append((NONE, outcome(offset)))
            return
        if rng.random() < subgames:
            start, known = len(nodes), [(len(nodes),)] * players
        mover, watchers = stage(start, level)
        if rng.random() < 0.1:
            mover = rng.randrange(players)
        here = infoset(mover, len(nodes) if mover == CHANCE else known[mover])
        nodes.append((here, outcome(0) if rng.random() < inner_payoffs else NONE))
        for action in range(sizes[here]):
            after = [
                (*own, (here, action)) if watchers[player] or player == mover else own
                for player, own in enumerate(known)
            ]
            grow(level + 1, start, after)

    grow(0, 0, [()] * players)
    return tree_from(players, nodes, rows, owners, sizes, chances)


def tree_from(players, nodes, payoffs, owners, sizes, chances=None):
    """Build a game from an (information set, row of payoffs) pair per node, depth first."""
    infoset, outcome = np.array(nodes, np.int32).T.copy()
    draft = TreeDraft(
        players=[f"P{player + 1}" for player in range(players)],
        infoset=infoset,
        outcome=outcome,
        outcomes=from_fractions(payoffs),
        owners=owners,
        names=[f"h{number}" for number in range(len(owners))],
        actions=[tuple(f"a{action}" for action in range(size)) for size in sizes],
        chances=chances or {},
    )
    return ExtensiveGame._from_draft(draft)
