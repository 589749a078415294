"""A few cases of every trial, so that none can rot between the long runs."""

import pytest
from trials import Case, case, run, trials

from regretless import InputError, games

TRIALS = trials()


@pytest.mark.parametrize("name", TRIALS)
def test_no_bound_is_below_the_truth(name):
    tally = run(TRIALS[name], 60)
    assert tally.cases == 60
    assert tally.holds, f"cases {tally.below}"


@pytest.mark.parametrize(
    ("name", "number"),
    [
        ("concepts.oracle_gaps", 128),
        ("planning.partial_policies", 120),
        ("sharing.averages", 25),
        ("planning.proxy_gains", 4),
        ("planning.proxy_gains", 8),
        ("planning.proxy_gains", 859),
        ("planning.proxy_gains", 1226),
        ("trees.regularized_regret", 770),
    ],
)
def test_extreme_scales_lower_no_bound(name, number):
    bound, truth, _ = case(TRIALS[name], number)
    assert float(bound) >= truth


def test_a_temperature_that_would_overflow_is_refused():
    game = games.StrategicGame.zero_sum([[1, 0], [0, 2]])
    with pytest.raises(InputError, match="at most 1e290"):
        games.nash(game, temperature=1e308)
    with pytest.raises(InputError, match="at most 1e290"):
        games.check(game, [[1, 0], [1, 0]], temperature=1e308)


def test_a_bound_one_rounding_too_low_is_caught():
    def low(rng):
        return Case(0.3, 0.1 + 0.2)

    assert not run(low, 1).holds


def test_a_statistical_bound_that_misses_too_often_is_caught():
    def careless(rng):
        return Case(0.8, rng.random(), confidence=0.95)

    assert not run(careless, 400).holds
