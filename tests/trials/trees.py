"""Regret in trees and their subgames, with and without a temperature.

The truth tries every reduced pure strategy. One such strategy is the set of leaves that it allows.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from itertools import product

import flint
import numpy as np
from flint import arb, fmpq

from regretless import games
from regretless._numerics.exact import as_numbers
from regretless.games._checkers.regret import certificate
from regretless.games._nash.checker.trees import judge, regrets_in_floats, tree_tolerance
from regretless.games._trees.draft import CHANCE, NONE, TreeDraft

from . import verdict
from ._awkward import weights
from ._regret import (
    beyond_floats,
    bracketed,
    could_be_rounded,
    floats,
    fraction,
    normalized,
    payoffs,
    printed,
    rational,
    rationals,
    strategy,
    tolerance_near,
    worst,
)

_SHAPES = 2000
"""Shapes are drawn from this many, and then given fresh payoffs, chances and strategies."""


@dataclass
class _Shape:
    players: int
    nodes: list
    """Each node's information set, depth first."""
    owners: list
    sizes: list
    subgames: list
    """Outermost first: each maps its leaves to their paths, of (information set, action)."""
    plans: list
    """Per subgame and player, the reduced pure strategies."""

    def sets(self, player):
        return [here for here, owner in enumerate(self.owners) if owner == player]

    def by_player(self, mixes):
        return [[mixes[here] for here in self.sets(player)] for player in range(self.players)]

    def flat(self, mixes):
        return np.concatenate([[], *(floats(mix) for own in self.by_player(mixes) for mix in own)])


@cache
def _shape(number):
    """Grow a tree in which each player sees their own moves and some of the others'."""
    rng = np.random.default_rng(number)
    players, depth = int(rng.choice([1, 2, 2, 2, 3])), int(rng.choice([1, 2, 3, 3, 4, 6]))
    movers, watchers = rng.integers(-1, players, depth), rng.random((depth, players)) < 0.4
    keys, nodes, owners, sizes, paths = {}, [], [], [], []

    def grow(path, known):
        paths.append(path)
        if len(path) == depth or len(nodes) > 12 or (path and rng.random() < 0.2):
            nodes.append(NONE)
            return
        if rng.random() < 0.15:
            known = [(len(nodes),)] * players
        mover = int(movers[len(path)])
        here = keys.setdefault(path if mover == CHANCE else (len(path), known[mover]), len(keys))
        if here == len(owners):
            owners.append(mover)
            sizes.append(int(rng.choice([1, 2, 2, 2, 2, 3])))
        nodes.append(here)
        for action in range(sizes[here]):
            sees = [watchers[len(path), i] or i == mover for i in range(players)]
            move = ((here, action),)
            grow(path + move, [own + move * bool(s) for own, s in zip(known, sees, strict=True)])

    grow((), [()] * players)
    subgames = list(_subgames(nodes, owners, paths))
    plans = [[_plans(own, owners, sizes, i) for i in range(players)] for own in subgames]
    return _Shape(players, nodes, owners, sizes, subgames, plans)


def _subgames(nodes, owners, paths):
    leaves = [path for path, here in zip(paths, nodes, strict=True) if here == NONE]
    for root, start in zip(paths, nodes, strict=True):
        sides = {True: set(), False: set()}
        for path, here in zip(paths, nodes, strict=True):
            if here != NONE and owners[here] != CHANCE:
                sides[path[: len(root)] == root].add(here)
        if start != NONE and not sides[True] & sides[False]:
            yield {
                n: path[len(root) :] for n, path in enumerate(leaves) if path[: len(root)] == root
            }


def _plans(paths, owners, sizes, player):
    sets = sorted({here for path in paths.values() for here, _ in path if owners[here] == player})
    found = set()
    for actions in product(*(range(sizes[here]) for here in sets)):
        chosen = dict(zip(sets, actions, strict=True))
        allowed = (n for n in paths if all(chosen.get(h, a) == a for h, a in paths[n]))
        found.add(tuple(allowed))
    return sorted(found)


def _reach(shape, path, mixes, player):
    """Return the other players' and chance's part in a path's probability, and the player's."""
    parts = [1, 1]
    for here, action in path:
        parts[shape.owners[here] == player] *= mixes[here][action]
    return parts


def _gains(shape, tables, mixes, subgame=0):
    """Per player, what each reduced pure strategy would gain."""
    found = []
    for player, table in enumerate(tables):
        terms, played = {}, 0
        for leaf, path in shape.subgames[subgame].items():
            others, own = _reach(shape, path, mixes, player)
            terms[leaf] = others * table[leaf]
            played += own * terms[leaf]
        found.append([sum(map(terms.get, plan)) - played for plan in shape.plans[subgame][player]])
    return found


def _regrets(shape, tables, mixes):
    """Per subgame and player."""
    exact = list(map(normalized, mixes))
    return [list(map(max, _gains(shape, tables, exact, n))) for n in range(len(shape.subgames))]


def _level(shape, table, mixes, player):
    """Shift the payoffs behind each move so that the player is indifferent, but for rounding."""
    for here in reversed(shape.sets(player)):
        behind = [
            {n: path for n, path in paths.items() if any(h == here for h, _ in path)}
            for paths in shape.subgames
        ]
        paths = next(own for own in reversed(behind) if own)
        values, totals = np.zeros((2, shape.sizes[here]))
        for leaf, path in paths.items():
            at = [h for h, _ in path].index(here)
            weight = _reach(shape, path[:at], mixes, player)[0]
            weight *= math.prod(mixes[h][a] for h, a in path[at + 1 :])
            values[path[at][1]] += weight * table[leaf]
            totals[path[at][1]] += weight
        if totals.min() > 1e-200:
            values /= totals
            for leaf, path in paths.items():
                table[leaf] -= values[dict(path)[here]] - values[0]


def _game(rng, shape, mixes, *, planted=False, opposed=False):
    """Return a game and its exact payoffs. If `planted`, the mixes are nearly subgame perfect."""
    count = len(shape.subgames[0])
    tables = [payoffs(rng, count) for _ in range(shape.players)]
    plain = [mix / mix.sum() for mix in map(floats, mixes)] if planted else []
    for player, table in enumerate(tables if planted else []):
        _level(shape, table, plain, player)
        table[rng.integers(count)] += np.ptp(table) * rng.choice([0, 0, 1e-14, 1e-6, 3e-6, 0.1])
    tables = [beyond_floats(rng, own) if rng.random() < 0.1 else own for own in tables]
    exact = list(map(rationals, tables))
    if opposed:
        exact[1] = -exact[0]
        tables[1] = -tables[0] if tables[0].dtype == float else [*map(fraction, exact[1])]
    nodes = np.array(shape.nodes, np.int32)
    draft = TreeDraft(
        players=[f"P{player}" for player in range(shape.players)],
        infoset=nodes,
        outcome=np.where(nodes == NONE, np.cumsum(nodes == NONE) - 1, NONE).astype(np.int32),
        outcomes=as_numbers(np.column_stack(tables), "payoffs"),
        owners=shape.owners,
        names=[f"h{here}" for here in range(len(shape.owners))],
        actions=[tuple("abc"[:size]) for size in shape.sizes],
        chances={here: list(map(Fraction, mixes[here])) for here in shape.sets(CHANCE)},
    )
    return games.ExtensiveGame._from_draft(draft), exact


def _draw(rng, planted):
    """The mixes include those of chance."""
    shape = _shape(int(rng.integers(_SHAPES)))
    mixes = [strategy(rng, size) for size in shape.sizes]
    return shape, *_game(rng, shape, mixes, planted=rng.random() < planted), mixes


def _with_chance(shape, strategies, mixes):
    mixes = list(mixes)
    for player, own in enumerate(strategies):
        for here, mix in zip(shape.sets(player), own, strict=True):
            mixes[here] = mix
    return mixes


def tree_regret_in_floats(rng):
    shape, game, tables, mixes = _draw(rng, planted=0.2)
    found, truths = regrets_in_floats(game._tree, shape.flat(mixes)), _regrets(shape, tables, mixes)
    pairs = [(certificate(found.regrets).bound, sum(truths[0]))]
    pairs += zip(found.worst_subgame, map(max, zip(*truths, strict=True)), strict=True)
    return worst([*pairs, *bracketed(found.regrets, truths[0])])


def tree_regret_as_checked(rng):
    """The public check, which a tolerance near the truth sends the exact way."""
    shape, game, tables, mixes = _draw(rng, planted=0.2)
    truth = sum(map(max, _gains(shape, tables, list(map(normalized, mixes)))))
    audit = games.check(game, shape.by_player(mixes), tol=(tol := tolerance_near(rng, truth)))
    return worst([(audit.certificate.bound, truth), (tol if audit.passed else math.inf, truth)])


def subgame_perfect(rng):
    shape, game, tables, mixes = _draw(rng, planted=1)
    tol = None
    if rng.random() < 0.5:
        tol = tolerance_near(rng, max(map(sum, _regrets(shape, tables, mixes))))
    found = judge(game._tree, shape.flat(mixes), tree_tolerance(game._tree, tol)).solution
    truths = _regrets(shape, tables, _with_chance(shape, found.strategies, mixes))
    return verdict(found.subgame_perfect, all(_admitted(own, tables, tol) for own in truths))


def _limits(tables):
    return [(table.max() - table.min()) * rational(1.00001e-6) for table in tables]


def _admitted(regrets, tables, tol):
    if tol is not None:
        return sum(regrets) <= rational(tol)
    return all(regret <= limit for regret, limit in zip(regrets, _limits(tables), strict=True))


def _soft_regret(shape, gains, mixes, player, temperature):
    """Round up the regret of one who is also paid for the entropy of their reduced strategy."""
    paths, top, heat = shape.subgames[0], max(gains), rational(temperature)
    with flint.ctx.workprec(200):
        bonus = sum(arb(max((gain - top) / heat, -500)).exp() for gain in gains).log()
        for plan in shape.plans[0][player]:
            moves = {move for n in plan for move in paths[n] if shape.owners[move[0]] == player}
            if chance := math.prod(mixes[here][action] for here, action in moves):
                bonus += arb(chance) * arb(chance).log()
        mantissa, exponent = bonus.upper().man_exp()
    return top + heat * mantissa * fmpq(2) ** int(exponent)


def regularized_regret(rng):
    shape, game, tables, mixes = _draw(rng, planted=0.2)
    spread = max(float(fraction(table.max() - table.min())) for table in tables) or 1.0
    temperature = spread * 10.0 ** rng.uniform(-17, 17) if rng.random() < 0.3 else spread / 3
    temperature = min(temperature, 1e290)
    if rng.random() < 0.1:
        temperature = float(rng.choice([5e-324, 1e-315, 1e-290, 1e290]))
    found = regrets_in_floats(game._tree, shape.flat(mixes), temperature).regrets
    exact = list(map(normalized, mixes))
    gains = enumerate(_gains(shape, tables, exact))
    truths = [_soft_regret(shape, own, exact, player, temperature) for player, own in gains]
    return worst([(certificate(found).bound, sum(truths)), *bracketed(found, truths)])


def _shape_with(rng, suits):
    while not suits(shape := _shape(int(rng.integers(_SHAPES)))):
        pass
    return shape


def rounded_tree_answer(rng):
    def free(shape):
        return sum(n - 1 for n, owner in zip(shape.sizes, shape.owners, strict=True) if owner >= 0)

    shape = _shape_with(rng, lambda shape: 1 <= free(shape) <= 3)
    mixes = [weights(rng, n) if rng.random() < 0.5 else rng.dirichlet([1] * n) for n in shape.sizes]
    game, tables = _game(rng, shape, mixes, planted=True)
    sets = [here for here, owner in enumerate(shape.owners) if owner != CHANCE]
    answer = printed(rng, [mixes[here] for here in sets], decimals := int(rng.integers(2, 5)))

    def placed(strategies, others):
        return list((dict(enumerate(others)) | dict(zip(sets, strategies, strict=True))).values())

    def excesses(profile):
        gains = zip(_gains(shape, tables, placed(profile, exact)), _limits(tables), strict=True)
        return [gain - limit for own, limit in gains for gain in own]

    exact = list(map(normalized, mixes))
    passed = games.check(game, shape.by_player(placed(answer, mixes)), decimals=decimals).passed
    right = not passed or max(excesses(list(map(normalized, answer)))) <= 0
    return verdict(passed, right or could_be_rounded(excesses, answer, decimals))


def tree_result_of_nash(rng):
    """From the tree to the `Result`: its bound, its status and its claim about subgames."""
    shape = _shape(int(rng.integers(_SHAPES)))
    mixes = [strategy(rng, size) for size in shape.sizes]
    game, tables = _game(rng, shape, mixes, opposed=shape.players == 2 and rng.random() < 0.5)
    result = games.nash(game, exact=shape.players == 2 and rng.random() < 0.2, time_limit=0.2)
    found = result.solution
    truths = _regrets(shape, tables, _with_chance(shape, (found.exact or found).strategies, mixes))
    claimed = truths if found.subgame_perfect else truths[: result.status == "solved"]
    false = sum(not _admitted(own, tables, None) for own in claimed)
    return worst([(result.certificate.bound, sum(truths[0])), (0, fmpq(false))])


TRIALS = [
    tree_regret_in_floats,
    tree_regret_as_checked,
    subgame_perfect,
    regularized_regret,
    rounded_tree_answer,
    tree_result_of_nash,
]
