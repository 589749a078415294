"""What every kind of `regretless simulate` shares: workers, the bar, limits and the JSON."""

from collections.abc import Callable, Sequence
from typing import Any, cast

from regretless._cli import stopwatch
from regretless._cli.simulate import Request
from regretless._cli.terminal import bar_towards
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io.workers import workers
from regretless._numerics.curves import Curves
from regretless._numerics.runs import RunsDone
from regretless._numerics.standings import standings
from regretless._report.bandits import summary


def simulated(
    request: Request, runs: int, simulate: Callable[..., Result[Curves]]
) -> tuple[Result[Curves], str]:
    """Return the runs that the limits allow, and a sentence on what their intervals mean."""

    def describe(progress: RunsDone) -> tuple[str, float, str]:
        return "simulating", progress.runs, f"{progress.runs:,} of {runs:,} runs"

    stopped_by = "the time limit"
    with workers(request.jobs, request.scheduler) as executor, bar_towards(runs, describe) as bar:
        limit = stopwatch.remaining(request.time_limit)
        try:
            result = simulate(time_limit=limit, executor=executor, progress=bar)
        except Interrupted as interrupt:
            result, stopped_by = cast(Result[Curves], interrupt.result), "Ctrl-C"
    return result, summary.meaning(result.solution, runs, stopped_by)


def with_standings(result: Result[Curves], notes: Sequence[str] = ()) -> dict[str, Any]:
    """Return the result as JSON-ready data."""
    data = result.to_dict()
    data["solution"]["standings"] = [one.to_dict() for one in standings(result.solution)]
    return data | {"read_as": list(notes)}
