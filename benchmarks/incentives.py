"""Regret of the leaders on random games, and the time that a round takes."""

from timing import duration, heading, row, run_sections, timed  # isort: skip

from functools import partial

from regretless import games
from regretless._numerics.curves_view import estimate
from regretless.games._incentives.study import Study, simulate

POLICIES = {"no_offers": {"method": "no_offers"}} | {
    f"{method}:{variant}": {"method": method, "candidates": variant}
    for method in ("eu", "long_eu")
    for variant in ("full", "middle", "random")
}


def regret():
    heading("Policy", "2 objectives", "5 objectives")
    studies = (Study(game=(2, 2, depth), policies=POLICIES, runs=200) for depth in (2, 5))
    outcomes = [simulate(study).solution for study in studies]
    for policy in POLICIES:
        curves = (outcome.curve(policy) for outcome in outcomes)
        row(f"`{policy}`", *(estimate(curve.mean[-1], *curve.intervals[-1]) for curve in curves))


def _play(known, rounds):
    leader = games.IncentiveLeader(known.game, horizon=1000, rng=0)
    for _ in range(rounds):
        offer = leader.choose()
        leader.update(offer, known.game.respond(offer, known.weights))


def speed():
    heading("Actions, responses, objectives", "A round, bound included")
    for shape in [(2, 2, 2), (5, 5, 5), (20, 20, 5), (5, 5, 20)]:
        play = partial(_play, Study(game=shape, policies={}).drawn(0), 10)
        play()
        row(", ".join(map(str, shape)), duration(timed(play)[0] / 10))


if __name__ == "__main__":
    run_sections(regret, speed)
