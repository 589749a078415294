"""`simulate`: run policies against environments whose truth is known, on common random numbers."""

import pickle
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, whole
from regretless._core.labels import distinct
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, seeded
from regretless._core.seeds import repeatable
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.curves import SIMULATION, Curves, summarised
from regretless._numerics.curves_view import Plan, view
from regretless.bandits._simulation.entrants import Maker, maker, policy_label
from regretless.bandits._simulation.environments import Custom
from regretless.bandits._simulation.rounds import Environment, Measures

_MOST_RUNS = 1_000_000
_MOST_ROUNDS = 10**15
_ROUNDS_PER_JOB = 200_000
_LEAST_JOBS = 64
_NO_BOUND = Certificate("how the policies will do beyond these simulated runs", None, "none")


@dataclass(frozen=True)
class _Match:
    """One policy in one environment."""

    names: tuple[str, str]
    environment: Environment
    make: Maker
    marks: Indices


def simulate(
    policies: Any,
    environments: Any,
    *,
    horizon: int | None = None,
    runs: int = 100,
    points: int = 50,
    time_limit: float | None = None,
    rng: Seed = 0,
    executor: Executor | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Curves]:
    """Run every policy in every environment, and average over runs with 95% intervals.

    In one run all policies meet the same contexts and the same luck. A curve does not depend
    on what else is simulated, or on how the work is split.

    Parameters
    ----------
    policies
        One, a list, or a mapping from labels. Each is a name such as "ucb1"; a class or function
        that takes the arms (and `rng` if it has that parameter); or a policy to copy for each run.
        Our classes, also in a `functools.partial`, get the settings that the environment knows,
        such as its noise. Your own policy needs `choose(context, available)`, which returns an arm
        or something with an `.arm`, and `update(that, reward)`.
    environments
        One, a list, or a mapping from labels. See `Round` for writing your own.
    horizon
        Rounds in a run. The default is 10,000, or half of a replayed log.
    runs
        How many runs, each with new luck, are averaged.
    points
        At how many evenly spaced rounds the curves are measured.
    time_limit
        Seconds. At the limit, the result holds the runs that were finished.
    executor
        Shares out the runs. With processes, policies and environments must be picklable.

    Examples
    --------
    >>> from regretless import bandits
    >>> clicks = bandits.Bernoulli({"old": 0.10, "new": 0.15})
    >>> curves = bandits.simulate(["uniform", "thompson"], clicks, horizon=5000).solution
    >>> round(curves.curve("uniform").mean[-1])  # Half of 5,000 rounds lose 0.05.
    125
    >>> bool(curves.curve("thompson").intervals[-1, 1] < 25)
    True
    """
    runs = whole("runs", runs, 1, _MOST_RUNS)
    horizon = None if horizon is None else whole("horizon", horizon, 1, _MOST_ROUNDS)
    matches = _matches(policies, environments, horizon, whole("points", points, 1, 100_000))
    if isinstance(executor, ProcessPoolExecutor):
        _require_picklable(matches)
    run = Run("simulate", SIMULATION.name, time_limit=time_limit, progress=progress)
    worlds = {match.names[0]: match for match in matches}
    run.problem = Plan(runs, {name: _setting(match) for name, match in worlds.items()})
    run.notes = [note for match in worlds.values() for note in match.environment._notes]
    play = partial(_run_matches, matches, int(seeded(rng).integers(1 << 63)))
    finished = SIMULATION.run(run, play, runs, executor, _runs_per_job(matches, runs))
    return run.result(_curves(matches, finished), _NO_BOUND)


def _setting(match: _Match) -> str:
    world = match.environment
    rounds = counted(int(match.marks[-1]), "row" if world._unaveraged(match.marks)[-1] else "round")
    return f"{match.names[0]}: {counted(len(world.arms), 'arm')}, after {rounds}"


def _labelled(what: str, given: Any, label: Callable[[Any], str]) -> dict[str, Any]:
    if isinstance(given, Mapping):
        names, things = [str(name) for name in given], list(given.values())
    else:
        things = list(given) if isinstance(given, list | tuple) else [given]
        names = [label(thing) for thing in things]
    if not things:
        raise InputError(f"There are no {what}. Name at least one.")
    return dict(zip(distinct(names), things, strict=True))


def _environment_label(environment: Any) -> str:
    return environment._name if isinstance(environment, Environment) else type(environment).__name__


def _matches(policies: Any, environments: Any, horizon: int | None, points: int) -> list[_Match]:
    matches = []
    for where, given in _labelled("environments", environments, _environment_label).items():
        environment = given if isinstance(given, Environment) else Custom(given)
        rounds = environment._horizon(horizon)
        marks = np.unique([-(-rounds * point // points) for point in range(1, points + 1)])
        for who, entrant in _labelled("policies", policies, policy_label).items():
            try:
                make = maker(entrant, environment.arms, environment._hints(rounds))
            except InputError as error:
                raise _blamed((where, who), error) from None
            matches.append(_Match((where, who), environment, make, marks))
    return matches


def _blamed(names: tuple[str, str], error: object) -> InputError:
    return InputError(f"Policy {quoted(names[1])} in {quoted(names[0])}: {error}")


def _require_picklable(matches: Sequence[_Match]) -> None:
    for match in matches:
        try:
            pickle.dumps(match)
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            problem = f"It cannot be sent to another process ({error})."
            advice = "Define it at the top of a module, or use threads."
            raise _blamed(match.names, f"{problem} {advice}") from None


def _runs_per_job(matches: Sequence[_Match], runs: int) -> int:
    rounds = sum(int(match.marks[-1]) for match in matches)
    return max(1, min(_ROUNDS_PER_JOB // rounds, runs // _LEAST_JOBS))


def _run_matches(matches: Sequence[_Match], root: int, run: int) -> list[Measures]:
    return [_run(match, root, run) for match in matches]


def _run(match: _Match, root: int, run: int) -> Measures:
    luck, own = (np.random.default_rng(root + (2 * run + side << 63)) for side in range(2))
    try:
        with repeatable(own.spawn(1)[0]):
            return match.environment._run(match.make(own), match.marks, luck)
    except InputError as error:
        raise _blamed(match.names, error) from None


def _curves(matches: Sequence[_Match], finished: Sequence[Sequence[Measures]]) -> Curves:
    curves = []
    for position, match in enumerate(matches if finished else ()):
        unaveraged = match.environment._unaveraged(match.marks)
        for measure in finished[0][position]:
            runs: list[Floats] = [outcome[position][measure] for outcome in finished]
            curves.append(summarised((*match.names, measure), match.marks, runs, unaveraged))
    return Curves(tuple(curves), len(finished))


QUESTION = Question(methods=[SIMULATION], view=view)
