"""The expected core, against games whose true values are known."""

import itertools
import math

import numpy as np
import pytest

from regretless import InputError, sharing
from regretless._core.run import Interrupted
from regretless.sharing._checkers.excess import Level
from regretless.sharing._expected import checker as noisy
from regretless.sharing._expected.methods import joining_orders

METHODS = "all_coalitions", "common_points", "common_points_printed"


def squares(group):
    return (len(group) / 3) ** 2


def harder(n):
    return lambda group: (sum(i + 1 for i in group) / (n * (n + 1) / 2)) ** 2


def majority(group):
    return 0.9 * (len(group) > 1)


def solve(mean, n, seed=None, **options):
    luck = np.random.default_rng(seed)

    def draw(group, count):
        return count * mean(group) if seed is None else luck.binomial(count, mean(group))

    options = {"reward_range": (0, 1), "total": 1, "batch": "sum"} | options
    return sharing.expected_core(draw, n, **options)


def true_gain(mean, shares):
    n = len(shares)
    groups = (g for size in range(1, n) for g in itertools.combinations(range(n), size))
    return max(mean(group) - sum(shares[i] for i in group) for group in groups)


@pytest.mark.parametrize(
    ("method", "epochs"), [("common_points_printed", 30_246), ("common_points", 1_873)]
)
@pytest.mark.parametrize("batch", [None, "array", "sum"])
def test_the_noise_free_example_stops_at_its_epoch(method, epochs, batch):
    draw = {
        None: squares,
        "array": lambda group, count: np.full(count, squares(group)),
        "sum": lambda group, count: count * squares(group),
    }[batch]
    result = sharing.expected_core(
        draw, 3, reward_range=(0, 1), total=1, method=method, batch=batch
    )
    assert (result.status, result.method, result.certificate.bound) == ("solved", method, 0)
    assert result.solution.n_samples == 6 * epochs
    assert result.solution.shares == pytest.approx([1 / 3] * 3)
    assert "convex" in result.certificate.assumes


def test_adjacent_swaps_take_ten_times_as_many_epochs():
    result = solve(squares, 3, method="common_points_printed", orders="swaps")
    # By hand: (1, 3, 5) / 9 is sqrt(2) / 9 from the line through (3, 1, 5) / 9 and (1, 5, 3) / 9.
    epochs = np.arange(1, 10**6)
    needed = np.sqrt(2 * np.log(60 * epochs) / epochs) * (8 * math.sqrt(3) + math.sqrt(2))
    assert result.solution.n_samples == 4 * epochs[needed <= math.sqrt(2) / 9][0]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("n", [3, 5])
def test_answers_on_the_harder_game_are_in_the_true_core(method, n):
    assert true_gain(harder(n), [1 / n] * n) > 0
    results = [solve(harder(n), n, seed, method=method) for seed in range(20)]
    assert {result.status for result in results} == {"solved"}
    assert sum(true_gain(harder(n), result.solution.shares) <= 0 for result in results) >= 19
    assert [result.solution.shares.sum() for result in results] == pytest.approx([1] * 20)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("cap", [1, 1000, None])
def test_the_additive_game_ends_uncertified_with_a_true_bound(method, cap):
    result = solve(lambda group: len(group) / 4, 4, 0, method=method, max_samples=cap)
    split = result.solution
    assert (result.status, split.stable, split.core_empty) == ("limit", None, None)
    assert "not certified" in repr(result)
    assert split.n_samples <= (cap or 10**12)
    assert true_gain(lambda group: len(group) / 4, split.shares) <= result.certificate.bound
    assert 0 < result.certificate.bound < (2 if cap else 1e-4)


def test_a_tolerance_settles_the_additive_game():
    result = solve(lambda group: len(group) / 4, 4, 0, tol=0.01)
    assert (result.status, result.solution.stable) == ("solved", None)
    assert "convex" not in result.certificate.assumes


def test_an_empty_core_is_proved():
    result = solve(majority, 3, 0)
    split = result.solution
    assert (result.status, split.core_empty) == ("infeasible", True)
    assert [(len(claim.members), claim.weight) for claim in split.proof] == [(2, 0.5)] * 3
    assert 1 < sum(claim.weight * claim.value for claim in split.proof) <= 1.35


def test_samples_that_contradict_convexity_void_the_bound():
    result = solve(majority, 3, 0, method="common_points")
    assert (result.status, result.certificate.bound) == ("undecided", None)


@pytest.mark.parametrize("method", METHODS)
def test_costs_in_other_units_mirror_gains(method):
    gains = solve(harder(3), 3, method=method).solution
    options = {"reward_range": (-500, 0), "total": -500, "cost": True, "method": method}
    costs = solve(lambda group: -500 * harder(3)(group), 3, **options).solution
    assert costs.shares == pytest.approx(-500 * gains.shares)
    assert costs.n_samples == gains.n_samples


@pytest.mark.parametrize("method", METHODS)
def test_a_sampled_total(method):
    def mean(group):
        return 0.8 * harder(3)(group)

    split = solve(mean, 3, 1, total=None, method=method).solution
    error = (0.8 - split.shares.sum()) / 3
    assert split.stable
    assert 0 < abs(error) <= split.intervals[0, 1] - split.shares[0]
    assert true_gain(mean, split.shares + error) <= 0


def test_many_players_fall_to_common_points():
    result = solve(lambda group: (len(group) / 70) ** 2, 70, max_samples=20_000)
    assert (result.method, result.status) == ("common_points", "limit")
    assert result.solution.shares == pytest.approx([1 / 70] * 70)


def test_limits_and_interrupts_keep_what_was_drawn():
    assert solve(squares, 3, time_limit=0).status == "limit"
    calls = itertools.count()

    def draw(group):
        if next(calls) == 100:
            raise KeyboardInterrupt
        return squares(group)

    with pytest.raises(Interrupted) as stop:
        sharing.expected_core(draw, 3, reward_range=(0, 1), total=1)
    assert (stop.value.result.solution.n_samples, stop.value.result.status) == (100, "limit")


def test_unequal_counts_by_hand():
    table = {"A": [0.0, 8.0] * 50, "B": [4.0] * 400, "B+A": 10}
    result = sharing.expected_core(table, reward_range=(0, 8))
    a, b = (8 * math.sqrt(math.log(4 * k * (k + 1) / 0.05) / (2 * k)) for k in (100, 400))
    assert result.certificate.bound == pytest.approx((a + b - 2) / 2)
    assert result.solution.shares == pytest.approx([5 + (a - b) / 2, 5 - (a - b) / 2])
    assert (result.status, result.solution.n_samples) == ("limit", 500)
    assert "10, is exact" in result.certificate.assumes


def test_the_checkers_are_shown_wrong_answers():
    means = np.array([(mask.bit_count() / 3) ** 2 for mask in range(1, 8)])
    options = {"low": 0, "high": 1, "known": True, "confidence": 0.95}
    seen = noisy.SampleMeans(
        players=3, masks=range(1, 8), counts=np.full(7, 10**6), means=means, **options
    )
    greedy, orders = np.array([1.0, 0, 0]), joining_orders(3, "rotations")
    assert 4 / 9 <= noisy.gain_from_leaving(seen, greedy) < 0.45
    assert 0.43 < noisy.sure_gain(seen, greedy) <= 4 / 9
    assert noisy.gain_if_convex(seen, orders, greedy) >= 4 / 9
    assert noisy.gain_from_leaving(seen, np.ones(3)) > 0
    assert noisy.emptiness(seen, Level((3, 5, 6))) is None


@pytest.mark.parametrize(
    ("samples", "options", "message"),
    [
        (lambda group: 2, {}, 'a sample of "A" is 2, outside the declared range'),
        (lambda group: math.nan, {}, "is nan, outside"),
        (lambda group: None, {}, "must return one number"),
        (lambda group, k: 0.5, {"batch": "array"}, "an array of 1 numbers"),
        (lambda group, k: [-1] * k, {"batch": "array"}, "is -1, outside"),
        (lambda group, k: 2 * k, {"batch": "sum"}, "the mean of 1 samples"),
        (squares, {"reward_range": (1, 1)}, "upper end"),
        (squares, {"reward_range": None}, "least, most"),
        (squares, {"confidence": 95}, "confidence"),
        (squares, {"method": "best"}, "unknown"),
        ({"A": [0, 1], "A+B": 1}, {}, 'no samples of "B"'),
        ({"A": [0, 1], "B": [0]}, {}, "--total"),
        ({"A": [0, 3], "B": [0], "A+B": 1}, {}, "key 'A': a sample"),
        ({"A": ["x"]}, {}, "finite numbers"),
    ],
)
def test_bad_input(samples, options, message):
    with pytest.raises(InputError, match=message):
        sharing.expected_core(samples, ["A", "B"], **{"reward_range": (0, 1)} | options)


def test_a_misspelt_name_is_pointed_out():
    table = {"Ann": [0, 1], "Anne": [1], "Bob": [0, 1], "Ann+Bob": 5}
    with pytest.raises(InputError, match="\"Anne\" in key 'Anne' is in no other coalition"):
        sharing.expected_core(table, reward_range=(0, 1))
