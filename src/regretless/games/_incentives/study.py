"""For `regretless simulate`: read a spec, and play leaders against a follower of known weights."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._io.labels import Names, counted, listed, quoted
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.curves import SIMULATION, Curves, summarised
from regretless._numerics.curves_view import Plan
from regretless.games._incentives.leader import IncentiveLeader
from regretless.games._incentives.methods import POLICIES, best_move, best_unpaid
from regretless.games._incentives.model import IncentiveGame, Known, Move, finite, size_of

NO_OFFERS = "no_offers"
_POINTS = 100
_NO_BOUND = Certificate("regret", None, "none")
_LEGEND = (
    "Regret is the leader's payoff lost against the best offer for the true weights, so a line "
    "that flattens has found a good offer. The table's last bound is what the leader could prove "
    "about its last offer, on average. "
)
_SIZES = ("actions", "responses", "objectives")
_GAME_KEYS = ("payoffs", "objectives", "leader_weights", "cap")
_KEYS = ("kind", "horizon", "runs", "seed", "policies", "follower_weights", "random", *_GAME_KEYS)
_METHODS = (*POLICIES, NO_OFFERS)
_TINY = IncentiveGame([[[0]]], [[[0]]], leader_weights=[1])
_MOST_ROUNDS = 10**8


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
    progress: Callable[[Progress], None] | None = None,
) -> Result[Curves]:
    """Measure each policy's "regret" so far, its "last_round", and that offer's "last_bound"."""
    game, weights = study.game, "drawn at random" if study.weights is None else "as given"
    games, shape = (
        ("Random games", game) if isinstance(game, tuple) else ("A game", game.leader.shape)
    )
    rounds = counted(study.horizon, "round")
    setting = f"{games} of {size_of(shape)}, the follower's weights {weights}, after {rounds}"
    plan = Plan(study.runs, {"incentives": setting}, _LEGEND)
    run = Run("simulate", SIMULATION.name, time_limit=time_limit, progress=progress, problem=plan)
    finished = SIMULATION.run(run, partial(_run_seed, study), study.runs, executor)
    return run.result(_curves(study, finished), _NO_BOUND)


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
            bound = leader._deduced.certificate(move, move in leader._accepted).bound or 0.0
        response, earned = played(move)
        leader._learn(move, response)
        regret = max(optimum - earned, 0.0)  # An offer accepted on a tie can beat it by a hair.
        total += regret
        if round_ in marks:
            curve.append(total)
    return [*curve, regret, bound]


def simulation(
    spec: Mapping[str, Any],
    settings: Mapping[str, Any],
    policies: Sequence[str] | None,
    max_cells: int,
) -> Callable[..., Result[Curves]]:
    """Check a spec. `settings` and `policies` come from flags, and override its own."""
    spec = _keyed(spec, _KEYS, "the spec") | dict(settings)
    game = _shape(spec, max_cells) if "random" in spec else _game(spec)
    study = Study(
        game=game,
        policies=_policies(policies or spec.get("policies", _METHODS)),
        horizon=whole("horizon", spec.get("horizon", Study.horizon), 1, _MOST_ROUNDS),
        runs=whole("runs", spec.get("runs", Study.runs), 1),
        seed=whole("seed", spec.get("seed", Study.seed)),
    )
    if "follower_weights" in spec:
        weights = study.drawn(0).game._shares(spec["follower_weights"], "follower_weights")
        study = replace(study, weights=weights)
    return partial(simulate, study)


def _keyed(table: Any, keys: Sequence[str], where: str) -> dict[str, Any]:
    """Match a table's keys whatever their case and spacing, and refuse any others."""
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table with {listed(keys)}, not {table!r:.60}.")
    found, names = {}, Names(keys)
    for name, value in table.items():
        if (place := names.find(name)) is None:
            raise InputError(f"{where} has the unknown key {quoted(name)}. Use {listed(keys, 20)}.")
        if keys[place] in found:
            raise InputError(f"{where} gives {quoted(keys[place])} twice. Remove one.")
        found[keys[place]] = value
    return found


def _shape(spec: Mapping[str, Any], max_cells: int) -> tuple[int, int, int]:
    if clash := [name for name in _GAME_KEYS if name in spec]:
        raise InputError(f'"random" draws whole games, so {listed(clash)} cannot stand beside it.')
    sizes = _keyed(spec["random"], _SIZES, "random")
    rows, columns, depth = (whole(f"random.{name}", sizes.get(name, 2), 1) for name in _SIZES)
    # The candidates hold a payment for every payoff at each trial weight.
    if (cells := math.prod((rows, columns, depth, 2 * depth + 33))) > max_cells:
        raise InputError(f"random: such games need {cells:,} cells. Raise --max-cells.")
    return rows, columns, depth


def _game(spec: Mapping[str, Any]) -> IncentiveGame:
    payoffs = spec.get("payoffs")
    if not _filled(payoffs) or not all(map(_filled, spec["payoffs"].values())):
        raise InputError(
            'give "payoffs", as in payoffs.ACTION.RESPONSE = {leader = [1, 2], follower = [3, 4]}'
            ', or "random", as in random = {actions = 2, responses = 2, objectives = 2}.'
        )
    if "leader_weights" not in spec:
        raise InputError('"leader_weights" is missing. Give what each objective is worth to it.')
    rows, own = spec["payoffs"], finite("leader_weights", spec["leader_weights"])
    responses = list(dict.fromkeys(response for row in rows.values() for response in row))
    cells = np.array(
        [[_cell(row, action, one, own.size) for one in responses] for action, row in rows.items()]
    )
    return IncentiveGame(
        cells[:, :, 0],
        cells[:, :, 1],
        leader_weights=own,
        cap=spec.get("cap"),
        actions=list(rows),
        responses=responses,
        objectives=spec.get("objectives"),
    )


def _filled(table: object) -> bool:
    return isinstance(table, Mapping) and bool(table)


def _cell(row: Mapping[str, Any], action: str, response: str, count: int) -> list[Any]:
    where, sides = f"payoffs.{quoted(action)}.{quoted(response)}", ("leader", "follower")
    if response not in row:
        raise InputError(f"{where} is missing. Every action needs the same responses.")
    cell = _keyed(row[response], sides, where)
    vectors = [finite(f"{where}.{side}", cell.get(side, ())) for side in sides]
    for side, vector in zip(sides, vectors, strict=True):
        if vector.shape != (count,):
            raise InputError(f"{where}.{side} needs a list of {count} numbers, as leader_weights.")
    return vectors


def _policies(given: Any) -> dict[str, dict[str, Any]]:
    items: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        items += _typed(entry.split(",")) if isinstance(entry, str) else [entry]
    if not items:
        raise InputError(f"No policy is named. Choose from {listed(_METHODS)}.")
    return dict(map(_policy, items))


def _typed(parts: Iterable[str]) -> list[dict[str, Any]]:
    """Read "eu", "eu:middle" or "eu:candidates=middle,margin=0.1"."""
    items: list[dict[str, Any]] = []
    for part in filter(None, map(str.strip, parts)):
        setting = part
        if ":" in part or "=" not in part or not items:
            kind, _, setting = part.partition(":")
            items.append({"kind": kind})
        if setting:
            name, _, value = (text.strip() for text in setting.rpartition("="))
            try:
                items[-1][name or "candidates"] = float(value)
            except ValueError:
                items[-1][name or "candidates"] = value.lower()
    return items


def _policy(item: Any) -> tuple[str, dict[str, Any]]:
    settings = _keyed(item, ("kind", "candidates", "margin"), "a policy")
    kind = str(settings.pop("kind", ""))
    if (place := Names(_METHODS).find(kind)) is None:
        raise InputError(f"there is no policy {quoted(kind)}. Choose from {listed(_METHODS)}.")
    method = _METHODS[place]
    if method != NO_OFFERS:
        IncentiveLeader(_TINY, horizon=1, method=method, **settings)
    elif settings:
        raise InputError(f"{NO_OFFERS} takes no settings. Remove {listed(settings)}.")
    parts = [one if name == "candidates" else f"{name}={one}" for name, one in settings.items()]
    return f"{method}:{','.join(parts)}".rstrip(":"), settings | {"method": method}
