"""`stochastic_nash`: stationary equilibria of games that move from state to state."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, Verdict, seeded
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Floats, frozen
from regretless.games._stochastic import checker
from regretless.games._stochastic.methods import METHODS
from regretless.games._stochastic.methods.general import fits_stages, stage_iteration
from regretless.games._stochastic.model import StationaryEquilibrium, StochasticGame, Task
from regretless.games._stochastic.reading import as_stochastic, profile_of, stated_in
from regretless.games._stochastic.values import Proposal, best_response, evaluated
from regretless.games._stochastic.view import MEANING, no_gain, view

__all__ = ["StationaryEquilibrium", "StochasticGame", "stochastic_nash"]

_SUM_TOLERANCE = 1e-6
_MOST_DECIMALS = 12
_NEARBY_STEPS = 40


def stochastic_nash(
    game: Any,
    *,
    discount: float,
    terminal: Any = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
    cells: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int | None = None,
) -> Result[StationaryEquilibrium]:
    """Find a mix for each player in each state, from which nobody gains by any deviation.

    The certificate bounds what one player could gain, in discounted payoff, from any state. This
    is a stationary, or Markov perfect, equilibrium. A general-sum game may have others.

    Parameters
    ----------
    game
        A `StochasticGame`, or a file or a DataFrame with the columns state, an action for each
        player, next_state, probability and payoffs. One column of payoffs means zero-sum.
    discount
        What a unit is worth one step later: at least 0, and below 1.
    terminal
        The states of a table at which play ends.
    tol
        Largest acceptable gain and error of a value, in units of payoff. By default it is 1e-9
        of the player's range of payoffs, or of the values that this range adds up to.
    method, time_limit, rng, progress
        As in `nash`.
    cells, decimal, sheet, max_cells
        As in `read`.

    Examples
    --------
    >>> again, over = [1, 0], [0, 1]
    >>> game = StochasticGame([[[3, 0], [0, 1]], [[0]]], [[[again, over], [over, over]], [[over]]])
    >>> round(stochastic_nash(game, discount=0.5).solution.values["1"][0], 6)
    0.772002
    """
    run = Run("stochastic_nash", time_limit=time_limit, progress=progress)
    reading = {"cells": cells, "decimal": decimal, "sheet": sheet, "max_cells": max_cells}
    task = Task.of(as_stochastic(game, terminal=terminal, **reading), discount)
    run.notes, judge = task.game._notes, partial(_judge, task, non_negative("tol", tol))
    even = task.game._normalised(np.ones(len(task.game._mixes)))
    start = Proposal(even, np.zeros(task.game._sizes.T.shape))
    best = run.search(task, choose(METHODS, method, task), judge, start=lambda: start, rng=rng)
    if not best.passed:
        with run.spending():
            proposal = evaluated(task, best.solution._profile)
            best = judge(proposal, _replies(task, proposal))
    return run.conclude(best)


def _judge(
    task: Task, tol: float | None, proposal: Proposal, replies: Floats | None = None
) -> Verdict[StationaryEquilibrium]:
    profile, values = map(frozen, proposal)
    found = checker.bracket(task, profile, values, replies)
    errors = found.errors(values)
    solution = StationaryEquilibrium(task.discount, float(errors.max()), task.game, profile, values)
    worst = np.maximum(found.gains, errors)
    passed = bool((worst <= checker.allowance(task, values, tol)).all())
    return Verdict(solution, found.certificate, passed, float((worst / task.game._units).max()))


def _replies(task: Task, proposal: Proposal) -> Floats:
    rows = enumerate(proposal.values)
    return np.array([best_response(task, proposal.profile, p, p, own) for p, own in rows])


def check(
    game: Any,
    answer: Answer,
    *,
    tol: float | None,
    discount: float | None = None,
    terminal: Any = None,
    decimals: int | None = None,
    cells: str | None = None,
    decimal: str | None = None,
) -> Audit:
    """Solve each player's MDP against the others, and compare any values that are stated."""
    discount = stated_in(answer).get("discount") if discount is None else discount
    if terminal is None and not isinstance(game, StochasticGame):
        terminal = stated_in(answer).get("terminal")
    if discount is None:
        raise InputError("The answer states no discount. Give --discount (discount= in Python).")
    task = Task.of(as_stochastic(game, terminal=terminal, cells=cells, decimal=decimal), discount)
    with answer.reading():
        weights, stated = profile_of(task.game, answer, decimal)
        places = _places(weights) if decimals is None else decimals
        _require_mixes(task.game, weights, rounding_radius(places, None))
    proposal = evaluated(task, weights)
    replies = _replies(task, proposal)
    found = meant = checker.bracket(task, *proposal, replies)
    allowed = checker.allowance(task, proposal.values, tol)
    faults, notes = list(_deviations(task, proposal, replies, found.gains > allowed)), []
    if faults and (near := _rounding_to(task, weights, rounding_radius(places, tol))):
        faults, meant = [], checker.bracket(task, *near)
        notes = [Finding("The answer is rounded, and an equilibrium rounds to it.")]
    slack = allowed[:, None] + rounding_radius(_places(stated), tol)
    wrong = np.logical_and.reduce(
        [(stated < own.lower - slack) | (stated > own.upper + slack) for own in (found, meant)]
    )
    reasons = ["a player may gain by deviating"] * bool(faults)
    reasons += ["a stated value is wrong"] * bool(wrong.any())
    for player, state in np.argwhere(wrong)[:1]:
        message = (
            f"The value of {task.game._whose(state * len(stated) + player)} is "
            f"{proposal.values[player, state]:.12g}, not {stated[player, state]:.12g}."
        )
        faults.append(Finding(message, task.game.players[player]))
    verdict = f"{'Failed' if faults else 'Passed'} at discount {task.discount:.15g}"
    verdict += f", if play ends at {listed(task.game._marked)}" * bool(task.game._marked)
    verdict += f": {', and '.join(reasons) or f'as written, {no_gain(found.certificate)}'}."
    return Audit(found.certificate, not faults, (*faults, *notes), _conclusion=verdict)


def _places(numbers: Floats) -> int | None:
    """Return the fewest decimal places that write all these numbers, if they are rounded."""
    known = numbers[np.abs(numbers) < 1e100]
    return next(
        (n for n in range(_MOST_DECIMALS) if (abs(known.round(n) - known) < 1e-15).all()), None
    )


def _require_mixes(game: StochasticGame, weights: Floats, radius: float) -> None:
    for slot in np.flatnonzero(~((weights >= 0) & (weights < 2)))[:1]:
        whose = game._whose(game._mixes[slot])
        raise InputError(f"The probabilities of {whose} must be from 0 to 1.")
    sums = game._totals(weights)
    slack = np.minimum(_SUM_TOLERANCE + radius * game._sizes.ravel(), 0.5)
    for mix in np.flatnonzero(np.abs(sums - 1) > slack)[:1]:
        whose = game._whose(mix)
        raise InputError(f"The probabilities of {whose} add up to {sums[mix]:.9g}, not 1.")


def _rounding_to(task: Task, weights: Floats, radius: float) -> Proposal | None:
    """Look for an equilibrium within `radius` of every weight."""
    if radius and fits_stages(task):
        for near in islice(stage_iteration(task, seeded(0), weights), _NEARBY_STEPS):
            if _judge(task, None, near).passed:
                return near if np.abs(near.profile - weights).max() <= radius + 1e-9 else None
    return None


def _deviations(task: Task, proposal: Proposal, replies: Floats, gaining: Any) -> Iterator[Finding]:
    """Name each player's largest gain, and the single change of action that earns most."""
    game = task.game
    for player in np.flatnonzero(gaining).tolist():
        who, gains = game.players[player], replies[player] - proposal.values[player]
        sure = checker.residuals(task, proposal.profile, player, proposal.values[player])[0]
        slot = int(np.where(game._mixes % len(replies) == player, sure, -np.inf).argmax())
        if not sure[slot] > 0:
            yield Finding(f"Rounding hides whether {who} could gain more than is allowed.", who)
            continue
        action, where = game._labels[slot], game.states[game._mixes[slot] // len(replies)]
        message = (
            f"{who} could gain {gains.max():.6g} from state {quoted(game.states[gains.argmax()])}. "
            f"The best single change is to play {quoted(action)} in state {quoted(where)}."
        )
        yield Finding(message, who, action, float(gains.max()))


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
