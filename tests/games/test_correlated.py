import itertools
import json

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError, games
from regretless.games import CostLimit, StrategicGame, check, coarse_correlated, correlated
from regretless.games._correlated.checker import Penalty, Witness, ceiling
from regretless.games._correlated.model import coordination

CHICKEN = StrategicGame([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
DILEMMA = StrategicGame([[[3, 0], [5, 1]], [[3, 5], [0, 1]]])
RARELY = [CostLimit(player, [0, 1], 0.5) for player in DILEMMA.players]
SHAPES = [(3,), (1, 3), (2, 2), (4, 3), (2, 3, 2), (2, 2, 2, 2), (24, 23), (9, 9, 10)]


def payoffs(shape):
    return np.random.default_rng(sum(shape)).integers(0, 50, (len(shape), *shape)).astype(float)


def textbook_optimum(tables, coarse, parts):
    """Maximise the least of `parts` over the constraints, written out from their definition."""
    shape, rows = tables[0].shape, []
    for player, table in enumerate(tables):
        for instead in range(shape[player]):
            gain = np.take(table, [instead], axis=player) - table
            told = np.indices(shape)[player]
            rows += [gain] if coarse else [gain * (told == a) for a in range(shape[player])]
    rows = [[*row.ravel(), 0] for row in rows] + [[*-part.ravel(), 1] for part in parts]
    cells = tables[0].size
    cost, total = [0] * cells + [-1], [[1] * cells + [0]]
    return -linprog(cost, rows, np.zeros(len(rows)), total, [1]).fun


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("ask", [correlated, coarse_correlated])
def test_optimum_is_that_of_the_textbook_program(shape, ask):
    tables = payoffs(shape)
    values = np.random.default_rng(0).random(shape)
    goals = [("welfare", [tables.sum(0)]), ("worst_off", tables), (values, [values])]
    for objective, parts in goals:
        result = ask(StrategicGame(tables), objective=objective)
        best = textbook_optimum(tables, ask is coarse_correlated, parts)
        assert result.status == "solved"
        assert result.solution.value == pytest.approx(best, abs=1e-6)
        assert best - 1e-9 <= result.solution.upper_bound <= best + 1e-6


@pytest.mark.parametrize("shape", SHAPES[:-1])
def test_nash_is_correlated_and_correlated_is_coarse(shape):
    game = StrategicGame(payoffs(shape))
    for found in games.all_nash(game).solution if shape == (4, 3) else [games.nash(game)]:
        assert check(game, found, question="correlated")
    for objective in ("welfare", "worst_off", "any"):
        assert check(game, correlated(game, objective=objective), question="coarse_correlated")


@pytest.mark.parametrize("scale", [1e-9, 1e9])
@pytest.mark.parametrize("objective", ["welfare", "worst_off", [1, 0]])
def test_units_change_nothing(scale, objective):
    for tables in (payoffs((4, 3)), payoffs((24, 23)), np.array(CHICKEN.payoffs)):
        plain, scaled = (
            correlated(StrategicGame(tables * k), objective=objective) for k in (1, scale)
        )
        assert scaled.status == "solved"
        assert scaled.solution.distribution == pytest.approx(plain.solution.distribution, abs=1e-8)


def test_costs_bind_play_and_deviations():
    result = coarse_correlated(DILEMMA, costs=RARELY)
    assert result.solution.distribution == pytest.approx(np.array([[0.2, 0.4], [0.4, 0]]))
    assert check(DILEMMA, result)
    assert not check(DILEMMA, result.solution, question="coarse_correlated")
    for wrong in ([[0, 0], [0, 1]], [[1, 0], [0, 0]]):
        assert not check(DILEMMA, wrong, question="coarse_correlated", costs=RARELY)


@pytest.mark.parametrize("shape", [(4, 3), (24, 23)])
def test_a_forbidden_action_is_as_good_as_removed(shape):
    tables = payoffs(shape)
    result = coarse_correlated(StrategicGame(tables), costs=[CostLimit("Row", {"1": 1}, 0)])
    assert result.status == "solved"
    rest = tables[:, 1:]
    assert result.solution.value == pytest.approx(textbook_optimum(rest, True, [rest.sum(0)]))


def test_limits_that_leave_one_mix():
    pinned = [CostLimit("Row", [1, 0], 0.3), CostLimit("Row", [0, 1], 0.7)]
    result = coarse_correlated(DILEMMA, costs=pinned)
    assert result.status == "solved"
    assert result.solution.marginals[0] == pytest.approx([0.3, 0.7])
    with pytest.raises(InputError, match="No way of playing"):
        coarse_correlated(DILEMMA, costs=[CostLimit("Row", [1, 1], 0.5)])


def test_no_witness_brings_the_ceiling_under_the_optimum():
    rng, problem = np.random.default_rng(0), coordination(DILEMMA, True, "welfare", RARELY)
    goal = problem.objective
    for _ in range(200):
        own = [Penalty(np.zeros(1, int), rng.normal(size=(1, 2)), rng.normal(size=1)) for _ in "ab"]
        assert goal.scale * ceiling(problem, goal, Witness(np.ones(1), own)) >= 5.2


@pytest.mark.parametrize("shape", [(3, 2), (3, 100)])
def test_bound_is_the_gain_of_the_best_rule_of_swaps(shape):
    tables = payoffs(shape)
    tables[1] = 0
    lottery = np.random.default_rng(1).dirichlet(np.ones(tables[0].size)).reshape(shape)
    rules = itertools.product(range(3), repeat=3)
    gain = max((lottery * (tables[0][list(rule)] - tables[0])).sum() for rule in rules)
    audit = check(StrategicGame(tables), lottery, question="correlated")
    assert not audit
    assert audit.certificate.bound == pytest.approx(gain, abs=1e-9)


def test_wrong_answers_fail():
    lights = [[0, 0.5], [0.5, 0]]
    assert check(CHICKEN, lights, question="correlated")
    assert not check(CHICKEN, lights, question="correlated", objective="welfare")
    for wrong in ([[0, 0.4], [0.4, 0]], [[-0.1, 0.6], [0.5, 0]], [[0.6, 0.2], [0.2, 0]]):
        assert not check(CHICKEN, wrong, question="correlated", decimals=2)
    rounded = [[0.44, 0.22], [0.22, 0.11]]
    assert check(CHICKEN, rounded, question="correlated", decimals=2)


@pytest.mark.parametrize("ask", [correlated, coarse_correlated])
def test_learning_claims_no_optimum(ask):
    game = StrategicGame(payoffs((9, 9, 10)))
    result = ask(game, method="regret_matching", tol=1.5)
    assert (result.status, result.solution.objective, result.solution.upper_bound) == (
        "solved",
        "any",
        None,
    )
    assert check(game, result, tol=1.5)
    with pytest.raises(InputError, match="no objective"):
        ask(game, method="regret_matching", objective="welfare")


def test_zero_sum_games_pay_their_value():
    result = correlated(StrategicGame.zero_sum([[2, -1], [-1, 1]]))
    assert result.method == "minimax"
    assert result.solution.payoffs == pytest.approx((0.2, -0.2))


def test_a_limit_is_no_success():
    assert correlated(CHICKEN, time_limit=0).status == "limit"
    assert coarse_correlated(DILEMMA, costs=RARELY, time_limit=0).status == "limit"


@pytest.mark.parametrize("suffix", ["json", "csv"])
@pytest.mark.parametrize(
    "terms", [["correlated"], ["coarse-correlated", "--costs", "examples/chicken_costs.csv"]]
)
def test_saved_answers_verify(cli, tmp_path, suffix, terms):
    game, saved, page = "examples/chicken.csv", tmp_path / f"a.{suffix}", tmp_path / "a.html"
    assert cli("solve", game, "--concept", *terms, "--output", saved, "--report", page)[0] == 0
    assert "Lottery" in page.read_text("utf-8")
    flags = ["--concept", *terms] * (suffix == "csv")
    assert cli("verify", game, saved, *flags)[0] == 0
    assert cli("verify", game, saved, "--concept", "correlated")[0] == (len(terms) > 1)


@pytest.mark.parametrize("text", ["player,weight\nRow,1\n", "Column;Row;Value\nWait;go;7,0\n"])
def test_objectives_from_files(cli, tmp_path, text):
    (path := tmp_path / "goal.csv").write_text(text)
    flags = ["--concept", "correlated", "--objective", path, "--json"]
    solution = json.loads(cli("solve", "examples/chicken.csv", *flags)[1])["solution"]
    assert solution["outcomes"] == [{"actions": ["go", "wait"], "probability": 1.0}]
    assert solution["value"] == pytest.approx(7)


def test_outcomes_and_players_are_looked_up_by_name():
    found = correlated(CHICKEN).solution
    assert found["1", "2"] == pytest.approx(0.25)
    assert found["Row"] == pytest.approx({"1": 0.75, "2": 0.25})
    assert games.quantal(CHICKEN, rationality=0).solution["Row"] == {"1": 0.5, "2": 0.5}


def test_an_audit_out_of_time_is_undecided():
    assert check(CHICKEN, correlated(CHICKEN), time_limit=0).undecided
