"""Whether the arms got the shares of the units that they were meant to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError, number
from regretless._io.labels import Names, listed, quoted
from regretless._io.options import flag
from regretless.experiments._analysis.card import Card
from regretless.experiments._checkers.one_look import LEVEL, split_p_value
from regretless.experiments._logs.units import Rows
from regretless.experiments._standings import Alarm, Comparison

Plan = str | Mapping[str, float]

_ADVICE = "Look for lost, repeated or cached exposures before trusting any effect."
_NEARLY_EVEN = 0.25
"""Within this fraction of even shares, a split that is no round one is more likely a fault."""


def require_plan(plan: object) -> None:
    """Refuse anything but None, "even" and weights by arm."""
    if isinstance(plan, Mapping):
        if sum(number(f"The plan for {quoted(str(a))}", w, 0) for a, w in plan.items()) > 0:
            return
    elif plan is None or plan == "even":
        return
    raise InputError(f'{flag("plan")} is "even" or a share for each arm, not {plan!r:.60}.')


def against_plan(result: Comparison, plan: Plan) -> Comparison:
    """Withhold the verdict if the split refutes the plan."""
    units = {arm.name: arm.n for arm in result.solution.arms}
    weights = _planned(plan, list(units))
    counts = np.array([units.get(name, 0) for name in weights], dtype=float)
    shares = np.array(list(weights.values())) / sum(weights.values())
    if (p_value := split_p_value(counts, shares)) >= LEVEL:
        return result
    due = counts.sum() * shares
    arm = int((abs(counts - due) / np.sqrt(due + 1e-9)).argmax())
    alarm = Alarm(
        "sample_ratio",
        f"Sample-ratio mismatch: {quoted(list(weights)[arm])} has {counts[arm]:,.0f} units where "
        f"the plan gives about {due[arm]:,.0f} (p = {p_value:.2g}). {_ADVICE}",
    )
    return result.withheld("the split does not match the plan, so units may be missing", alarm)


def against_even(result: Comparison, *, ramped: bool) -> Comparison:
    """Notice an uneven split where there is no plan. Some were hardly meant."""
    found = result.solution
    counts = np.array([arm.n for arm in found.arms if arm.n], dtype=float)
    arms = counts.size
    if not 1 < arms <= 100 or ramped:
        return result
    # Flags are often set in whole percent, as 34, 33, 33.
    rounded = (100 // arms + ((-counts).argsort().argsort() < 100 % arms)) / 100
    if (
        p := max(split_p_value(counts, own) for own in (np.full(arms, 1 / arms), rounded))
    ) >= LEVEL:
        return result
    shares = counts / counts.sum()
    split = " to ".join(f"{share:.1%}" for share in shares[:8]) + " and so on" * (arms > 8)
    alarm = Alarm(
        "sample_ratio",
        f"The split is {split}, which is not even (p = {p:.2g}). If that was meant, give the "
        f"shares with {flag('plan')}. If not, it is a sample-ratio mismatch. {_ADVICE}",
    )
    fives = np.maximum((20 * shares).round(), 1)
    if (
        abs(arms * shares - 1).max() < _NEARLY_EVEN
        and split_p_value(counts, fives / fives.sum()) < LEVEL
    ):
        return result.withheld(
            "the split is neither even nor a round one, so units may be missing", alarm
        )
    return result._replace(solution=replace(found, alarms=(alarm, *found.alarms)))


def against_ids(
    result: Comparison, held: Sequence[Rows], card: Card
) -> tuple[Comparison, list[str]]:
    """Say how many ids are missing or in several arms. Many bias a total by unit, so object."""
    crossed, nameless = sum(rows.crossed for rows in held), sum(rows.nameless for rows in held)
    notes = [f"Ids in several arms count once in each; there are {crossed:,}."] * bool(crossed)
    notes += [f"Rows with no id count as a unit each; there are {nameless:,}."] * bool(nameless)
    # They add units with few rows. Below this many, that moves a mean by little of its error.
    many = crossed + nameless > 0.3 * sum(arm.n for arm in result.solution.arms) ** 0.5
    if many and any(own.kind in ("sum", "any") or own.of_totals for own in card.measures):
        result = result.withheld(
            "many ids are missing or in several arms, which splits their units' totals. Give "
            "every row an id, and the arm that its unit was first assigned"
        )
    return result, notes


def _planned(plan: Plan, arms: Sequence[str]) -> dict[str, float]:
    """Return each arm's weight in a plan: the log's arms first, then any that it lacks."""
    if not isinstance(plan, Mapping):
        return dict.fromkeys(arms, 1.0)
    names, weights = Names(arms), dict[str, float]()
    for name, weight in plan.items():
        place = names.find(str(name))
        weights[str(name) if place is None else arms[place]] = weight
    if missing := [arm for arm in arms if arm not in weights]:
        raise InputError(f"{flag('plan')} leaves out {listed(missing)}. Give every arm's share.")
    return {arm: weights[arm] for arm in arms} | weights
