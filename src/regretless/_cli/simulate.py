"""`regretless simulate`. A spec's "kind" says which area runs it."""

import json
import re
import tomllib
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Jobs, Output, Reading, Scheduler
from regretless._io.options import MAX_CELLS
from regretless._io.source import Source, open_source

_KINDS = {"bandits": "regretless._cli.bandits", "incentives": "regretless._cli.incentives"}
"""Each module has `run(request) -> int`. Input other than a spec goes to the first."""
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


@dataclass(frozen=True, kw_only=True)
class Request:
    """All that the command was told. `settings` are those that override a spec's."""

    source: Source | None
    spec: dict[str, Any] | None
    arms: str | None
    noise: float | None
    policies: Sequence[str]
    settings: dict[str, Any]
    jobs: int
    scheduler: str | None
    time_limit: float | None
    columns: Columns
    reading: Reading
    output: Output


def simulate(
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
    time_limit: Annotated[float | None, _Search] = None,
    columns: Columns = _USUAL_COLUMNS,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Compare bandit policies on made-up arms or on a log.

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
    time_limit
        Seconds after which to print the runs that are finished. Ctrl-C does so at any time.
    """
    options.require_amounts(noise=noise, time_limit=time_limit, seed=seed)
    if (file is None) == (arms is None):
        raise InputError("Give either a file or --arms, as in: regretless simulate --arms 0.1,0.15")
    output.prepare(*([] if file is None else [file]))
    max_cells = MAX_CELLS if reading.max_cells is None else reading.max_cells
    source = None if file is None else open_source(file, max_cells)
    spec = None if source is None else _spec(source)
    kind = str((spec or {}).get("kind", "bandits")).strip().casefold()
    if kind not in _KINDS:
        raise InputError(f'{file}: the spec\'s own "kind" must be one of: {", ".join(_KINDS)}.')
    settings = {"horizon": horizon, "runs": runs, "seed": seed}
    request = Request(
        source=source,
        spec=spec,
        arms=arms,
        noise=noise,
        policies=policies or (),
        settings={name: value for name, value in settings.items() if value is not None},
        jobs=jobs,
        scheduler=scheduler,
        time_limit=time_limit,
        columns=columns,
        reading=reading,
        output=output,
    )
    return int(import_module(_KINDS[kind]).run(request))


def _spec(source: Source) -> dict[str, Any] | None:
    """Parse the file, unless it is a table."""
    is_json = source.suffix == ".json" or source.opening.startswith("{")
    if not (is_json or source.suffix == ".toml" or _TOML.search(source.opening)):
        return None
    text = source.text().replace("\r\n", "\n").replace("\r", "\n")
    try:
        spec = json.loads(text, object_pairs_hook=_unique) if is_json else tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(
            f"{source.name} is not valid {'JSON' if is_json else 'TOML'}: {error}."
        ) from None
    if not isinstance(spec, dict):
        raise InputError(f'{source.name}: a spec is an object with "environments" and "policies".')
    return spec


def _unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for key, value in pairs:
        if key in found:
            raise ValueError(f"the key {key!r:.40} occurs twice in one object")
        found[key] = value
    return found
