import itertools

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError
from regretless.answers import best_of_n, plan_budget, vote
from regretless.answers._budget import performance
from regretless.answers._budget.checker import judge_split
from regretless.answers._budget.methods import Option, Replays, best_split, held_out, play
from regretless.answers._budget.model import Samples
from regretless.answers._budget.proxy import fitted_peak

EXAMPLE = [0.5, 0.5], [[0.9, 0.92], [0.4, 0.7]], [[1.0, 5.0], [1.0, 5.0]]


def test_the_worked_split_and_wrong_ones():
    split, price = best_split(*map(np.array, EXAMPLE), 3.0)
    assert split.tolist() == [[1, 0], [0, 1]]
    for witness in price, 0.075:
        certificate, upper_bound = judge_split(*EXAMPLE, 3.0, split.tolist(), witness)
        assert (certificate.bound, upper_bound) == pytest.approx((0, 0.8))
    assert judge_split(*EXAMPLE, 3.0, [[0.5, 0.5]] * 2, 0.075)[0].bound == pytest.approx(0.07)
    for wrong in [[0, 1], [0, 1]], [[1, 0], [0, 0.5]], [[2, -1], [0, 1]]:
        assert judge_split(*EXAMPLE, 3.0, wrong, 0.075)[0].bound is None


def test_the_split_equals_a_linear_programme():
    rng = np.random.default_rng(0)
    for _ in range(100):
        masses, accuracy = rng.dirichlet(np.ones(4)), rng.random((4, 6)).round(1)
        cost = rng.integers(1, 9, (4, 6)).astype(float)
        budget = masses @ cost.min(axis=1) + 3 * rng.random()
        gains, costs = ((masses[:, None] * table).ravel() for table in (accuracy, cost))
        best = -linprog(-gains, [costs], [budget], np.kron(np.eye(4), np.ones(6)), np.ones(4)).fun
        split, price = best_split(masses, accuracy, cost, budget)
        certificate, upper_bound = judge_split(masses, accuracy, cost, budget, split, price)
        assert (upper_bound, certificate.bound) == pytest.approx((best, 0), abs=1e-9)


def test_replays_do_what_vote_does():
    rng = np.random.default_rng(1)
    methods = "majority", "beta", "lossless", "sequential", "weighted", "best_of_n"
    options = [Option("", method, n) for method in methods for n in (1, 4, 30)]
    for ballots in "aaabbc ", "aaaaaaab", "abbbbbc", "b  ", " ":
        ballots = [ballot.strip() or None for ballot in ballots]
        tokens, scores = (rng.integers(0, 5, len(ballots)).astype(float) for _ in range(2))
        draws = rng.integers(len(ballots), size=(40, 30))
        right, cost, *_ = play(Samples("a", ballots, list(tokens), list(scores)), options, draws, 3)
        for (run, drawn), (i, (_, method, n)) in itertools.product(
            enumerate(draws), enumerate(options)
        ):
            given = [ballots[place] for place in drawn]
            found = vote(given, method=method, max_samples=n, scores=scores[drawn]).solution
            assert right[run, i] == (found.answer == "a")
            assert cost[run, i] == tokens[drawn[: found.n_samples]].sum()


def test_held_out_problems_do_not_choose_their_own_scheme():
    right = np.array([[[True, False]], [[False, True]]])
    replays = Replays([Option(m, "majority", 1) for m in "xy"], right, np.ones(right.shape), {})
    assert held_out(replays, [np.array([0]), np.array([1])], 1.0, 0)[0].tolist() == [0, 0]


def test_the_pilot_is_paid_for_and_sees_no_label():
    def split(gold, budget):
        records = [{"answers": [1, 1, 1, 2, 3], "gold": gold, "tokens": [10] * 5}] * 6
        return plan_budget(records, budget=budget).solution.split

    assert [one.mass for one in split(1, 35).bins] == [one.mass for one in split(9, 35).bins]
    assert split(9, 35).held_out.tokens == pytest.approx(30)
    assert split(9, 35).even.tokens == pytest.approx(10)
    assert split(1, 29).pilot == 0
    assert plan_budget([{"answers": [1], "gold": 1}] * 2, budget=0.5).status == "infeasible"


def test_intervals_cover_near_the_edge():
    draws = np.random.default_rng(0).random((400, 30)) < 0.95
    intervals = [performance(1.0 * row, np.ones(30), 0.95).accuracy_interval for row in draws]
    assert np.mean([low <= 0.95 <= high for low, high in intervals]) >= 0.93


def test_best_of_n_by_enumeration_and_worked_examples():
    rewards, masses = [1, 0, 1, 2], [0.1, 0.4, 0.3, 0.2]
    kept = np.zeros(4)
    for drawn in itertools.product(range(4), repeat=3):
        kept[max(drawn, key=rewards.__getitem__)] += np.prod([masses[i] for i in drawn])
    law = best_of_n(3, rewards=rewards, probabilities=masses)
    assert law.probabilities == pytest.approx(kept)
    assert law.kl == pytest.approx(kept @ np.log(kept / masses))
    wins = (1 + np.sign(np.subtract.outer(rewards, rewards))) / 2
    assert law.win_rate == pytest.approx(kept @ wins @ masses)
    assert [round(best_of_n(n).kl, 3) for n in (2, 4, 16)] == [0.193, 0.636, 1.835]


def test_the_peak_of_a_proxy():
    distance = np.sqrt([best_of_n(n).kl for n in range(1, 2000)])
    for alpha in np.linspace(0.1, 2.5, 25):
        assert fitted_peak(alpha, 0.5) == 1 + (distance * (alpha - 0.5 * distance)).argmax()
    assert (fitted_peak(1, 0), fitted_peak(-1, 1)) == (None, 1)
    record = {"answers": [0] * 5 + [1] * 4 + [2], "gold": 1}
    proxy = plan_budget([record | {"scores": record["answers"]}] * 2).solution.proxies[0]
    assert proxy.accuracy == pytest.approx([0.9**n - 0.5**n for n in range(1, 11)])
    assert proxy.peak == 3


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({"answers": [1]}, "Record 2.*gold"),
        ({"answers": [], "gold": 1}, "at least one"),
        ({"answers": [1], "gold": 1, "tokens": [1, 2]}, "2 entries"),
        ({"answers": [1], "gold": 1, "tokens": [1]}, "lacks"),
        ({"answers": [1], "gold": 1, "model": "other"}, "has no samples"),
    ],
)
def test_bad_records(record, message):
    with pytest.raises(InputError, match=message):
        plan_budget([{"answers": [1], "gold": 1}] * 2 + [record])


def test_recorded_data(data):
    plan = plan_budget(data / "gsm8k-answers/test.jsonl").solution
    found = sorted(one.performance.accuracy for one in plan.schemes)
    assert found == pytest.approx([0.217, 0.347, 0.390, found[3], 0.563], abs=1e-3)
    result = plan_budget(data / "math-answer-samples/aime2025.jsonl.gz", budget=1e5)
    assert (result.status, result.solution.n_problems, result.solution.split.pilot) == (
        "solved",
        30,
        3,
    )
