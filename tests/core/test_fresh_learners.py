"""Learners outside `bandits` draw a fresh seed, and report the one that repeats them."""

from functools import partial

import pytest

from regretless import games, markets

GAME = games.IncentiveGame([[[0, 0], [1, 1]]], [[[1, 0], [0, 0]]], leader_weights=[0.5, 0.5])


def entrants(market):
    chosen = []
    for step in range(60):
        chosen.append(market.choose(step, range(1000)))
        market.update(0.0, done=True)
    return chosen


@pytest.mark.parametrize(
    ("make", "draws"),
    [
        (partial(markets.DeepMarket, entry=1), entrants),
        (
            partial(games.IncentiveLeader, GAME, method="eu", candidates="random"),
            lambda one: one.to_dict(),
        ),
    ],
)
def test_the_reported_seed_repeats_a_learner_and_is_saved(make, draws):
    one, other = make(), make()
    assert type(one).from_dict(one.to_dict()).seed == one.seed != other.seed
    assert draws(make(rng=one.seed)) == draws(one) != draws(other)
