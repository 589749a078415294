"""Correlated, quantal and better-response play, ratings, and games given by functions."""

from itertools import product

import numpy as np
from flint import fmpq, fmpq_mat

from regretless import games
from regretless.games._correlated import checker as lottery_checker
from regretless.games._correlated.model import coordination
from regretless.games._oracle.checker import OracleGame
from regretless.games._quantal import checker as logit_response
from regretless.games._ranking import checker as ranking
from regretless.games._sampled.checker import SampledChecker, SampledGame
from regretless.games._sinks import checker as sink_limit
from regretless.games._sinks.checker import better_responses

from . import Case
from ._awkward import numbers, weights
from ._exact import ball, below, on_simplex
from ._pool import arguments, pooled, shaker
from ._regret import bracketed, fraction, normalized, payoffs, rational, rationals, worst
from .nash import _game, _regrets, _values


def _small_shape(rng):
    return [(2, 2), (2, 3), (3, 3), (1, 3), (2, 2, 2)][rng.integers(5)]


def _swap_gains(table, player):
    """Index by the action told and the one played: what that gains at each outcome."""
    size, moved = table.shape[player], np.moveaxis(table, player, 0)
    gains = np.full((size, size, *moved.shape), fmpq())
    for told, played in np.ndindex(size, size):
        gains[told, played, told] = moved[played] - moved[told]
    return np.moveaxis(gains, 2, player + 2).reshape(size, size, -1)


def _affordable_corners(excess):
    unit = rationals(np.eye(len(excess)))
    corners = [row for row, own in zip(unit, excess, strict=True) if own <= 0]
    for (i, low), (j, high) in product(enumerate(excess), repeat=2):
        if low < 0 < high:
            corners.append((high * unit[i] - low * unit[j]) / (high - low))
    return np.array(corners, object)


@pooled
def _coordinating(rng):
    """Return the checker's arguments, each player's groups of deviations, and the optimum."""
    game, tables = _game(rng, shape := _small_shape(rng))
    coarse, costs, rows = bool(rng.integers(2)), None, []
    deviations = [_swap_gains(table, player) for player, table in enumerate(tables)]
    if coarse:
        deviations = [own.sum(axis=0, keepdims=True) for own in deviations]
    if coarse and rng.random() < 0.5:
        own = rng.integers(4, size=shape[0])
        costs = games.CostLimit(game.players[0], own, limit := own.min() + rng.integers(4) / 4)
        excess = rationals(own - limit)
        deviations[0] = (_affordable_corners(excess) @ deviations[0][0])[None]
        rows.append((np.repeat(excess, tables[0][0].size), 0))
    rows += [(row, 0) for own in deviations for group in own for row in group if any(row)]
    given = numbers(rng, shape) if rng.random() < 0.5 else "welfare"
    problem = coordination(game, coarse, given, costs)
    ask = games.coarse_correlated if coarse else games.correlated
    options, solved = {"costs": costs} if coarse else {}, []
    witness = arguments(
        lottery_checker.ceiling, lambda: solved.append(ask(game, objective=given, **options))
    )[2]
    objective = sum(tables) if isinstance(given, str) else rationals(given)
    best = on_simplex(objective.ravel(), rows)[0]
    return problem, solved[0].solution.distribution, witness, deviations, best


def temptations(rng):
    problem, lottery, _, deviations, _ = _coordinating(rng)
    if rng.random() < 0.4:
        lottery = weights(rng, lottery.size).reshape(lottery.shape)
    lottery = shaker(rng)(lottery)
    exact, found = normalized(lottery.ravel()), []
    truths = [max(sum(map(max, own @ exact)), fmpq()) for own in deviations]
    if not problem.costs and rng.random() < 0.2:
        found = lottery_checker.temptations(problem, lottery_checker.Numbers(lottery))
    for player, budget in enumerate(() if found else problem.budgets):
        prices = weights(rng, 3)[: len(budget.rows)]
        found.append(lottery_checker._in_floats(problem, lottery, player, prices))
    return worst(bracketed([one.regret for one in found], truths))


def best_lotteries(rng):
    problem, _, witness, _, best = _coordinating(rng)
    shaken, objective = shaker(rng), problem.objective
    if witness:
        own = [
            lottery_checker.Penalty(p.told, shaken(p.swaps), shaken(p.costs))
            for p in witness.penalties
        ]
        witness = lottery_checker.Witness(shaken(witness.shares), own)
    top = rational(lottery_checker.ceiling(problem, objective, witness)) * rational(objective.scale)
    return Case(fraction(top), fraction(best - rational(objective.offset)))


def _absorbed(tables, graph):
    """Solve for each profile's chance of each sink, with ties taken at a rate of 2^-4000."""
    shape, rate = tables[0].shape, fmpq(1, 2**4000)
    system, ends = fmpq_mat(graph.size, graph.size), fmpq_mat(graph.size, len(graph.sinks))
    for here, profile in enumerate(np.ndindex(shape)):
        if graph.sink_of[here] >= 0:
            system[here, here] = ends[here, int(graph.sink_of[here])] = 1
            continue
        gains = {}
        for player, table in enumerate(tables):
            for action in set(range(shape[player])) - {profile[player]}:
                there = (*profile[:player], action, *profile[player + 1 :])
                if (gain := table[there] - table[profile]) >= 0:
                    gains[int(np.ravel_multi_index(there, shape))] = gain
        for there, gain in gains.items():
            chance = gain / sum(gains.values()) if gain else rate
            system[here, there] -= chance
            system[here, here] += chance
    rough = [fmpq((x * 2**1200).floor(), 2**1200) for x in system.solve(ends).entries()]
    return np.array(rough, object).reshape(graph.size, -1)


@pooled
def _several_sinks(rng):
    while True:
        game, tables = _game(rng, [(2, 2), (3, 3), (3, 4), (2, 2, 2)][rng.integers(4)])
        if len((graph := better_responses(game)).sinks) > 1:
            return game, graph, _absorbed(tables, graph)


def sinks(rng):
    game, graph, chances = _several_sinks(rng)
    prior, shaken = weights(rng, graph.size), shaker(rng)

    def witness(matrix, given):
        return shaken(np.linalg.lstsq(np.eye(given.size) - matrix.toarray(), given, rcond=None)[0])

    found = sink_limit.limit(game, graph, prior, witness if rng.random() < 0.9 else None)
    truth = sum(abs(normalized(prior) @ chances - rationals(found.probabilities)))
    bound = found.certificate(found.probabilities).bound
    return worst([(bound, max(truth - fmpq(1, 2**1100), fmpq()))])


def logit_responses(rng):
    game, tables = _game(rng, shape := _small_shape(rng)[:2])
    size = max(table.spread for table in game._tables) or 1.0
    rationality = min(10.0 ** float(rng.uniform(-3, 17 if rng.random() < 0.3 else 2)) / size, 1e300)
    profile = [weights(rng, count) for count in shape]
    if rng.random() < 0.7:  # One player responds as well as floats can.
        profile[0] = logit_response.responses(game, profile, rationality)[0].mix
    exact, pairs = list(map(normalized, profile)), []
    for player, found in enumerate(logit_response.responses(game, profile, rationality)):
        values = _values(tables[player], exact, player) * rational(rationality)
        odds = [ball(max(value - max(values), fmpq(-2000))).exp() for value in values]
        for bound, weight, own in zip(found.distances, exact[player], odds, strict=True):
            pairs.append((float(bound), below(abs(own / sum(odds) - weight))))
    return worst(pairs)


def _entropy(mix, classes):
    merged = [sum(mix[classes == own]) for own in set(classes.tolist())]
    return sum((-ball(p) * ball(p).log() for p in merged if p), ball(0))


@pooled
def _league(rng):
    """The mean of some exact equilibria is the only one, or has no more entropy than the best."""
    size = int(rng.integers(2, 7))
    edges = np.triu(numbers(rng, (size, size), 10), 1)
    edges = (edges - edges.T) / max(2 * np.abs(edges).max(), 1)
    players = np.r_[:size, rng.integers(size, size=rng.integers(2))]
    given = arguments(ranking.judge, lambda: games.rank(0.5 + edges[np.ix_(players, players)]))
    margins = rationals(given[0])
    unbeaten = [(row, 0) for row in margins]
    corners = [on_simplex(own, unbeaten)[1] for own in rationals(np.eye(len(margins)))]
    classes = np.unique(given[0] + 0.0, axis=0, return_inverse=True)[1].ravel()
    return given, margins, classes, _entropy(np.sum(corners, axis=0) / len(corners), classes)


def ratings(rng):
    (rough, mix, prices, _), margins, classes, most = _league(rng)
    mix = shaker(rng)(mix) if rng.random() < 0.7 else weights(rng, mix.size)
    found, exact = ranking.judge(rough, mix, shaker(rng)(prices), None), normalized(mix)
    gap = below(most - _entropy(exact, classes))
    return worst([(found.edge, max(margins @ exact)), (found.entropy_gap, gap)])


def oracle_gaps(rng):
    table = payoffs(rng, rng.integers(1, 4, 2))
    exact, mixes = rationals(table), [weights(rng, size) for size in table.shape]
    rows, columns = map(normalized, mixes)
    earned, conceded = exact @ columns, rows @ exact
    game = OracleGame(
        lambda i, j: table[i, j], [lambda _: earned.argmax(), lambda _: conceded.argmin()]
    )
    for player, size in enumerate(table.shape):
        for action in range(size):
            game.meet(player, action, "the trial")
    found, upper, lower = game.gap(*mixes, np.inf), max(earned), min(conceded)
    pairs = [(found.certificate.bound, upper - lower), (found.upper, upper), (-found.lower, -lower)]
    return worst(pairs)


def sampled_regrets(rng):
    shape, confidence = (2, int(rng.integers(1, 4))), float(rng.choice([0.5, 0.9, 0.99]))
    chances = rng.choice([0, 0.01, 0.5, rng.random(), 0.99, 1], (*shape, 2))
    low, spread = rng.choice([0, -1, 2.0**40]), 2.0 ** rng.integers(-10, 200)

    def play(actions, rng):
        return low + spread * (rng.random(actions.shape) < chances[tuple(actions.T)])

    profile = [weights(rng, size) for size in shape]
    checker = SampledChecker(SampledGame(play, shape, low, low + spread), confidence, rng)
    found, _ = checker.check(np.concatenate(profile), 0.0, int(rng.choice([2, 30, 400])))
    truth = sum(_regrets(np.moveaxis(rationals(chances), -1, 0), profile))
    return Case(found.bound, fraction(truth * rational(low + spread - low)), confidence)


TRIALS = [
    temptations,
    best_lotteries,
    sinks,
    logit_responses,
    ratings,
    oracle_gaps,
    sampled_regrets,
]
