"""No default tolerance depends on the units of the payoffs, or on actions that nobody would take.

The truth is a regret worked out here in fractions, or the answer to the game without the penalty.
"""

import itertools
from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest
from random_trees import random_tree, tree_from

from regretless import games
from regretless._numerics.exact import from_fractions
from regretless._numerics.scales import ordinary
from regretless.games import StrategicGame
from regretless.games._trees.draft import NONE

# A scale for all payoffs, and the size of a penalty on added actions before that scaling.
CHANGES = [(1e-12, 0), (1e12, 0), (1, 1e6), (1e-9, 1e9), (1e6, 1e18)]
changes = pytest.mark.parametrize(("scale", "penalty"), CHANGES)
DILEMMA = np.array([[[-1, -3], [0, -2]], [[-1, 0], [-3, -2]]], float)


def random_tables(seed, shape, zero_sum=False):
    rng = np.random.default_rng(seed)
    tables = rng.integers(10, size=(len(shape), *shape)) + rng.random((len(shape), *shape))
    return np.array([tables[0], -tables[0]]) if zero_sum else tables


def changed(tables, scale, penalty, added=2):
    """Give each player dominated actions, with penalties that differ from cell to cell."""
    rng = np.random.default_rng(1)
    if not penalty:
        return tables * scale
    wider = np.pad(tables, [(0, 0), *[(0, added)] * len(tables)], mode="edge")
    for player, own in enumerate(wider):
        last = np.moveaxis(own, player, 0)[-added:]
        last[:] = -penalty * (1 + rng.random(last.shape))
    return wider * scale


def table(tables, scale=1, penalty=0):
    found = changed(tables, scale, penalty)
    if np.array_equal(tables[0], -tables[1]):
        found[0][:, tables.shape[2] :] = -found[1][:, tables.shape[2] :]
        found[0][tables.shape[1] :, tables.shape[2] :] = 0
        return StrategicGame.zero_sum(found[0])
    return StrategicGame(list(found))


def padded(game, mixes):
    return [np.pad(mix, (0, size - len(mix))) for mix, size in zip(mixes, game.shape, strict=True)]


def true_regret(game, mixes):
    exact, total = np.vectorize(Fraction, otypes=[object]), 0
    mixes = [exact(mix) / exact(mix).sum() for mix in mixes]
    for player, payoffs in enumerate(game.payoffs):
        values = np.moveaxis(exact(payoffs), player, 0)
        for mix in reversed(mixes[:player] + mixes[player + 1 :]):
            values = values.dot(mix)
        total += values.max() - values.dot(mixes[player])
    return total


@pytest.mark.parametrize(
    ("values", "width"),
    [
        ([0, 1, 2, 3], 3),
        ([0, 1, 2, 3, -1e9], 3),
        ([0, 1, 2, 3, -1e9, 1e12], 3),
        ([0, 1, *np.linspace(-2e6, -1e6, 500)], 1),
        ([5e8, 5e8 + 1, 5e8 + 2, *np.linspace(-2e9, -1e9, 500)], 2),
        ([0.3, 0.1 + 0.2, 1], 0.7),
        ([7, 7], 0),
    ],
)
def test_the_ordinary_range_leaves_out_extremes_only(values, width):
    assert ordinary(np.array(values, float))[1] == pytest.approx(width)


def test_a_ladder_of_penalties_with_no_jump_does_not_hide_the_ordinary_range():
    assert ordinary(np.append([0.0, 1, 2, 3], -(10.0 ** np.arange(1, 12))))[1] < 1e4


@changes
@pytest.mark.parametrize(
    ("shape", "zero_sum"), [((3, 3), False), ((9, 9), False), ((9, 9), True), ((2, 3, 2), False)]
)
def test_nash(shape, zero_sum, scale, penalty):
    for seed in range(3):
        game = table(random_tables(seed, shape, zero_sum), scale, penalty)
        result = games.nash(game)
        assert result.status == "solved"
        regret = true_regret(game, result.solution.strategies)
        assert regret <= result.certificate.bound <= 1e-7 * scale
        assert games.check(game, result).passed
        even = padded(game, [np.full(size, 1 / size) for size in shape])
        audit = games.check(game, even)
        assert not audit.passed
        assert audit.certificate.bound == pytest.approx(float(true_regret(game, even)), 1e-6, 0)


@changes
@pytest.mark.parametrize("question", ["nash", "correlated", "coarse_correlated", "stackelberg"])
def test_cooperation_in_a_dilemma_never_passes(question, scale, penalty):
    game = table(DILEMMA, scale, penalty)
    for action, passes in ("1", False), ("2", True):
        answer = {action: 1} if question == "stackelberg" else [action, action]
        assert games.check(game, answer, question=question).passed == passes


@pytest.mark.parametrize("shape", [(2, 2), (10, 10), (2, 2, 2), (3, 3, 3)])
@pytest.mark.parametrize("penalty", [1e6, 1e9, 1e15])
def test_penalties_in_single_cells(shape, penalty):
    for seed in range(4):
        tables, rng = random_tables(seed, shape), np.random.default_rng(seed)
        for own in tables:
            own.flat[rng.integers(own.size, size=shape[0] // 2)] = -penalty
        result = games.nash(game := StrategicGame(list(tables)))
        assert result.status == "solved"
        assert true_regret(game, result.solution.strategies) <= result.certificate.bound <= 1e-6


def test_a_penalty_that_no_choice_avoids_excuses_nothing():
    tables = DILEMMA.copy()
    tables[0][:, 0] -= 1e12
    tables[1][0] -= 1e12
    assert not games.check(StrategicGame(list(tables)), ["1", "1"]).passed


@pytest.mark.parametrize("prize", [1e7, 1e10, 1e15])
def test_a_gamble_that_nobody_takes_excuses_nothing(prize):
    """The third action wins the prize against one move, and loses three times that otherwise."""
    tables = changed(DILEMMA, 1, 1, added=1)
    tables[0][2] = tables[1][:, 2] = prize, -3 * prize, -3 * prize
    game, even = StrategicGame(list(tables)), [0.5, 0.5, 0]
    assert true_regret(game, [even, even]) == 1
    assert not games.check(game, [even, even]).passed
    lottery = np.outer(even, even)
    assert not games.check(game, lottery, question="coarse_correlated", objective="any").passed
    tree = games.bayesian_game(dict(zip("AB", tables[:, None, None], strict=True)), prior=[[1]])
    assert not games.check(tree, [[even], [even]]).passed
    assert games.check(tree, [[[0, 1, 0]]] * 2).passed


@pytest.mark.parametrize("loss", [1e7, 1e12])
def test_a_penalty_that_no_choice_avoids_changes_no_play(loss):
    tables = DILEMMA.copy()
    tables[0][:, 1] -= loss
    game = StrategicGame(list(tables))
    assert games.correlated(game).solution.distribution[1, 1] == pytest.approx(1)
    for mix in games.quantal(game, rationality=1, time_limit=5).solution.strategies:
        assert mix == pytest.approx(np.array([1, np.e]) / (1 + np.e))


@changes
@pytest.mark.parametrize("zero_sum", [False, True])
def test_bayesian_games(zero_sum, scale, penalty):
    kinds = [table(random_tables(seed, (3, 3), zero_sum), scale, penalty) for seed in range(2)]
    payoffs = np.stack([game.payoffs for game in kinds], axis=1)[:, :, None]
    game = games.bayesian_game(dict(zip("AB", payoffs, strict=True)), prior=[[0.25], [0.75]])
    result = games.nash(game)
    assert result.status == "solved"
    rows, (column,) = (np.array(list(own)) for own in result.solution.strategies)
    for mix, values in zip(rows, payoffs[0, :, 0] @ column, strict=True):
        assert values.max() - mix @ values <= 1e-4 * scale
    values = np.einsum("t,ta,tab->b", [0.25, 0.75], rows, payoffs[1, :, 0])
    assert values.max() - column @ values <= 1e-4 * scale
    even = padded(kinds[0], [np.full(3, 1 / 3)] * 2)[0]
    assert not games.check(game, [[even, even], [even]]).passed


def test_a_trace_of_the_penalty_is_a_real_loss():
    game = table(DILEMMA, 1, 1e10)
    assert not games.check(game, [[0, 1 - 1e-11, 1e-11, 0], "2"]).passed


def test_huge_payoffs_that_are_in_play_set_the_scale():
    game = StrategicGame.zero_sum(np.pad([[3e9, -1e9], [-2e9, 1e9]], (0, 1)) + np.eye(3) / 7)
    assert games.nash(game).status == "solved"


@pytest.mark.parametrize("penalty", [0, 1e6, 1e12])
def test_a_rounded_equilibrium_still_passes(penalty):
    tables = random_tables(0, (5, 5), zero_sum=True)
    game = table(tables, 1, penalty)
    mixes = padded(game, [mix.round(4) for mix in games.nash(table(tables)).solution.strategies])
    assert games.check(game, mixes, decimals=4).passed
    assert not games.check(game, mixes).passed


@changes
@pytest.mark.parametrize("objective", ["welfare", "worst_off"])
@pytest.mark.parametrize("question", [games.correlated, games.coarse_correlated])
def test_correlated(question, objective, scale, penalty):
    chicken = np.array([[[6, 2], [7, 0]], [[6, 7], [2, 0]]], float)
    game, best = table(chicken, scale, penalty), 10.5 if objective == "welfare" else 5.25
    result = question(game, objective=objective)
    assert result.status == "solved"
    assert result.solution.value / scale == pytest.approx(best, abs=1e-3)
    assert games.check(game, result).passed
    poorer = {("1", "2"): 1}
    assert games.check(game, poorer, question=question.__name__).passed
    assert not games.check(game, poorer, question=question.__name__, objective=objective).passed


@changes
def test_a_large_lottery_and_one_that_is_learned(scale, penalty):
    tables = random_tables(0, (16, 16))
    game = table(tables, scale, penalty)
    result, plain = games.correlated(game), games.correlated(table(tables))
    assert result.status == "solved"
    assert result.solution.value / scale == pytest.approx(plain.solution.value, abs=1e-6)
    game = table(DILEMMA, scale, penalty)
    learned = games.correlated(game, method="regret_matching", time_limit=5)
    assert learned.status == "solved"
    assert learned.certificate.bound <= 0.01 * scale


@changes
@pytest.mark.parametrize(("shape", "zero_sum"), [((3, 3), False), ((9, 9), False), ((9, 9), True)])
def test_stackelberg(shape, zero_sum, scale, penalty):
    tables = random_tables(2, shape, zero_sum)
    game, plain = table(tables, scale, penalty), games.stackelberg(table(tables)).solution
    result = games.stackelberg(game)
    assert result.status == "solved"
    assert result.solution.payoffs[0] / scale == pytest.approx(plain.payoffs[0], abs=1e-7)
    assert games.check(game, result).passed
    even = padded(game, [np.full(size, 1 / size) for size in shape])[0]
    assert not games.check(game, even, question="stackelberg").passed


@changes
def test_a_security_game(scale, penalty):
    columns = {
        "defender_covered": [0, 0, 0],
        "defender_uncovered": [-4, -1, -penalty],
        "attacker_covered": [0, 0, -2],
        "attacker_uncovered": [3, 1, -1],
    }
    game = games.SecurityGame(resources=1, **{k: np.multiply(v, scale) for k, v in columns.items()})
    result = games.stackelberg(game)
    # By hand: 3 (1 - c) = c at c = 3/4, and the tie sends the attacker to the second target.
    assert result.status == "solved"
    assert result.solution.payoffs[0] / scale == pytest.approx(-0.75)
    assert not games.check(game, [0.5, 0.5, 0], question="stackelberg").passed


@pytest.mark.parametrize("margin", [0, 0.25])
@pytest.mark.parametrize("penalty", [1e4, 1e7, 1e10, 1e15])
def test_a_huge_penalty_for_being_caught(penalty, margin):
    for seed in range(8):
        columns = np.random.default_rng(seed).integers(1, 10, (4, 5)) * np.c_[[1.0, -1, -1, 1]]
        columns[2, : 1 + seed % 2] = -penalty
        names = "defender_covered", "defender_uncovered", "attacker_covered", "attacker_uncovered"
        game = games.SecurityGame(resources=1, **dict(zip(names, columns, strict=True)))
        expanded = StrategicGame([np.where(np.eye(5), *side) for side in np.split(columns, 2)])
        exact = games.stackelberg(expanded, margin=margin, method="exact_multiple_lps")
        result = games.stackelberg(game, margin=margin)
        assert result.status == "solved"
        assert result.solution.payoffs[0] == pytest.approx(exact.solution.payoffs[0], abs=1e-9)
        assert result.solution.upper_bound >= exact.solution.payoffs[0] - 1e-15
        assert not games.check(game, [0.2] * 5, question="stackelberg", margin=margin).passed


@changes
def test_quantal(scale, penalty):
    game = table(DILEMMA, scale, penalty)
    result = games.quantal(game, rationality=1 / scale)
    assert result.status == "solved"
    # By hand: confessing pays 1 more whatever the other does.
    assert result.solution.strategies[0][:2] == pytest.approx(np.array([1, np.e]) / (1 + np.e))
    fitted = games.quantal(game, observed=padded(game, [[10, 30]] * 2))
    assert fitted.status == "solved"
    assert fitted.solution.rationality * scale == pytest.approx(np.log(3))
    wrong = padded(game, [[0.27, 0.73]] * 2)
    assert not games.check(game, wrong, question="quantal", rationality=1 / scale).passed


@changes
def test_sinks(scale, penalty):
    game = table(np.array([np.eye(2)] * 2), scale, penalty)
    prior = np.zeros(game.shape)
    prior[0, 1] = 1
    result = games.sink(game, prior=prior)
    assert result.status == "solved"
    assert result.solution.probabilities == pytest.approx([0.5, 0.5])


@changes
def test_oracles(scale, penalty):
    tables = random_tables(0, (6, 6), zero_sum=True)
    matrix = table(tables, scale, penalty).payoffs[0]

    def best(payoffs):
        return lambda mix: int((payoffs[:, list(mix)] @ list(mix.values())).argmax())

    start = len(matrix) - 1, 0
    result = games.oracle_nash(
        lambda r, c: matrix[r, c], best(matrix), best(-matrix.T), start=start
    )
    assert result.status == "solved"
    value = games.nash(table(tables)).solution.payoffs[0]
    assert result.solution.payoffs[0] / scale == pytest.approx(value, abs=1e-8)


@changes
def test_sampled_play_is_never_called_solved_with_a_real_regret(scale, penalty):
    game = table(DILEMMA, scale, penalty)
    payoffs = np.stack(game.payoffs, axis=-1)
    result = games.sampled_nash(
        lambda actions, rng: payoffs[tuple(actions.T)],
        game.shape,
        payoff_range=(payoffs.min(), payoffs.max()),
        max_steps=200,
        max_samples=8000,
    )
    assert result.status == ("limit" if penalty else "solved")
    assert true_regret(game, result.solution.strategies) <= result.certificate.bound


@changes
def test_offers(scale, penalty):
    leader = np.array([[[0.2, 0.2], [1, 1], [0, 0]], [[0, 0], [0, 0], [-penalty, -penalty]]])
    follower = np.array([[[0.8, 0.2], [0.2, 0.2], [-penalty, -penalty]]] * 2)
    game = games.IncentiveGame(
        leader * scale, follower * scale, leader_weights=[0.5, 0.5], cap=scale
    )
    result = games.optimal_offer(game, [0.25, 0.75])
    # By hand: 0.2 in the second objective makes up the follower's 0.15, and costs the leader 0.1.
    assert result.status == "solved"
    assert result.solution.payoff / scale == pytest.approx(0.9)
    for payment, passes in (0.2, True), (0.1, False), (0.3, False):
        offer = replace(result.solution, payment=(0.0, payment * scale))
        assert games.check(game, offer, weights=[0.25, 0.75]).passed == passes


def with_forfeits(game, scale, penalty):
    """Give every information set one more move, which ends the game at its player's great cost."""
    tree, rng = game._tree, np.random.default_rng(0)
    draft, nodes, rows = tree.draft, [], []
    payoffs = np.column_stack([own.sign * own.numbers.fractions() for own in tree.payoffs])
    cursor = itertools.count()

    def leaf(row):
        nodes.append((NONE, len(rows)))
        rows.append([Fraction(payoff) * Fraction(scale) for payoff in row])

    def copy_subtree():
        node = next(cursor)
        if (here := draft.infoset[node]) == NONE:
            leaf(payoffs[tree.outcome[node]])
            return
        nodes.append((here, NONE))
        for _ in draft.actions[here]:
            copy_subtree()
        if penalty and (owner := draft.owners[here]) >= 0:
            loss = int(penalty * (1 + rng.random()))
            leaf([-loss if player == owner else loss for player in range(len(draft.players))])

    copy_subtree()
    sizes = [
        len(own) + bool(penalty and owner >= 0)
        for own, owner in zip(draft.actions, draft.owners, strict=True)
    ]
    return tree_from(len(draft.players), nodes, rows, draft.owners, sizes, draft.chances)


def without_forfeits(mixes, penalty):
    return [[list(mix[: len(mix) - bool(penalty)]) for mix in own] for own in mixes]


@changes
@pytest.mark.parametrize("method", ["auto", "dcfr", "sequence_lp"])
def test_kuhn_poker(method, scale, penalty):
    game = with_forfeits(games.kuhn_poker(), scale, penalty)
    result = games.nash(game, method=method)
    assert result.status == "solved"
    assert result.solution.payoffs[0] / scale == pytest.approx(-1 / 18, abs=1e-4)
    assert result.certificate.bound <= 1e-4 * scale
    assert games.check(game, result).passed
    audit = games.check(game, [[[0.5, 0.5, *[0] * bool(penalty)]] * 6] * 2)
    assert not audit.passed
    assert audit.certificate.bound / scale == pytest.approx(11 / 12)


@changes
@pytest.mark.parametrize("players", [2, 3])
def test_other_trees(players, scale, penalty):
    for seed in range(3):
        plain = random_tree(seed, players)
        game = with_forfeits(plain, scale, penalty)
        result = games.nash(game)
        assert result.status == "solved"
        kept = without_forfeits(result.solution.strategies, penalty)
        assert games.check(with_forfeits(plain, 1, 0), kept, tol=1e-3).passed


def test_leduc_poker_with_a_penalty_of_a_million():
    result = games.nash(with_forfeits(games.leduc_poker(), 1, 1e6))
    assert result.status == "solved"
    assert result.solution.payoffs[0] == pytest.approx(-0.0856, abs=1e-4)  # Lanctot et al. 2019.


def test_rounding_in_the_payoffs_is_no_reason_for_a_limit():
    draft = games.kuhn_poker()._tree.draft
    payoffs = draft.outcomes.fractions()
    payoffs[0], payoffs[1] = [0, 0], [Fraction(0.1 + 0.2 - 0.3), -Fraction(0.1 + 0.2 - 0.3)]
    game = games.ExtensiveGame._from_draft(replace(draft, outcomes=from_fractions(payoffs)))
    assert games.nash(game).status == "solved"
