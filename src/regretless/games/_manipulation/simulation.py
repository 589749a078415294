"""Play leaders against a follower whose weights are known. All meet the same games."""

import math
from collections.abc import Callable, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.question import Listing
from regretless._core.result import Result
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.curves import Curves, summarised
from regretless._numerics.runs import RunsDone, repeat
from regretless.games._incentive_game import IncentiveGame, Move
from regretless.games._manipulation.knapsack import Known, best_move, best_unpaid
from regretless.games._manipulation.leader import IncentiveLeader

NO_OFFERS = "no_offers"
_POINTS = 100
_NO_BOUND = Certificate("regret", None, "none")
_SIMULATION = Listing(
    name="common_random_numbers",
    question="simulate",
    source="Kahn and Marshall 1953",
    follows="after",
    accepts="leaders who make offers",
    certifies="nothing; the curves have intervals",
)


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


def simulate(
    study: Study,
    *,
    time_limit: float | None = None,
    executor: Executor | None = None,
    progress: Callable[[RunsDone], None] | None = None,
) -> Result[Curves]:
    """Measure each policy's "regret" so far, its "last_round", and that offer's "last_bound"."""
    return repeat(
        _SIMULATION,
        partial(_run_seed, study),
        partial(_curves, study),
        _NO_BOUND,
        runs=study.runs,
        time_limit=time_limit,
        executor=executor,
        progress=progress,
    )


def _curves(study: Study, runs: list[Floats]) -> Curves:
    steps, curves = study.steps, []
    for at, policy in enumerate(study.policies if runs else ()):
        table = np.array([run[at] for run in runs])
        measures = np.split(table, [-2, -1], axis=1)
        for name, values in zip(("regret", "last_round", "last_bound"), measures, strict=True):
            if not np.isnan(values).all():
                marks = steps[-values.shape[1] :]
                names = "incentives", policy, name
                curves.append(summarised(names, marks, list(values), np.zeros(len(marks))))
    return Curves(tuple(curves), len(runs))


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
