"""`regretless simulate`. A spec's "kind" may hand it to a question of another area."""

import re
import tomllib
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core import index
from regretless._core.clock import seconds_left, within
from regretless._core.errors import InputError, naming, whole
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.answers import parse_json
from regretless._io.flags import Amount, File, Job, Jobs, Reading, Scheduler, given
from regretless._io.options import MAX_CELLS
from regretless._io.reading import read_table
from regretless._io.source import Source, open_source
from regretless._io.workers import workers
from regretless.bandits._simulation import simulate
from regretless.bandits._simulation.reading import (
    Spec,
    column_per_arm,
    environment_of,
    is_log,
    listed_means,
    read_spec,
    typed_means,
    typed_policies,
    usual_policies,
)
from regretless.bandits._simulation.replay import Replay
from regretless.bandits._simulation.rounds import Environment

_OTHER_KINDS = {"incentives": "optimal_offer"}
"""Specs for another area, and the question whose folder has a `study.simulation` for them."""
_TOML = re.compile(r"""\[environments|(^|[\r\n])[ \t]*["']?kind["']?[ \t]*=[ \t]*["']""")

_Question = Parameter(group=options.QUESTION)
_Search = Parameter(group=options.SEARCH)


@Parameter(name="*", group=Group("Columns of a log (usual names are found unasked)", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column of a log holds what.

    Parameters
    ----------
    arm
        The arm that was chosen.
    reward
        What it earned: numbers, or yes and no.
    probability
        The chance that it had. Without this, arms must have been chosen uniformly.
    context
        What was known before the choice, as in age,country.
    """

    arm: str | None = None
    reward: str | None = None
    probability: str | None = None
    context: list[str] | None = None


_USUAL_COLUMNS = Columns()


def command(
    file: File | None = None,
    /,
    *,
    arms: Annotated[str | None, _Question, Parameter(allow_leading_hyphen=True)] = None,
    noise: Amount = None,
    policies: Annotated[
        list[str] | None, _Question, Parameter(name=("--policies", "--policy"))
    ] = None,
    horizon: Annotated[float | None, _Question] = None,
    runs: Annotated[int | None, _Search] = None,
    seed: Annotated[int | None, _Search] = None,
    jobs: Jobs = 1,
    scheduler: Scheduler = None,
    columns: Columns = _USUAL_COLUMNS,
    reading: Reading = Reading(),
) -> Job:
    """Compare multi-armed bandit policies on made-up arms or on a log.

    Every policy meets the same luck. Regret is the reward lost against the best arm.

    Examples:

        regretless simulate --arms old=0.10,new=0.15     clicks; the usual policies
        regretless simulate --arms 5,5.5,7 --noise 2     normal rewards
        regretless simulate arms.csv --report out.html   name and mean, or a column per arm
        regretless simulate log.csv --arm variant --reward clicked --context device
        regretless simulate arms.csv --policies ucb1,epsilon_greedy:epsilon=0.05
        regretless simulate spec.toml --runs 1000 --jobs 4

    A spec, in TOML or JSON, runs every policy in every environment:

        horizon = 5000
        policies = ["thompson", {kind = "thompson", discount = 0.99}]
        [environments.swapping]
        kind = "bernoulli"
        means = {old = [0.1, 0.5], new = [0.5, 0.1]}
        period = 1000

    A spec with kind = "incentives" compares leaders who learn what to pay a follower, over 40
    rounds by default. See examples/supplier.toml and docs/incentives.md.

    Parameters
    ----------
    file
        A table of arms, a log to replay, a .toml or .json spec, or - for standard input.
    arms
        Instead of a file, each arm's mean reward: 0.1,0.15 or old=0.1,new=0.15.
    noise
        The standard deviation of normal rewards. Without it, rewards are 1 or 0.
    policies
        Names from `regretless methods`, each with any settings after a colon. May be repeated.
    horizon
        Rounds in a run: 10,000 by default, or half of a log.
    runs
        How many runs to average; 100 by default.
    seed
        Seed for all of them; 0 by default.
    """
    options.require_amounts(noise=noise)
    if (file is None) == (arms is None):
        raise InputError("Give either a file or --arms, as in: regretless simulate --arms 0.1,0.15")
    max_cells = MAX_CELLS if reading.max_cells is None else reading.max_cells
    source = None if file is None else open_source(file, max_cells)
    flags: dict[str, Any] = {"horizon": horizon, "runs": runs, "seed": seed}
    flags = {name: value for name, value in flags.items() if value is not None}
    if source is None:
        _refuse(given(columns), None, "--arms")
        spec = _of(environment_of(typed_means(arms or ""), noise))
    elif (data := _parsed(source)) is None:
        spec = _from_table(source, noise, given(columns), reading)
    else:
        other = _other_kind(source, data)
        _refuse(given(columns), noise, "this spec" if other else "a spec, which has a key for it")
        with naming(source.name):
            if other:
                return _job(other.simulation(data, flags, policies, max_cells), jobs, scheduler)
            spec = read_spec(data, Path(source.name).parent, given(reading))
    named = typed_policies(",".join(policies)) if policies else spec.policies
    settings = spec.settings | flags
    settings["rng"] = whole("seed", settings.pop("seed", 0))
    worlds = spec.environments
    simulation = partial(simulate, named or usual_policies(worlds), worlds, **settings)
    return replace(_job(simulation, jobs, scheduler), notes=spec.notes)


def _job(simulation: Callable[..., Result[Any]], jobs: int, scheduler: str | None) -> Job:
    def ask(time_limit: float | None, progress: Any) -> Result[Any]:
        # Reaching the workers counts against the limit too.
        with within(time_limit), workers(jobs, scheduler) as executor:
            return simulation(time_limit=seconds_left(), executor=executor, progress=progress)

    return Job(ask)


def _parsed(source: Source) -> dict[str, Any] | None:
    """Parse a spec. A table is none."""
    if source.suffix == ".json" or source.opening.startswith("{"):
        if not isinstance(spec := parse_json(source), dict):
            raise InputError(f'{source.name}: a spec is an object with "environments".')
        return spec
    if not (source.suffix == ".toml" or _TOML.search(source.opening)):
        return None
    text = source.text().replace("\r\n", "\n").replace("\r", "\n")
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not valid TOML: {error}.") from None


def _other_kind(source: Source, spec: dict[str, Any]) -> ModuleType | None:
    if (kind := str(spec.get("kind", "bandits")).strip().casefold()) == "bandits":
        return None
    if (entry := index.find(_OTHER_KINDS.get(kind, ""))) is None:
        kinds = ", ".join(["bandits", *_OTHER_KINDS])
        raise InputError(f'{source.name}: the spec\'s own "kind" must be one of: {kinds}.')
    return import_module(f"regretless.{entry.folder}.study")


def _from_table(
    source: Source, noise: float | None, columns: dict[str, Any], reading: Reading
) -> Spec:
    """Read a column of rewards per arm, a log, or names and means."""
    table = read_table(source, sheet=reading.sheet)
    if not columns and (wide := column_per_arm(table, noise, reading.decimal)):
        return _of(*wide)
    if columns or is_log(table):
        _refuse({}, noise, "a log")
        names = [name for item in columns.pop("context", ()) for name in item.split(",")]
        return _of(Replay(table, context=names, **columns, **given(reading)))
    means, notes = listed_means(table, reading.decimal, source.max_cells)
    return _of(environment_of(means, noise), notes)


def _of(environment: Environment, notes: tuple[str, ...] = ()) -> Spec:
    return Spec({environment._name: environment}, notes=notes)


def _refuse(columns: dict[str, Any], noise: float | None, what: str) -> None:
    for flag in [*columns, *["noise"] * (noise is not None)]:
        raise InputError(f"--{flag} does not apply to {what}. Leave it out.")
