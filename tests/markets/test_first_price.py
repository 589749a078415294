import json
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError, markets
from regretless.markets import AuctionLog, Bidder, replay_bids

EVEN = AuctionLog(np.random.default_rng(0).permutation(np.arange(1, 1001) / 1000), 1)


@pytest.mark.parametrize("reveal", ["all", "wins", "none"])
def test_even_prices_are_won_at_about_a_half(reveal):
    result = replay_bids(EVEN, 250, auction="first", reveal=reveal)
    found = result.solution
    assert found.wins >= 480
    assert found.spend == pytest.approx(found.bids[found.bids >= EVEN.prices].sum())
    assert found.spend <= 250
    assert found.shading_bound == pytest.approx(500)
    assert result.certificate.bound == pytest.approx(max(500 - found.wins, 0), abs=1e-6)


def test_the_audit_charges_the_bid():
    assert markets.check(EVEN, [0.5] * 1000, budget=250, auction="first", tol=1e-6)
    assert markets.check(EVEN, [0.7] * 1000, budget=250)
    assert not markets.check(EVEN, [0.7] * 1000, budget=250, auction="first")


@pytest.mark.parametrize("seed", range(20))
def test_no_fixed_shading_beats_the_bound(seed):
    rng = np.random.default_rng(seed)
    prices, values, budget = rng.integers(0, 9, 12), rng.integers(0, 5, 12), rng.integers(0, 30)
    bound = replay_bids(AuctionLog(prices, values), budget, auction="first").solution.shading_bound
    for share in np.arange(0, 109) / 12:
        left, won = budget, 0
        for price, value in zip(prices, values, strict=True):
            if price <= share * value <= left:
                left, won = left - share * value, won + value
        assert won <= bound


def test_learning_the_prices_beats_every_fixed_shading_where_values_vary():
    rng = np.random.default_rng(0)
    log = AuctionLog(rng.lognormal(4, 0.6, 20_000), rng.lognormal(size=20_000))
    found = replay_bids(log, 200_000, auction="first", reveal="wins").solution
    assert found.value > found.shading_bound


@pytest.mark.parametrize("reveal", ["wins", "none"])
def test_a_hidden_price_changes_no_bid(reveal):
    terms = {"auction": "first", "reveal": reveal, "method": "learnt_shading"}
    bids = replay_bids(EVEN, 250, **terms).solution.bids
    moved = np.where(bids < EVEN.prices, 9, EVEN.prices / (1 + (reveal == "none")))
    assert np.array_equal(replay_bids(AuctionLog(moved, 1), 250, **terms).solution.bids, bids)


@pytest.mark.parametrize("history", [None, AuctionLog([0.2, 0.5, 0.9], 1, counts=[5, 5, 5])])
def test_a_live_bidder_that_is_saved_bids_as_the_replay(history):
    bidder, bids = Bidder(250, 1000, auction="first", history=history), []
    for row, price in enumerate(EVEN.prices):
        bid = bidder.choose(1)
        if row % 300 == 7:
            bidder = Bidder.from_dict(json.loads(json.dumps(bidder.to_dict())))
        won = bid.amount >= price
        bidder.update(bid, bid.amount * won, price=price if won else None)
        bids.append(bid.amount)
    replay = replay_bids(EVEN, 250, auction="first", reveal="wins", history=history)
    assert bids == pytest.approx(replay.solution.bids)


def test_a_saved_first_price_bidder_opens():
    bidder = Bidder.load(Path(__file__).with_name("bidder_format_2.json"))
    assert (bidder.method, bidder.remaining, len(bidder.pending)) == ("dual_pacing", 100, 1)
    with pytest.raises(InputError, match="At first price"):
        bidder.update(0, 1)


def test_ample_money_is_not_thrown_away():
    found = replay_bids(EVEN, 25_000, auction="first").solution
    assert found.wins > 990
    assert found.spend < 1500


def test_the_kind_of_auction_is_never_assumed_against_the_log(cli, tmp_path):
    (path := tmp_path / "log.csv").write_text(
        "price,value,type\n1,2,first price\n3,2,first price\n"
    )
    code, _, errors = cli("bid", path, "--budget", 3)
    assert (code, "--auction first" in errors) == (2, True)
    assert cli("bid", path, "--budget", 3, "--auction", "first")[0] == 0
    with pytest.raises(InputError, match="second-price"):
        replay_bids(EVEN, 250, auction="first", method="fluid_program")
