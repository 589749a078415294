import json
import re
import runpy
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError
from regretless.markets import ConcaveValue, GoodsProducer, WideMarket, check, clear_goods
from regretless.markets._agents.ledger import require_balanced
from regretless.markets._goods.model import backward_prices

ROOTS = [ConcaveValue.power([3]), ConcaveValue.power([4])]


def chain():
    return {
        "miller": GoodsProducer(ConcaveValue.linear([1, 0]), lambda q: ([0, q[0]], 0)),
        "baker": GoodsProducer(ConcaveValue.linear([0, 2]), lambda q: ([0, 0], 3 * q[1])),
    }


def test_worked_examples_are_exact():
    result = clear_goods(ROOTS, [25])
    trade = result.solution
    assert (trade.prices.tolist(), trade.bundles.tolist()) == ([0.5], [[9], [16]])
    assert (trade.payments.tolist(), trade.value) == ([4.5, 8], 25)
    assert result.certificate.bound < 1e-11
    assert backward_prices([[[3, 2]]], [10])[0].tolist() == [30, 20]


def test_wealth_caps_a_valuation():
    result = clear_goods(ROOTS, [25], wealth={"agent 0": 99, "agent 1": 12})
    assert result.status == "solved"
    assert result.solution.bundles.ravel() == pytest.approx([16, 9], abs=1e-2)
    assert 0 <= 24 - result.solution.value + 1e-12 <= result.certificate.bound + 1e-12


@pytest.mark.parametrize("unit", [1e-9, 1, 1e9])
@pytest.mark.parametrize("seed", range(4))
def test_no_bundle_on_a_grid_beats_the_one_bought(seed, unit):
    rng = np.random.default_rng(seed)
    values = [
        ConcaveValue.power(unit * rng.random(2), rng.uniform(0.1, 0.9)),
        ConcaveValue.recipe(rng.random(2), unit * rng.random(), batches=2),
        ConcaveValue.pieces(unit * rng.random((3, 2)), [0, unit / 5, unit / 2]),
    ]
    supply, wealth = rng.uniform(1, 4, 2), unit * rng.uniform(0.5, 3)
    result = clear_goods(values, supply, wealth=wealth)
    trade = result.solution
    assert result.status == "solved"
    assert trade.bundles.sum(axis=0) + trade.unsold == pytest.approx(supply, rel=1e-14)
    assert check(values, result, supply=supply, wealth=wealth)
    grid = [np.array(q) / 12 * supply for q in np.ndindex(13, 13)]
    for value, bundle in zip(values, trade.bundles, strict=True):
        own, *others = (min(value(q), wealth) - trade.prices @ q for q in (bundle, *grid))
        assert max(others) - own <= trade.gap


def test_nobody_to_buy_or_nothing_to_sell():
    assert clear_goods([], [2]).solution.unsold.tolist() == [2]
    for result in (clear_goods(ROOTS, [0]), clear_goods(ROOTS, [2], wealth=0)):
        assert (result.status, result.solution.value) == ("solved", 0)


def test_the_checker_sees_wrong_clearings():
    def bound(bundles, price):
        audit = check(ROOTS, {"bundles": np.c_[bundles], "prices": [price]}, supply=[25])
        assert not audit
        return audit.certificate.bound

    assert bound([16, 9], 0.5) == pytest.approx(25 - 24)
    assert bound([9, 16], 1.0) == pytest.approx(25 + 2.25 + 4 - 25)
    assert bound([16, 16], 0.5) is None
    assert bound([9, 16], -1) is None
    assert bound([25], 0.5) is None


@pytest.mark.parametrize(("price", "gap"), [(0.5, 0.5), (1, 0), (2, 0), (3, 0), (3.5, 0.5)])
def test_any_price_between_the_two_best_offers_clears(price, gap):
    buyers = {name: ConcaveValue.recipe([1], bid, batches=1) for name, bid in (("a", 3), ("b", 1))}
    audit = check(buyers, {"bundles": [[1], [0]], "prices": [price]}, supply=[1])
    assert (audit.passed, audit.certificate.bound) == (not gap, pytest.approx(gap, abs=1e-9))


@pytest.mark.parametrize(
    ("terms", "words"),
    [
        ({}, "give supply="),
        ({"supply": [25], "budget": 1}, "budget does not apply"),
        ({"supply": [25], "question": "play_claim"}, "clear_goods"),
    ],
)
def test_check_says_what_it_needs(terms, words):
    with pytest.raises(InputError, match=words):
        check(ROOTS, [9, 16], **terms)


def test_the_checker_sees_money_from_nowhere():
    ledger = WideMarket(chain()).ledger
    forged = replace(ledger["baker"], received=1, wealth=2)
    with pytest.raises(ValueError, match="payments and receipts"):
        require_balanced(replace(ledger, accounts=(*ledger.accounts[:-1], forged)))


def test_backward_prices_match_finite_differences():
    rng = np.random.default_rng(0)
    layers = [rng.normal(size=shape) for shape in ((5, 3), (4, 5), (2, 4))]
    x, prices = rng.normal(size=3), rng.random(2)

    def forward(x):
        jacobians = []
        for weights in layers:
            x = np.tanh(weights @ x)
            jacobians.append((1 - x**2)[:, None] * weights)
        return prices @ x, jacobians

    slopes = [(forward(x + h)[0] - forward(x - h)[0]) / 2e-6 for h in 1e-6 * np.eye(3)]
    assert backward_prices(forward(x)[1], prices)[0] == pytest.approx(slopes, rel=1e-6)
    with pytest.raises(InputError, match="row per output"):
        backward_prices([layers[-1].T], prices)


def test_payments_pass_back_by_hand_and_format_1_opens(tmp_path):
    market = WideMarket(chain(), wealth=10)
    result = market.run([2, 0], steps=2, episodes=1)
    assert [account.wealth for account in result.solution.ledger] == [2, 12, 12]
    assert json.loads(json.dumps(result.to_dict()))["status"] == "solved"
    market.save(tmp_path / "m.json")
    for path in (tmp_path / "m.json", Path(__file__).with_name("agents_wide_format_1.json")):
        assert WideMarket.load(path, chain()).ledger == market.ledger


@pytest.mark.parametrize(
    "broken",
    [
        GoodsProducer(lambda supply, step: ConcaveValue.linear([np.nan, 1]), print),
        GoodsProducer(ConcaveValue.linear([5]), print),
        GoodsProducer(ConcaveValue.linear([5, 0]), lambda q: 1 / 0),
        GoodsProducer(ConcaveValue.linear([5, 0]), lambda q: (q, np.nan)),
    ],
)
def test_a_broken_producer_is_named_and_the_ledger_stays_whole(broken):
    market = WideMarket({**chain(), "oops": broken}, wealth=10, rent=0.01)
    with pytest.warns(RuntimeWarning, match='"oops"'):
        run = market.run([2, 0], steps=2, episodes=3).solution
    assert list(run.ledger.faults) == ["oops"]
    assert float(run.ledger.total) == pytest.approx(30 + run.returns.sum(), rel=1e-15)


def test_convex_valuations_are_refused():
    with pytest.raises(InputError, match="concave"):
        ConcaveValue.power([1], 2)


def test_the_example_learns(capsys):
    path = Path(__file__).parents[2] / "examples" / "workshop_markets.py"
    runpy.run_path(str(path), run_name="__main__")
    printed = capsys.readouterr().out
    first, last = map(float, re.search(r"Wide market: (\S+) at first, (\S+)", printed).groups())
    assert first + 5 < last <= 25
    assert printed.count("Deep market") == 2
