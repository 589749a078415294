import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest

from regretless import InputError, games

MONEY = "examples/money_request.csv"
COUNTS = [4, 0, 3, 6, 1, 6, 32, 30, 12, 6]
# By hand: an action's share is 0.8 of its level's weight plus 0.02, and 20 to 17 share 0.88.
WEIGHTS = [(n / 80 * 0.88 - 0.02) / 0.8 for n in (6, 12, 30, 32)]
CHICKEN = "examples/chicken.csv"


def fit(observed=COUNTS, game=MONEY, **terms):
    result = games.levels(game, observed=observed, **{"level_zero": "20", **terms})
    assert result.status == "solved"
    return result.solution


def audit(answer, **terms):
    terms = {"observed": COUNTS, "level_zero": "20", **terms}
    return games.check(MONEY, answer, question="levels", **terms)


def likelihood(weights):
    shares = np.append(np.zeros(6), weights[::-1]) * 0.8 + 0.02
    return COUNTS @ np.log(shares)


def test_the_money_request_game():
    solution = fit()
    assert solution.weights == pytest.approx(WEIGHTS, abs=1e-9)
    assert solution.log_likelihood == pytest.approx(likelihood(np.array(WEIGHTS)))
    nash = np.array([0, 0, 0, 0, 0.25, 0.25, 0.2, 0.15, 0.1, 0.05])  # All of 15 to 20 earn 20.
    others = {name: own.log_likelihood for name, own in solution.comparison.items()}
    assert others["nash"] == pytest.approx(COUNTS @ np.log(0.8 * nash + 0.02))
    assert others["uniform"] == pytest.approx(-100 * math.log(10))
    assert others["saturated"] == pytest.approx(sum(n * math.log(n / 100) for n in COUNTS if n))
    assert others["cognitive_hierarchy"] == pytest.approx(-186.210, abs=1e-3)
    assert solution.comparison["cognitive_hierarchy"].estimate == pytest.approx(2.57, abs=5e-3)
    assert others["uniform"] < others["logit"] < others["saturated"]
    reply = solution.best_reply["Column"]
    assert (reply.action, reply.payoff) == ("17", pytest.approx(17 + 20 * 0.3))
    assert reply.observed_payoff == pytest.approx(20.328)


@pytest.mark.parametrize("seed", range(8))
def test_no_weights_on_a_grid_beat_the_fit_or_the_bound(seed):
    rng, shape = np.random.default_rng(seed), (4, 3, 3)[: 2 + seed % 2]
    tables = rng.integers(0, 4, (len(shape), *shape))
    counts = [rng.integers(0, 30, size) for size in shape]
    ladder = [[np.ones(size, int) for size in shape]]
    for _ in range(2):
        ladder.append([])
        for i, table in enumerate(tables):
            values = np.moveaxis(table, i, 0)
            for other in reversed(ladder[-2][:i] + ladder[-2][i + 1 :]):
                values = values @ other
            ladder[-1].append((values == values.max()).astype(int))
    types = np.array([np.hstack([0.9 * m / m.sum() + 0.1 / m.size for m in own]) for own in ladder])
    grid = np.array([(a, b, 100 - a - b) for a in range(101) for b in range(101 - a)]) / 100
    fits, game = np.log(grid @ types) @ np.hstack(counts), games.StrategicGame(tables)
    solution = fit(counts, game, depth=2, noise=0.1, level_zero=None)
    assert solution.log_likelihood >= fits.max() - 1e-9
    assert solution.log_likelihood == pytest.approx(
        np.log(solution.weights @ types) @ np.hstack(counts)
    )
    at = rng.integers(len(grid))
    found = games.check(game, grid[at], question="levels", observed=counts, noise=0.1)
    assert found.certificate.bound >= fits.max() - fits[at]


def test_ties_are_exact():
    tied = [["0.1", "0.2"], ["0.3", "0"]]
    apart = [["0.1", "0.2"], ["0.3", "0.000000000000000000000001"]]
    for table, best in (tied, ("1", "2")), (apart, ("2",)):
        game = games.StrategicGame([table, [[0, 0], [0, 0]]])
        assert fit([[1, 1], None], game, level_zero=None).choices[1][0] == best


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e9, 0), (1, 2.0**40)])
def test_units_do_not_matter(scale, shift):
    game = games.read(MONEY)
    moved = games.StrategicGame([own * scale + shift for own in game.payoffs], actions=game.actions)
    assert fit(game=moved).weights == pytest.approx(WEIGHTS)


def test_levels_that_cannot_be_told_apart_are_reported():
    solution = fit(depth=11)  # After 11 the best reply is 20 again.
    assert solution.merged == ((0, 10), (1, 11))
    assert solution.weights[10:].tolist() == [0, 0]
    assert solution.identified
    assert not fit([6, 4], CHICKEN, level_zero=None).identified


def test_a_subject_keeps_one_level():
    """Ann always asks 19 and Bo 18. Cy asks both, which no level does without noise."""
    rows = [("Ann", 19)] * 3 + [("Bo", 18)]
    frame = pd.DataFrame(rows, columns=["subject", "action"])
    solution = fit(frame, noise=0)
    assert solution.weights == pytest.approx([0, 0.5, 0.5, 0])
    assert solution.log_likelihood == pytest.approx(2 * math.log(0.5))
    assert fit(frame[["action"]], noise=0).weights == pytest.approx([0, 0.75, 0.25, 0])
    with pytest.raises(InputError, match="noise"):
        fit(pd.DataFrame([("Cy", 19), ("Cy", 18)], columns=["subject", "action"]), noise=0)
    long = pd.DataFrame({"subject": ["Ann", "Bo"], "action": [19, 18], "count": 10**5})
    assert fit(long).log_likelihood == pytest.approx(2 * math.log(0.5) + 2e5 * math.log(0.82))


def test_each_group_is_fitted_and_checked(cli, tmp_path):
    (plays := tmp_path / "plays.csv").write_text("model,choice,n\na,19,9\na,20,3\nb,17,5\n")
    solution = fit(plays, noise=0)
    assert solution.groups["a"].weights == pytest.approx([0.25, 0.75, 0, 0])
    assert solution.groups["b"].weights == pytest.approx([0, 0, 0, 1])
    assert solution.weights == pytest.approx(np.array([3, 9, 0, 5]) / 17)
    flags = ["--observed", plays, "--level-zero", 20]
    for name in ("fit.csv", "fit.json"):
        saved = tmp_path / name
        assert cli("solve", MONEY, "--concept", "levels", *flags, "--output", saved)[0] == 0
        assert cli("verify", MONEY, saved, *flags)[0] == 0
    data = json.loads(saved.read_text())
    data["solution"]["groups"]["b"]["weights"] = [1, 0, 0, 0]
    saved.write_text(json.dumps(data))
    code, out, _ = cli("verify", MONEY, saved, "--observed", plays)
    assert code == 1
    assert 'Group "b"' in out


def test_wrong_answers_fail():
    even = audit([0.25] * 4)
    loss = likelihood(np.array(WEIGHTS)) - likelihood(np.full(4, 0.25))
    assert not even
    assert loss <= even.certificate.bound <= loss + 1e-6
    assert audit(WEIGHTS)
    assert not audit(WEIGHTS, noise=0.3)
    assert not audit(WEIGHTS, depth=4)
    assert not audit(np.multiply(WEIGHTS, 2))
    assert not audit([-0.5, 0.5, 0.5, 0.5])
    assert not audit({"weights": WEIGHTS, "log_likelihood": -180})
    assert audit([0.06, 0.14, 0.39, 0.41], decimals=2)
    assert not audit([0.08, 0.12, 0.39, 0.41], decimals=2)
    assert not audit([1, 0, 0, 0], observed={"19": 1}, noise=0)


@pytest.mark.parametrize(
    ("reply", "right"),
    [("17", True), ("18", False), ("21", False)]
    + [({"action": "17", "payoff": payoff}, payoff == 23) for payoff in (23, 24)],
)
def test_a_stated_best_reply_is_checked(reply, right):
    assert audit({"weights": WEIGHTS, "best_reply": {"Row": reply}}).passed == right


def test_symmetry_goes_by_the_names_of_actions():
    game = games.read(MONEY)
    names = [game.actions[0], game.actions[1][::-1]]
    turned = games.StrategicGame([own[:, ::-1] for own in game.payoffs], actions=names)
    result = games.levels(turned, observed=COUNTS, level_zero="20")
    assert result.solution.weights == pytest.approx(WEIGHTS)
    assert result.solution.best_reply["Row"].action == "17"
    assert games.check(turned, result, observed=COUNTS)
    assert games.k_level(turned, "Row", observed=COUNTS).solution.choice == {"17": 1}


def test_an_answer_carries_its_terms():
    result = games.levels(MONEY, observed=COUNTS, level_zero="19", depth=5, noise=0.3)
    assert games.check(MONEY, result, observed=COUNTS)
    assert games.check(MONEY, json.loads(json.dumps(result.to_dict())), observed=COUNTS)


def test_three_players_with_no_names():
    """Whoever is nearest two thirds of the mean wins, and ties share the prize."""
    tables = np.zeros((3, 5, 5, 5))
    for cell in itertools.product(range(5), repeat=3):
        misses = np.abs(9 * np.array(cell) - 2 * sum(cell))
        tables[:, *cell] = 6 * (misses == misses.min()) / (misses == misses.min()).sum()
    solution = fit([5, 9, 4, 1, 1], games.StrategicGame(tables), level_zero=None)
    all_zero = 5 * math.log(0.84) + 15 * math.log(0.04)
    assert solution.comparison["nash"].log_likelihood == pytest.approx(all_zero, abs=1e-3)
    assert len(solution.comparison) == 6


@pytest.mark.parametrize(
    "terms",
    [{"depth": -1}, {"depth": 101}, {"noise": 1}, {"noise": 0}, {"level_zero": "21"}]
    + [{"level_zero": own} for own in (["20", "19"], ["20"] * 3, {"Nobody": "20"})],
)
def test_bad_terms(terms):
    with pytest.raises(InputError):
        fit(**terms)


def test_one_number_per_cell():
    # Against a hawk, a dove earns 0 > -1. If the column pays that, it prefers paying -1 to 2.
    game, terms = "examples/hawk_dove.csv", {"level_zero": "hawk", "depth": 1}
    assert fit([3, 7], game, **terms).choices[1] == (("dove",), ("dove",))
    with pytest.raises(InputError, match="--matrix"):
        fit([[3, 7], [4, 6]], game, **terms)
    for matrix, reply in ("symmetric", "dove"), ("zero-sum", "hawk"):
        result = games.levels(game, observed=[[3, 7], [4, 6]], matrix=matrix, **terms)
        assert result.solution.choices[1][1] == (reply,)
        assert games.check(game, result.to_dict())


def test_a_fit_is_checked_against_its_own_counts():
    table = pd.DataFrame({"choice": [17, 18, 19, 19, 20, 17], "group": list("aabbab")})
    for observed in (COUNTS, [COUNTS, None], table):
        data = games.levels(MONEY, observed=observed, level_zero="20").to_dict()
        assert games.check(MONEY, data)
        data["solution"]["weights"] = [0.25] * 4
        found = games.check(MONEY, data)
        assert found._view().promise == "Failed: these are not the likeliest weights."
    by_subject = games.levels(MONEY, observed=table.rename(columns={"group": "subject"}))
    with pytest.raises(InputError, match="who made which"):
        games.check(MONEY, by_subject)
