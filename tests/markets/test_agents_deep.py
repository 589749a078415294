import json
from decimal import Decimal as D
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError, planning
from regretless.markets import DeepMarket

pytestmark = pytest.mark.usefixtures("fixed_entropy")
SAVED = Path(__file__).with_name("agents_deep_format_1.json")


def trio():
    return {
        "A": lambda state: ("go", 0.5) if state == "first" else None,
        "B": lambda state: ("good", 0.8) if state == "second" else None,
        "C": lambda state: ("bad", 0.9) if state == "second" else None,
    }


def episode(market):
    market.choose("first")
    market.update(0)
    market.update(int(market.choose("second") == "good"), done=True)
    return [market.ledger[name].wealth for name in ("A", "B", "C", "(house)")]


def layered(seed, **options):
    """Four steps, three states a step and two actions; the Q-values come from plain recursion."""
    rng = np.random.default_rng(seed)
    after, rewards = rng.integers(3, size=(4, 3, 2)), rng.random((4, 3, 2))
    chances, q = np.zeros((12, 2, 12)), np.zeros((5, 3, 2))
    for t, s, a in reversed(list(np.ndindex(4, 3, 2))):
        chances[3 * t + s, a, (t + 1) % 4 * 3 + after[t, s, a]] = 1
        q[t, s, a] = rewards[t, s, a] + q[t + 1, after[t, s, a]].max()
    return planning.MDP(chances, rewards.reshape(12, 2), horizon=4, **options), q, after, rewards


def test_worked_example_is_exact():
    market = DeepMarket(trio())
    assert episode(market) == [D("1.4"), 1, D("0.1"), D("0.5")]
    assert episode(market) == [D("1.7"), D("1.2"), D("0.1"), 1]
    assert (market.ledger.total, market.ledger["C"].profit) == (4, D("-0.9"))


def test_second_price_and_rent_by_hand():
    assert episode(DeepMarket(trio(), auction="second")) == [D("1.8"), 1, D("0.2"), 0]
    assert episode(DeepMarket(trio(), rent=0.5)) == [D("1.15"), 1, D("0.05"), D("0.8")]


def test_ties_go_to_the_oldest_and_silence_to_the_house():
    market = DeepMarket([lambda s: ("old", 1) if s else None])
    market.admit("young", lambda s: ("young", 1) if s else None)
    assert market.choose(True) == "old"
    market.update(0)
    assert market.choose(False, ["idle", "work"]) == "idle"


@pytest.mark.parametrize("auction", ["first", "second"])
def test_money_is_conserved_at_every_step(auction):
    rng, earned = np.random.default_rng(0), D(0)
    market = DeepMarket([lambda s: (0, rng.random())], auction=auction, rent=0.03, entry=0.6)
    for step in range(300):
        market.choose(step % 2, range(3))
        reward = rng.random()
        market.update(reward, done=step % 5 == 4)
        earned += D(repr(reward))
        ledger = market.ledger
        assert ledger.rewards == earned
        assert ledger.total.fma(1, ledger.endowed.copy_negate()) == earned
        assert min(account.wealth for account in ledger) >= 0
    assert ledger["(retired)"].wins > 0


def test_mean_shortfall_on_twenty_problems_and_the_gap_is_exact():
    shortfalls = []
    for seed in range(20):
        mdp, q, after, rewards = layered(seed)
        result = DeepMarket(rng=seed).run(mdp, start=0, episodes=2500)
        state, loss = 0, q[0, 0].max()
        for step in range(4):
            action = int(result.solution(3 * step + state, step))
            state, loss = after[step, state, action], loss - rewards[step, state, action]
        assert loss <= result.certificate.bound <= loss + 1e-12
        assert (result.status == "solved") == (loss < 1e-6)
        shortfalls.append(loss / q[0, 0].max())
    assert np.mean(shortfalls) <= 0.05
    assert planning.check(mdp, result.solution.actions).certificate.bound >= loss


def test_bidding_the_true_q_values_is_optimal_and_earns_nothing():
    mdp, q, *_ = layered(3)
    agents = [lambda s, t, a=a: (a, q[t, int(s) % 3, a]) for a in range(2)]
    result = DeepMarket(agents, wealth=100).run(mdp, start=0, episodes=20)
    assert result.status == "solved"
    assert all(abs(result.solution.ledger[f"agent {a}"].profit) < 1e-12 for a in range(2))


def test_discounted_bids_break_even_and_a_bad_policy_is_bounded():
    mdp = planning.MDP([[[1.0], [1.0]]], [[1.0, 2.0]], discount=0.5)
    result = DeepMarket({"poor": lambda s: (0, 2.0)}, wealth=9).run(mdp, episodes=3)
    assert result.solution.ledger["poor"].profit == 0
    assert result.status == "limit"
    assert 2 <= result.certificate.bound <= 2 + 1e-6


def test_a_shift_does_not_reward_dawdling():
    moves = [[[1, 0], [0, 1]], [[0, 1], [0, 1]]]
    options = {"cost": True, "terminal": [1], "actions": ["stay", "leave"]}
    result = DeepMarket().run(
        planning.MDP(moves, [[2, 3], [0, 0]], horizon=3, **options), episodes=1500
    )
    assert (result.solution(0), result.status, result.solution.shift) == ("leave", "solved", 3)
    assert result.solution.returns[-1] == -3
    with pytest.raises(InputError, match="horizon"):
        DeepMarket().run(planning.MDP(moves, [[2, 3], [0, 0]], **options))


def test_gymnasium_credits_the_rule_that_reaches_the_goal():
    gymnasium = pytest.importorskip("gymnasium")
    route = {0: 1, 4: 1, 8: 2, 9: 1, 13: 2, 14: 2}
    agents = {"down": lambda s: (1, 0.6), "guide": lambda s: (route.get(s, 0), 0.5)}
    result = DeepMarket(agents).run(gymnasium.make("FrozenLake-v1", is_slippery=False), episodes=10)
    assert (result.status, result.certificate.kind) == ("undecided", "none")
    assert result.solution.returns[[0, -1]].tolist() == [0, 1]
    assert result.solution.ledger["down"].profit < 0 < result.solution.ledger["guide"].profit
    with pytest.raises(InputError, match="shift=1"):
        DeepMarket().run("Taxi-v3" if "Taxi-v3" in gymnasium.registry else "Taxi-v4")


def test_a_simulator_a_time_limit_and_a_policy_that_stays_put():
    simulator = planning.Simulator(lambda s, a, rng: (s, a), [0, 1], horizon=1)
    market = DeepMarket({"idle": lambda s: (0, 0.6), "busy": lambda s: (1, 0.5)})
    early = market.run(simulator, start="here", time_limit=0)
    late = market.run(simulator, start="here", episodes=5)
    assert (early.status, early.solution("here"), late.solution("here")) == ("limit", 0, 1)
    assert json.loads(json.dumps(late.to_dict()))["solution"]["returns"] == [0, 1, 1, 1, 1]


@pytest.mark.parametrize(
    ("broken", "words"),
    [
        (lambda s: 1 / 0, "ZeroDivisionError"),
        (lambda s: ("go", float("nan")), "bid nan"),
        (lambda s: "go", "not .action, bid."),
        (lambda s: ("fly", 5), "not among"),
    ],
)
def test_a_broken_agent_is_named_and_changes_nothing(broken, words):
    market = DeepMarket({"oops": broken, **trio()})
    with pytest.warns(RuntimeWarning, match=f'"oops".*{words}'):
        assert market.choose("first", ["go"]) == "go"
    ledger = market.ledger
    assert (list(ledger.faults), ledger["oops"].wealth, ledger.total) == (["oops"], 1, 4)


def test_misuse_loses_nothing():
    market = DeepMarket(trio())
    with pytest.raises(InputError, match="choose"):
        market.update(1)
    market.choose("first")
    for misuse in (lambda: market.update(float("nan")), lambda: market.choose("second")):
        with pytest.raises(InputError):
            misuse()
    market.update(1)
    assert market.ledger["A"].wealth == D("1.5")


def test_a_relu_network_run_as_a_market_gives_its_output():
    rng = np.random.default_rng(1)
    real, fake = ([(rng.normal(size=(5, 5)), rng.normal(size=5)) for _ in range(3)] for _ in "ab")
    agents = {f"real {k}": lambda x, t, k=k: (real[k], 0.1) if t == k else None for k in range(3)}
    agents = {f"fake {k}": lambda x, k=k: (fake[k], 9) for k in range(3)} | agents
    market = DeepMarket(agents, wealth={name: float("real" in name) for name in agents})
    x = expected = rng.normal(size=5)
    for weights, bias in real:
        expected = np.maximum(weights @ expected + bias, 0)
        chosen, offset = market.choose(x)
        x = np.maximum(chosen @ x + offset, 0)
        market.update(0)
    assert expected.any()
    assert (x == expected).all()


def test_saving_within_an_episode_changes_nothing(tmp_path):
    agents = [lambda state: ("x", 0.3)]
    market = DeepMarket(agents, entry=0.5, rent=0.01)
    market.choose(np.array([1, 2]), "xy")
    market.save(tmp_path / "m.json")
    twin = DeepMarket.load(tmp_path / "m.json", agents)
    for each in (market, twin):
        for step in range(80):
            each.update(step % 3, done=step % 2)
            each.choose(np.array([1, 2]), "xy")
    assert twin.ledger == market.ledger


def test_format_1_opens_and_a_forged_ledger_does_not(tmp_path):
    assert episode(DeepMarket.load(SAVED, trio())) == [D("1.7"), D("1.2"), D("0.1"), 1]
    with pytest.raises(InputError, match="same names"):
        DeepMarket.load(SAVED)
    (tmp_path / "m.json").write_text(SAVED.read_text().replace('"1.4"', '"1.5"'))
    with pytest.raises(InputError, match="'A' does not add up"):
        DeepMarket.load(tmp_path / "m.json", trio())


@pytest.mark.parametrize("auction", ["first", "second"])
def test_entrants_in_debt_set_no_negative_price(auction):
    market = DeepMarket(auction=auction, entry=0.3)
    for step in range(60):
        market.choose("here", ["left", "right"])
        market.update(-3, done=step % 2 == 1)
        assert min(min(account.paid, account.received) for account in market.ledger) >= 0
    assert market.ledger.total == market.ledger.endowed - 180
