"""`replicator` and `stable_strategies`."""

import math
from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, non_negative, number
from regretless._core.result import Result
from regretless._core.run import Progress, Run
from regretless._io.options import flag
from regretless._numerics.arrays import frozen
from regretless.games._evolution.checker import paths, stability
from regretless.games._evolution.methods import PATH, SEARCH
from regretless.games._evolution.model import ReplicatorPath, Shares, StableStrategies, TestedMix
from regretless.games._evolution.populations import (
    Field,
    Populations,
    State,
    populations_of,
    rest_point,
    state_of,
)

TOLERANCE = 1e-6
STEP = 0.98 * paths.LONGEST_STEP
FLOAT_ROUNDING = 1e-12
MOST_LISTED = 50

_USUAL_SPAN = 30
_LONGEST_SPAN = 20_000
_COMPLETE = "the search for stable mixes missed none"


def replicator(
    game: Any,
    start: Any = None,
    *,
    duration: float | None = None,
    populations: int | None = None,
    matrix: str | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[ReplicatorPath]:
    """Follow shares that each grow at the rate by which their action earns more than the mean.

    The certificate bounds how far any share, at any of the times, lies from the exact solution.

    Parameters
    ----------
    game
        A matrix, a file, a DataFrame or a game. A square matrix with one number per cell holds
        what the row earns against the column in a symmetric game.
    start
        The shares at time 0, in order or by name; of two actions, the first one's share will do.
        With several populations, a list of those or a mapping by player. Even by default.
    duration
        How long to follow them. By default about 30 over the widest difference in payoff.
    populations
        1, the default for a symmetric game of two players, or else the number of players.
    matrix
        "symmetric" or "zero-sum": what one number per cell means.
    tol
        Largest acceptable error in a share; 1e-6 by default.
    time_limit, progress
        As in `nash`. At a limit, the path ends early.

    Examples
    --------
    >>> path = replicator([[-1, 2], [0, 1]], 0.1, duration=1).solution
    >>> path.shares[0][-1].round(6).tolist()
    [0.185593, 0.814407]
    """
    problem = populations_of(game, populations, matrix)
    run = Run(
        "replicator", PATH.name, time_limit=time_limit, progress=progress, notes=problem.notes
    )
    if start is None:
        start = [[Fraction(1, len(own))] * len(own) for own in problem.actions]
    state, allowed = state_of(problem, start, "The start"), non_negative("tol", tol)
    field, allowed = Field(problem, state), TOLERANCE if allowed is None else allowed
    if duration is None:
        duration = float(f"{_USUAL_SPAN * field.opponents / field.rate:.0e}")
    require_span(field, end := number("duration", duration, 1e-300))
    steps = 100 * max(math.ceil(end * field.rate / STEP / 100), 1)
    times = np.array(
        [float(f"{time:.15g}") for time in np.linspace(0, end, steps + 1)[:-1]] + [end]
    )
    shares, errors = paths.enclosure(field, times[:1], field.first)
    run.problem, run.total = (problem, allowed), steps
    with run.spending():
        for logs in PATH.run(field, times):
            shares, errors = paths.enclosure(field, times[: len(logs)], logs)
            run.done = len(logs) - 1
    cuts = np.cumsum(list(map(len, problem.actions)))[:-1]
    path = ReplicatorPath(
        problem.names,
        problem.actions,
        frozen(times[: len(shares)]),
        tuple(np.split(frozen(shares), cuts, axis=1)),
        frozen(errors),
        problem.matrix,
    )
    certificate = Certificate(paths.MEASURE, bound := float(errors.max()), "numerical")
    return run.result(path, certificate, None if bound <= allowed else "limit")


def require_span(field: Field, end: float) -> None:
    """Refuse a path that would take too many steps."""
    if end > (longest := _LONGEST_SPAN / field.rate):
        raise InputError(
            f"With payoffs this far apart, a path can be followed up to time {longest:.6g}, not "
            f"{end:g}. Shorten {flag('duration')}, and start again from where the path ends."
        )


def stable_strategies(
    game: Any,
    *,
    mix: Any = None,
    populations: int | None = None,
    matrix: str | None = None,
    tol: float | None = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[StableStrategies]:
    """List every evolutionarily stable strategy, or test one mix, in exact arithmetic.

    A mix is stable if, once everybody plays it, any rare mutant earns strictly less.

    Parameters
    ----------
    game, populations, matrix
        As in `replicator`. A list needs several populations, or at most 50 actions.
    mix
        Test just this, given like `start` in `replicator`. If it fails, the answer has a mutant.
    tol
        A `mix` this near to a stable one with the same actions stands for that, and a note says
        so. The default, 1e-12, allows for floats such as 1/3.
    time_limit, progress
        As in `nash`. At a limit, the list is not `complete`, and a `mix` has no verdict.

    Examples
    --------
    >>> hawk_dove = [[-1, 2], [0, 1]]
    >>> stable_strategies(hawk_dove).solution.mixes
    (TestedMix(shares=((Fraction(1, 2), Fraction(1, 2)),), mutant=None),)
    >>> stable_strategies(hawk_dove, mix=[0, 1]).solution.mixes[0].mutant
    ((Fraction(1, 1), Fraction(0, 1)),)
    """
    problem, radius = populations_of(game, populations, matrix), non_negative("tol", tol)
    method = SEARCH.name if mix is None else "copositivity"
    run = Run("stable_strategies", method, time_limit=time_limit, progress=progress)
    run.problem, run.notes = (problem, mix is not None), problem.notes
    found: list[TestedMix] = []
    with run.spending():
        if mix is None:
            list_stable(problem, found.append)
        else:
            radius = FLOAT_ROUNDING if radius is None else radius
            verdict, remarks = tested(problem, state_of(problem, mix, "The mix", radius), radius)
            found, run.notes = [verdict], (*problem.notes, *remarks)
    complete = mix is None and not run.stopped_by
    solution = StableStrategies(
        problem.names, problem.actions, tuple(found), complete, problem.matrix
    )
    return run.result(solution, counted_unstable(found, complete))


def counted_unstable(mixes: Sequence[TestedMix], complete: bool) -> Certificate:
    """Sum up the checker's verdicts."""
    count = float(sum(not mix.stable for mix in mixes))
    return Certificate(stability.MEASURE, count, "exact", assumes=_COMPLETE if complete else None)


def list_stable(problem: Populations, keep: Callable[[TestedMix], None]) -> None:
    """Hand over each mix that the search proposes and the checker finds stable."""
    if problem.single and (count := len(problem.actions[0])) > MOST_LISTED:
        raise InputError(
            f"Stable mixes can be listed for at most {MOST_LISTED} actions, not {count}. "
            f"Test one with {flag('mix')}, or follow a path."
        )
    for state in SEARCH.run(problem):
        if stability.invader(problem, state) is None:
            keep(TestedMix(_shares(state), None))


def tested(problem: Populations, state: State, radius: float) -> tuple[TestedMix, list[str]]:
    """Judge a state, or else a stable one with its support and within `radius`, with a remark."""
    if (mutant := stability.invader(problem, state)) is None:
        return TestedMix(_shares(state), None), []
    if problem.single and radius:
        near = rest_point(problem.tables[0][0], np.flatnonzero(state[0]).tolist())
        apart = math.inf if near is None else np.abs(near - state[0]).max()
        if near is not None and 0 < apart <= radius and not stability.invader(problem, (near,)):
            remark = f"The mix is taken as rounded: a stable one lies {float(apart):.2g} from it."
            return TestedMix(_shares((near,)), None), [remark]
    return TestedMix(_shares(state), _shares(mutant)), []


def _shares(state: State) -> Shares:
    return tuple(map(tuple, state))
