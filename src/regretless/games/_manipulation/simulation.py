"""Play leaders against a follower whose weights are known. All meet the same games."""

import math
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import Executor
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.catalogue import Method
from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.driver import Progress, Verdict, drive
from regretless._core.result import Result, Row
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.parallel import ordered_map
from regretless.games._incentive_game import IncentiveGame, Move
from regretless.games._manipulation.knapsack import Known, best_move, best_unpaid
from regretless.games._manipulation.leader import IncentiveLeader

NO_OFFERS = "no_offers"
CONFIDENCE = 0.95
_POINTS = 100
_NO_BOUND = Certificate("regret", None, "none")


@dataclass(frozen=True)
class SeedsDone(Progress):
    """Progress, with the number of runs that are finished."""

    runs: int


@dataclass(frozen=True, kw_only=True)
class Study:
    """What to simulate. A shape stands for random games, and no weights for random ones."""

    game: IncentiveGame | tuple[int, int, int]
    policies: Mapping[str, Mapping[str, Any]]
    weights: Floats | None = None
    horizon: int = 40
    runs: int = 100
    seed: int = 0

    @property
    def steps(self) -> Indices:
        """The rounds after which regret is measured."""
        return np.unique([-(-self.horizon * at // _POINTS) for at in range(1, _POINTS + 1)])

    def drawn(self, seed: int) -> Known:
        """Return one seed's game and follower."""
        rng, game = np.random.default_rng([self.seed, seed]), self.game
        if isinstance(game, tuple):
            own = rng.dirichlet(np.ones(game[2]))
            game = IncentiveGame(rng.random(game), rng.random(game), leader_weights=own)
        drawn = rng.dirichlet(np.ones(len(game.objectives)))
        return Known(game, drawn if self.weights is None else self.weights)


@dataclass(frozen=True)
class Outcome:
    """For each policy, a row per seed: regret at each step, then the last offer's and its bound."""

    steps: Indices
    tables: Mapping[str, Floats]
    runs: int

    def curve(self, policy: str) -> Floats:
        """Return the mean regret so far, and the ends of its interval, at each step."""
        return interval(self.tables[policy][:, :-2])

    def standings(self) -> list[tuple[str, Floats]]:
        """List the policies, best first, each with its paired gap to the best."""
        finals = {policy: runs[:, -3] for policy, runs in self.tables.items()}
        order = sorted(finals, key=lambda policy: finals[policy].mean())
        return [(policy, interval(finals[policy] - finals[order[0]])) for policy in order]

    def to_dict(self) -> dict[str, Any]:
        """Return the curves as JSON-ready data, with null for NaN."""
        curves = [
            {"policy": policy, "measure": "regret", "steps": self.steps.tolist()}
            | _named(self.curve(policy))
            | {"finals": runs[:, -3].tolist(), "last_regret": _named(interval(runs[:, -2]))}
            | {"last_bound": _named(interval(runs[:, -1]))}
            for policy, runs in self.tables.items()
        ]
        gaps = [{"policy": policy} | _named(gap) for policy, gap in self.standings()]
        return {"runs": self.runs, "confidence": CONFIDENCE, "curves": curves, "gaps": gaps}

    def _rows(self) -> Iterator[Row]:
        yield "policy", "measure", "step", "mean", "low", "high"
        for policy in self.tables:
            for step, point in zip(self.steps.tolist(), self.curve(policy).T.tolist(), strict=True):
                yield policy, "regret", step, *("" if math.isnan(x) else x for x in point)


def interval(values: Floats) -> Floats:
    """Return the mean over the runs and the ends of Student's interval; NaN ends for one seed."""
    from scipy.special import stdtrit

    count, mean, radius = len(values), values.mean(axis=0), math.nan
    if count > 1:
        radius = stdtrit(count - 1, (1 + CONFIDENCE) / 2) * values.std(axis=0, ddof=1) / count**0.5
    return np.array([mean, mean - radius, mean + radius])


def _named(estimate: Floats) -> dict[str, Any]:
    values = np.where(np.isnan(estimate), None, estimate).tolist()  # type: ignore[call-overload]
    return dict(zip(("mean", "low", "high"), values, strict=True))


def simulate(
    study: Study,
    *,
    executor: Executor | None = None,
    time_limit: float | None = None,
    progress: Callable[[SeedsDone], None] | None = None,
) -> Result[Outcome]:
    """Run every seed, or those that a limit allows."""
    finished: list[Floats] = []

    def run_all(study: Study, _: object) -> Iterator[None]:
        with closing(ordered_map(partial(_run_seed, study), range(study.runs), executor)) as done:
            for run in done:
                finished.append(run)
        yield

    def judge(_: None) -> Verdict[Outcome]:
        table = np.array(finished)
        runs = {name: table[:, at] for at, name in enumerate(study.policies if finished else ())}
        outcome = Outcome(study.steps, runs, len(finished))
        return Verdict(outcome, _NO_BOUND, len(finished) == study.runs, 0.0)

    def report(now: Progress) -> None:
        if progress is not None:
            progress(SeedsDone(now.method, now.seconds, now.bound, len(finished)))

    words: dict[str, Any] = dict.fromkeys(("question", "source", "accepts", "certifies"), "")
    method = Method(name="simulation", follows="text", propose=run_all, **words)
    limits: dict[str, Any] = {"time_limit": time_limit, "progress": report}
    result = drive("simulate", study, [method], judge, start=lambda: None, **limits)
    return replace(result, method=method.name)


def _run_seed(study: Study, seed: int) -> Floats:
    known = study.drawn(seed)
    return np.array([_run(study, known, settings, seed) for settings in study.policies.values()])


def _run(study: Study, known: Known, settings: Mapping[str, Any], seed: int) -> list[float]:
    game = known.game

    def played(move: Move) -> tuple[int, float]:
        response = game._respond(move, known.weights)
        return response, game._earned(move, response)

    _, optimum = played(best_move(known))
    if settings["method"] == NO_OFFERS:
        regret = max(optimum - played(best_unpaid(known))[1], 0.0)
        return [*(regret * study.steps), regret, math.nan]
    rng = np.random.default_rng([study.seed, seed, 1])
    leader = IncentiveLeader(game, horizon=study.horizon, rng=rng, **settings)
    marks, curve, total, regret, bound = set(study.steps.tolist()), [], 0.0, 0.0, 0.0
    for round_ in range(1, study.horizon + 1):
        checkpoint()
        move, _ = leader._pick()
        if round_ == study.horizon:
            bound = leader._evidence.certificate(move, move in leader._accepted).bound or 0.0
        response, earned = played(move)
        leader._learn(move, response)
        regret = max(optimum - earned, 0.0)  # An offer accepted on a tie can beat it by a hair.
        total += regret
        if round_ in marks:
            curve.append(total)
    return [*curve, regret, bound]
