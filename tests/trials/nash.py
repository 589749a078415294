"""Regret in tables, lists of equilibria, and the allowance for printed rounding."""

import math
import tempfile
from itertools import combinations
from pathlib import Path

import numpy as np
from flint import fmpq, fmpq_mat

from regretless import games
from regretless.games._checkers.regret import certificate, float_regrets
from regretless.games._nash.checker.lists import Batch, Ledger

from . import Case, verdict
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

_SMALL = [(1, 1), (1, 3), (2, 2), (2, 2), (2, 3), (3, 2), (3, 3), (4,), (2, 2, 2), (2, 1, 2, 2)]
_WIDE = [(2, 17), (17, 2), (9, 1, 2), (9, 9), (3, 4, 6)]
"""Long enough for sparse supports to be picked out. The last two are too large to go exactly."""
_PAIRS = [(1, 2), (2, 2), (2, 2), (2, 3), (3, 2), (3, 3)]


def _pick(rng, options):
    return options[rng.integers(len(options))]


def _shape(rng):
    return _pick(rng, _WIDE if rng.random() < 0.08 else _SMALL)


def _values(table, mixes, player):
    values = np.moveaxis(table, player, 0)
    for mix in reversed([*mixes[:player], *mixes[player + 1 :]]):
        values = values.dot(mix)
    return values


def _gains(tables, mixes):
    """Per player, what each action would gain."""
    values = [_values(table, mixes, player) for player, table in enumerate(tables)]
    return [own - own.dot(mix) for own, mix in zip(values, mixes, strict=True)]


def _regrets(tables, profile):
    return [max(own) for own in _gains(tables, list(map(normalized, profile)))]


def _levelled(table, mixes, player):
    """Shift each action's payoffs so that the player is indifferent, but for rounding."""
    values = _values(table, mixes, player)
    return np.moveaxis(np.moveaxis(table, player, -1) - (values - values[0]), -1, player)


def _game(rng, shape, equilibrium=None):
    """Return a game and its exact payoffs. It may be built so that a profile is nearly right."""
    opposed = len(shape) == 2 and rng.random() < 0.3
    tables = [payoffs(rng, shape) for _ in range(1 if opposed else len(shape))]
    for player in range(0 if equilibrium is None else len(shape)):
        own = player % len(tables)
        tables[own] = _levelled(tables[own], equilibrium, player)
    tables = [beyond_floats(rng, own) if rng.random() < 0.2 else own for own in tables]
    exact = list(map(rationals, tables))
    exact += [-exact[0]] * opposed
    if rng.random() < 0.01:
        return _through_a_file(rng, exact, tables if not opposed else None), exact
    return games.StrategicGame.zero_sum(*tables) if opposed else games.StrategicGame(tables), exact


def _through_a_file(rng, exact, given):
    def text(player, cell):
        item = None if given is None else given[player][cell]
        return item if isinstance(item, str) else str(exact[player][cell])

    shape, players = exact[0].shape, range(len(exact))
    cells = [cell[::-1] for cell in np.ndindex(shape[::-1])]
    if len(shape) > 1 and min(shape) > 1 and rng.random() < 0.5:
        rows = [[*(f"P{i} action" for i in players), *(f"P{i} payoff" for i in players)]]
        rows += [[*(f"a{a}" for a in cell), *(text(i, cell) for i in players)] for cell in cells]
        name, content = "game.csv", "\n".join(map(",".join, rows))
    else:
        names, sizes = " ".join(f'"P{i}"' for i in players), " ".join(map(str, shape))
        body = " ".join(text(i, cell) for cell in cells for i in players)
        name, content = "game.nfg", f'NFG 1 R "" {{ {names} }} {{ {sizes} }}\n{body}\n'
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, name)).write_text(content)
        return games.read(path)


def _game_and_profile(rng):
    shape = _shape(rng)
    profile = [strategy(rng, size) for size in shape]
    planted = [floats(own) / floats(own).sum() for own in profile] if rng.random() < 0.5 else None
    return *_game(rng, shape, planted), profile


def regret_in_floats(rng):
    game, tables, profile = _game_and_profile(rng)
    found, truths = float_regrets(game, list(map(floats, profile))), _regrets(tables, profile)
    return worst([(certificate(found).bound, sum(truths)), *bracketed(found, truths)])


def regret_as_checked(rng):
    """The public check, which is mostly exact at these sizes. A pass must meet the tolerance."""
    game, tables, profile = _game_and_profile(rng)
    truth = sum(_regrets(tables, profile))
    audit = games.check(game, profile, tol=(tol := tolerance_near(rng, truth)))
    return worst([(audit.certificate.bound, truth), (tol if audit.passed else math.inf, truth)])


def pure_equilibria(rng):
    """The truth is the number of cells that are wrongly listed or wrongly left out."""
    game, tables = _game(rng, _pick(rng, _SMALL))
    best = [table == table.max(axis=player, keepdims=True) for player, table in enumerate(tables)]
    result = games.pure_nash(game)
    listed = np.zeros(game.shape, bool)
    listed[tuple(result.solution.profiles.T)] = True
    return Case(result.certificate.bound, int((listed != np.all(best, axis=0)).sum()))


def _vertices(table):
    """Return the corners of the mixes over rows, cut by the opponent's best replies in `table`."""
    rows, columns, found = *table.shape, {}
    for size in range(1, min(rows, columns) + 1):
        for used in combinations(range(rows), size):
            for replies in combinations(range(columns), size):
                equations = [[table[a, b] - table[a, replies[0]] for a in used] for b in replies]
                matrix = fmpq_mat([[1] * size, *equations[1:]])
                if not matrix.det():
                    continue
                mix = np.full(rows, fmpq(), object)
                mix[list(used)] = matrix.solve(fmpq_mat(size, 1, [1] + [0] * (size - 1))).entries()
                values = mix.dot(table)
                if min(mix) >= 0 and values[replies[0]] == max(values):
                    found[tuple(mix)] = values == max(values)
    return found


def _extreme_equilibria(tables):
    def plays_only(mix, best):
        return all(good or not weight for weight, good in zip(mix, best, strict=True))

    xs, ys = _vertices(tables[1]), _vertices(tables[0].T)
    return [(x, y) for x in xs for y in ys if plays_only(x, ys[y]) and plays_only(y, xs[x])]


def _as_fractions(profile):
    return tuple(tuple(map(fraction, mix)) for mix in profile)


def listed_equilibrium(rng):
    """The checker of `all_nash`, shown corners that match, that do not, and that are nudged."""
    game, tables = _game(rng, _pick(rng, _PAIRS))
    if rng.random() < 0.7:
        profile = _pick(rng, _extreme_equilibria(tables))
    else:
        profile = [_pick(rng, list(_vertices(table))) for table in (tables[1], tables[0].T)]
    profile = [np.array(mix, object) for mix in profile]
    if rng.random() < 0.4:
        mix = _pick(rng, profile)
        mix[rng.integers(mix.size)] += fmpq(1, 10 ** int(rng.integers(1, 400)))
        mix /= sum(mix)
    pair = []
    for mix in profile:
        common = math.lcm(*(int(weight.q) for weight in mix))
        pair.append(tuple((a, int(weight * common)) for a, weight in enumerate(mix) if weight))
    kept = Ledger(game).judge(Batch([tuple(pair)], "complete")).passed
    return verdict(kept, not any(max(own) for own in _gains(tables, profile)))


def all_equilibria(rng):
    """The truth is the number of profiles that are wrongly listed, repeated or left out."""
    game, tables = _game(rng, (4, 4) if rng.random() < 0.03 else _pick(rng, _PAIRS))
    result = games.all_nash(game)
    listed = [one.exact.strategies for one in result.solution]
    wrong = set(listed) ^ set(map(_as_fractions, _extreme_equilibria(tables)))
    return Case(result.certificate.bound, len(wrong) + len(listed) - len(set(listed)))


def complete_list(rng):
    """A list of all extreme equilibria must not pass once one is taken out."""
    game, tables = _game(rng, _pick(rng, _PAIRS[1:]))
    listed = list(map(_as_fractions, _extreme_equilibria(tables)))
    if not (whole := rng.random() < 0.2):
        del listed[rng.integers(len(listed))]
    return verdict(games.check(game, listed, question="all_nash").passed, whole)


def rounded_answer(rng):
    shape = _pick(rng, [(2, 2), (2, 2), (2, 2), (2, 3), (2, 2, 2)])
    mixes = [weights(rng, size) if rng.random() < 0.5 else _inside(rng, size) for size in shape]
    game, tables = _game(rng, shape, mixes)
    answer = printed(rng, mixes, decimals := int(rng.integers(2, 7)))
    limits = [(table.max() - table.min()) * rational(1.00001e-9) for table in tables]

    def excesses(profile):
        gains = zip(_gains(tables, profile), limits, strict=True)
        return np.concatenate([own - limit for own, limit in gains])

    passed = games.check(game, answer, decimals=decimals).passed
    right = not passed or max(excesses(list(map(normalized, answer)))) <= 0
    return verdict(passed, right or could_be_rounded(excesses, answer, decimals))


def _inside(rng, size):
    return rng.dirichlet(np.ones(size))


def result_of_nash(rng):
    """From the payoffs to the `Result`, whose status must be as true as its bound."""
    game, tables = _game(rng, _shape(rng))
    exact = len(tables) == 2 and rng.random() < 0.2
    result = games.nash(game, exact=exact, time_limit=0.2)
    truths = _regrets(tables, (result.solution.exact or result.solution).strategies)
    pairs = [(result.certificate.bound, sum(truths))]
    for table, truth in zip(tables, truths, strict=True):
        limit = fraction(table.max() - table.min()) * 1.00001e-9
        pairs.append((limit if result.status == "solved" else math.inf, truth))
    return worst(pairs)


TRIALS = [
    regret_in_floats,
    regret_as_checked,
    pure_equilibria,
    listed_equilibrium,
    all_equilibria,
    complete_list,
    rounded_answer,
    result_of_nash,
]
