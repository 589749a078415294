"""Slow, plain computations that the tests take as the truth."""

import math
from fractions import Fraction
from itertools import product

import numpy as np


def exactly(table):
    return np.vectorize(Fraction, otypes=[object])(np.array(table, dtype=object))


def true_regrets(tables, strategies):
    """Each player's regret in fractions, by visiting every cell."""
    tables = [exactly(table) for table in tables]
    mixes = [exactly(list(strategy)) for strategy in strategies]
    mixes = [mix / sum(mix) for mix in mixes]
    found = []
    for player, table in enumerate(tables):
        values = [Fraction(0)] * table.shape[player]
        for cell in product(*map(range, table.shape)):
            weight = math.prod(mixes[i][a] for i, a in enumerate(cell) if i != player)
            values[cell[player]] += weight * table[cell]
        found.append(max(values) - sum(p * v for p, v in zip(mixes[player], values, strict=True)))
    return found


def assert_equilibrium(tables, result):
    """The result meets the default tolerance, and its bound is no less than the truth."""
    assert result.status == "solved"
    regrets = true_regrets(tables, result.solution.strategies)
    assert sum(regrets) <= result.certificate.bound
    for regret, table in zip(regrets, map(exactly, tables), strict=True):
        assert regret <= Fraction(1, 10**9) * (table.max() - table.min())


def zero_sum_gap(table, result):
    x, y = result.solution.strategies
    return (table @ y).max() - (x @ table).min()


def uniform(shape, seed=0):
    rng = np.random.default_rng(seed)
    return [rng.random(shape) for _ in shape]


def _expected(game, strategies, node=0):
    """Walk the nodes as drafted, adding up outcomes. Return the payoffs and the next node."""
    tree = game._tree
    draft, total = tree.draft, 0
    if draft.outcome[node] >= 0:
        total = draft.outcomes[draft.outcome[node]].fractions()
    following, infoset = node + 1, tree.infoset[node]
    if infoset < 0:
        return total + np.zeros(len(game.players), dtype=object), following
    weights = draft.chances.get(draft.infoset[node]) or strategies[infoset]
    for weight in weights:
        below, following = _expected(game, strategies, following)
        total = total + below * (weight / sum(weights))
    return total, following


def true_tree_regrets(game, strategies, node=0):
    """Each player's regret from a node on, in fractions, by trying every pure strategy."""
    mixes = [list(map(Fraction, mix)) for own in strategies for mix in own]
    played = _expected(game, mixes, node)[0]
    found, first = [], 0
    for player, own in enumerate(strategies):
        pure = product(*(exactly(np.eye(len(mix), dtype=int)).tolist() for mix in own))
        trials = ([*mixes[:first], *choice, *mixes[first + len(own) :]] for choice in pure)
        found.append(
            max(_expected(game, trial, node)[0][player] for trial in trials) - played[player]
        )
        first += len(own)
    return found
