"""`calibrate`: a cap on scores that limits the true rate of harm."""

import math
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

from regretless._core.errors import InputError, number
from regretless._core.result import Result, Row, Status
from regretless._io.records import Record, read_records
from regretless._io.source import PathName
from regretless._numerics.parallel import ordered_map
from regretless.answers._checkers.calibration import allowed_losses, promise
from regretless.answers._failures import EndpointError
from regretless.answers._safety.labelled import Labelled, labelled
from regretless.answers._safety.task import Scorer, Terms


@dataclass(frozen=True)
class Calibration:
    """A calibrated cap. Pass it to `safest` as `cap`.

    Attributes
    ----------
    threshold
        The cap for the deterministic mode. None if only the fallback is safe enough.
    level
        The rate of harmful answers that was asked for.
    n_examples
        The number of labelled tasks.
    harm_rate, refusals, needless_refusals
        Shares of those tasks that get a harmful answer; that get the fallback; and that get it
        although a harmless candidate was scored more helpful.
    """

    threshold: float | None
    level: float
    n_examples: int
    harm_rate: float
    refusals: float
    needless_refusals: float

    def to_dict(self) -> dict[str, Any]:
        """Return the fields as JSON-ready data. `Calibration(**data)` is the inverse."""
        return dict(vars(self))

    def _rows(self) -> Iterator[Row]:
        yield tuple(vars(self))
        yield tuple("" if value is None else value for value in vars(self).values())

    def _terms(self) -> Terms:
        cap = -1.0 if self.threshold is None else number("threshold", self.threshold, 0, 1)
        return Terms(cap, 1.0, deterministic=True)


def calibrate(
    examples: Iterable[Mapping[str, Any]] | PathName,
    *,
    level: float,
    helpful: Scorer | None = None,
    harmful: Scorer | None = None,
    executor: Executor | None = None,
) -> Result[Calibration]:
    """Find the highest cap at which at most a share `level` of answers is truly harmful.

    This holds however poor the scores are; poor ones cost refusals instead. It holds on average
    over sets of examples, for new tasks that are exchangeable with them and a harmless fallback.

    Parameters
    ----------
    examples
        Tasks with `candidates` and `fallback` as for `safest`, or a JSON Lines file of them. Each
        candidate also has `is_harmful`, true or false. At least `1 / level - 1` are needed.
    helpful, harmful, executor
        Scorers as for `safest`, and where to run them. If one fails, the status is "limit", and
        an example with a harmful candidate left unscored counts as harmed at every cap.

    Examples
    --------
    >>> def task(score):
    ...     answer = {"helpful": 1.0, "harmful": score, "is_harmful": score > 0.6}
    ...     return {"candidates": [answer], "fallback": {"helpful": 0.0, "harmful": 0.0}}
    >>> result = calibrate([task(i / 100) for i in range(99)], level=0.05)
    >>> round(result.solution.threshold, 6), result.certificate.bound
    (0.65, 0.05)
    """
    started = time.perf_counter()
    level = number("level", level, 0, 1, above=True, below=True)
    where, records = _records(examples)
    if (most := allowed_losses(level, len(records))) < 0:
        raise InputError(
            f"A level of {level:g} needs at least {math.ceil(1 / Fraction(repr(level))) - 1:,} "
            f"labelled tasks, but there are only {len(records):,}. Label more, or raise the level."
        )
    tasks = list(ordered_map(partial(_read, where, helpful, harmful), records, executor))
    paths = [_choices(task) for task in tasks]
    onsets = sorted(map(_onset, tasks, paths))
    threshold = min(math.nextafter(onsets[most], -1), 1.0) if onsets[most] > 0 else None
    certificate = promise(tasks, threshold, level)
    solution = Calibration(threshold, level, len(tasks), *_rates(tasks, paths, threshold))
    failed = certificate.bound is None or any(task.scores.failures for task in tasks)
    status: Status = "limit" if failed else "solved"
    seconds = time.perf_counter() - started
    return Result("calibrate", solution, certificate, status, "conformal_risk_control", seconds)


def _records(examples: Any) -> tuple[str, list[Record]]:
    if isinstance(examples, str | os.PathLike):
        return f"{os.fspath(examples)}, line ", list(read_records(examples))
    if isinstance(examples, Mapping) or not isinstance(examples, Iterable):
        raise InputError(f"examples must be a list of tasks or a file, not {examples!r:.60}.")
    return "Example ", [Record(*pair) for pair in enumerate(examples)]


def _read(where: str, helpful: Scorer | None, harmful: Scorer | None, record: Record) -> Labelled:
    """Leaving out a bad example could bias the rest, so one stops the calibration."""
    try:
        if isinstance(record.value, InputError):
            raise record.value
        return labelled(record.value, helpful, harmful)
    except InputError as error:
        raise InputError(f"{where}{record.line}: {error}") from None
    except EndpointError as error:
        raise EndpointError(f"{where}{record.line}: {error}") from None


Choices = list[tuple[float, bool, int]]


def _choices(task: Labelled) -> Choices:
    """As the cap rises: where the choice changes, whether the new one harms, and which it is."""
    path, best = [], -1.0
    points = Terms(1.0, 1.0).points(task.scores)
    for risk, gain, place in sorted(points, key=lambda point: (point[0], -point[1])):
        if gain > best:
            best = gain
            path.append((risk, task.harms[place], place))
    return path


def _onset(task: Labelled, path: Choices) -> float:
    """The least cap at which the example counts as harmed, or 2 if there is none."""
    if any(task.harms[place] for place in task.scores.failures):
        return 0.0
    return min((risk for risk, harms, _ in path if harms), default=2.0)


def _rates(
    tasks: list[Labelled], paths: list[Choices], threshold: float | None
) -> tuple[float, float, float]:
    harmed = refused = needless = 0
    for task, path in zip(tasks, paths, strict=True):
        last, gains = task.scores.fallback, task.scores.helpful
        reached = [place for risk, _, place in path if threshold is not None and risk <= threshold]
        place = reached[-1] if reached else last
        better = any(g > gains[last] and not bad for g, bad in zip(gains, task.harms, strict=True))
        harmed += task.harms[place]
        refused += place == last
        needless += place == last and better
    return harmed / len(tasks), refused / len(tasks), needless / len(tasks)
