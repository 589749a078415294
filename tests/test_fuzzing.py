"""Damaged files of the kinds that benchmarks/fuzzing.py makes. Each must give an `InputError`."""

import json
from pathlib import Path

import pytest

from regretless import InputError, bandits, games, markets, planning, sharing

TESTS = Path(__file__).parent


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state.json"


def damage(path, value, *keys):
    node = state = json.loads(path.read_text())
    for key in keys[:-1]:
        node = node[key]
    node[keys[-1]] = value
    path.write_text(json.dumps(state))
    return path


def policy_state(name):
    states = json.loads((TESTS / "bandits/format_1.json").read_text())
    return next(state for state in states if state["policy"] == name)


def test_a_number_of_too_many_digits_is_refused(path):
    path.write_text('{"version": ' + "9" * 5000 + "}")
    with pytest.raises(InputError, match="not JSON"):
        bandits.Policy.load(path)


@pytest.mark.parametrize("text", ["1e999999", "1e-999999", "1/0"])
def test_a_fraction_is_checked_before_it_is_expanded(path, text):
    sharing.OnlineDivider([9, 9]).save(path)
    with pytest.raises(InputError, match="not a fraction"):
        sharing.OnlineDivider.load(damage(path, text, "held", 0))
    games.nash(games.read(TESTS.parent / "examples/beer_quiche.efg")).solution.save(path)
    exact = {"strategies": [], "payoffs": [text]}
    with pytest.raises(InputError, match="not a fraction"):
        games.ExtensiveEquilibrium.load(damage(path, exact, "solution", "exact"))


def test_a_count_in_place_of_the_arms_is_refused():
    with pytest.raises(InputError, match="list of arms"):
        bandits.Policy.from_dict(policy_state("lucb") | {"arms": 10**6})


def test_a_negative_count_of_pulls_is_refused():
    state = policy_state("sequential_halving")
    state["learned"]["tallies"][0][2] = -1
    with pytest.raises(InputError, match="negative"):
        bandits.Policy.from_dict(state)


def test_an_open_decision_with_impossible_features_is_refused():
    state = policy_state("explore_models_then_commit") | {"pending": [[1, "a", [1, 1, 1e308]]]}
    with pytest.raises(InputError, match="too large"):
        bandits.Policy.from_dict(state)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_an_estimate_that_overflows_chooses_nothing_and_keeps_the_earlier_file(path):
    state = policy_state("least_squares_then_commit")
    state["learned"]["factor"][1], state["learned"]["rows"] = 1e249, 2**63
    policy = bandits.Policy.from_dict(state)
    policy.update(24, 1.0)
    with pytest.raises(InputError, match="overflowed"):
        policy.choose([[k, 1.0] for k in range(4)])
    path.write_text("earlier")
    with pytest.raises(InputError, match="nothing was saved"):
        policy.save(path)
    assert path.read_text() == "earlier"


@pytest.mark.parametrize("horizon", [10**9, 2**63])
def test_a_plan_too_long_for_memory_is_refused(path, horizon):
    path.write_bytes((TESTS / "planning/advice_learner_format_1.json").read_bytes())
    with pytest.raises(InputError, match="shorter horizon"):
        planning.AdviceLearner.load(damage(path, horizon, "model", "horizon"))


def test_a_bid_cannot_have_aimed_beyond_the_budget():
    state = markets.Bidder(90, 20).to_dict() | {"next_id": 1, "pending": [[0, 1, 1e308, False]]}
    with pytest.raises(InputError, match="a target"):
        markets.Bidder.from_dict(state)


@pytest.mark.parametrize(("field", "value"), [(1, 2), (1, 2**63), (2, "-1")])
def test_an_entrant_with_an_impossible_action_or_bid_is_refused(path, field, value):
    market = markets.DeepMarket(rng=0)
    market.choose("here", ["go", "stay"])
    market.update(1.0, done=True)
    market.save(path)
    damage(path, value, "entrants", 0, 3, 0, field)
    with pytest.raises(InputError, match="damaged"):
        markets.DeepMarket.load(path).choose("here", ["go", "stay"])


@pytest.mark.parametrize(
    ("name", "change"),
    [("primal_dual", {"prices": [1.7e308]}), ("colstim", {"outcomes": 10**400})],
    ids=["float", "integer"],
)
def test_a_learned_number_that_would_overflow_is_refused(name, change):
    state = policy_state(name)
    with pytest.raises(InputError, match="too large"):
        bandits.Policy.from_dict(state | {"learned": state["learned"] | change})
