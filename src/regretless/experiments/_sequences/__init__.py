"""From an experiment's statistics to effects, a verdict and alarms, in the user's own units."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Flags, Floats
from regretless.experiments._checkers import sequences
from regretless.experiments._sequences.methods import INVERSE, OVERLAP, live_flags, scores
from regretless.experiments._sequences.statistics import PairStatistics, Uncounted, widened
from regretless.experiments._standings import (
    MEASURE,
    Alarm,
    ArmStanding,
    Comparison,
    Range,
    Standings,
    checked_confidence,
    checked_range,
    promised,
)

_STEADY = "the gaps between arms stay what they were, on average, while the arms were compared"
_MISMATCH = "the split does not match the probabilities, so units may be missing"
_UNCOUNTED = {
    "late_rewards": (
        "late rewards",
        "Late rewards: those that have come, or are still to come, may favour {} over {}. The "
        "effects leave them out. If this lasts, start an experiment with a longer window.",
    ),
    "capped_rewards": (
        "uncapped rewards",
        "Capped rewards: the effects count every unit for 0 to 1, and the full amounts may favour "
        "{} over {}. Start an experiment with a reward range that holds them.",
    ),
}


class _Race(NamedTuple):
    """What follows from lower bounds on the gaps. `losses` are on the scale of 0 to 1."""

    lower: Floats
    racing: Flags
    losses: Floats
    leader: int
    decided: bool


class _Effect(NamedTuple):
    """A gap to the reference arm, its interval, that arm's mean, and the last step."""

    gap: float
    low: float
    high: float
    base: float
    via: int


def standings(
    evidence: PairStatistics,
    arms: Sequence[str],
    *,
    reward_range: Range = (0.0, 1.0),
    control: str | None = None,
    live: ArrayLike | None = None,
    share: float = 1.0,
    sign: int = 1,
    tol: float | None = 0.0,
    confidence: float = 0.95,
    uncounted: Sequence[Uncounted] = (),
) -> Comparison:
    """Say what the evidence shows. All intervals hold together, at all times, with `confidence`.

    `tol` is the loss that a verdict may leave, in units of reward. `live` has a flag per arm;
    paused arms are out of the race, unless that would leave fewer than two in it. `share` is the
    part of the error rate that this evidence may spend. Whatever `uncounted` rewards may reverse
    is withheld. With a `sign` of -1 the evidence is of rewards turned over, and effects are shown
    as they were logged.
    """
    names, confidence = tuple(arms), checked_confidence(confidence)
    tol, span = number("tol", tol or 0.0, 0), checked_range(reward_range)
    if len(names) != evidence.n_arms:
        raise InputError(f"There are {len(names)} names for {evidence.n_arms} arms.")
    if control is not None and control not in names:
        raise InputError(f"The control {quoted(control)} is not among the arms: {listed(names)}.")
    flags = live_flags(live, len(names))
    entered = flags if flags.sum() > 1 else np.ones_like(flags)
    levels = sequences.pair_levels(len(names), evidence.founders, share * (1 - confidence))
    stakes, pairs = sequences.stakes_for(span, evidence.reach), evidence.pairs
    lower = sequences.lower_bounds(pairs, levels, stakes)
    width = span[1] - span[0]

    def race(gaps: Floats, absent: Floats = evidence.absent) -> _Race:
        gaps = sequences.for_everyone(gaps, evidence.pairs.weight, absent)
        racing = sequences.survivors(evidence.pairs, levels, entered, gaps, stakes)
        losses = sequences.shortfalls(gaps, racing)
        passing = racing & (losses * width <= tol) & (len(names) > 1)
        best = np.where(passing if passing.any() else racing, _merit(evidence), -np.inf).argmax()
        return _Race(gaps, racing, losses, int(best), bool(passing.any()))

    found, withheld = race(lower), None
    raised = (*_split_alarm(evidence, names), *_drift_alarm(evidence, span))
    if uncounted:
        wary = race(widened(lower, evidence.pairs, uncounted))
        if alarm := _uncounted_alarm(found, wary, uncounted, names):
            if found.decided and not wary.decided:
                withheld = f"{_UNCOUNTED[alarm.kind][0]} may reverse that"
            found, raised = wary, (*raised, alarm)
    _, racing, _, leader, decided = found
    losses, reference = found.losses * width, leader if control is None else names.index(control)
    if not (decided or withheld) and (missed := _unavailable(evidence, leader, racing)):
        where = race(lower, 0 * evidence.absent)
        if where.decided and where.leader == leader:
            withheld = f"it was not available to {missed} of the units that could have a rival"
    if any(alarm.kind == "sample_ratio" for alarm in raised):
        certificate, decided = Certificate(MEASURE, None, "none"), False
        sentence = f"No verdict: {_MISMATCH}."
    else:
        loss = float(losses[leader])
        certificate = Certificate(MEASURE, loss, "statistical", confidence, _assumed(evidence))
        rivals = "any other arm" if entered.all() else "any other live arm"
        promise = promised(loss, span, rivals, confidence)
        sentence = _sentence(evidence, names[leader], decided, promise)
        if withheld:
            sentence = f"No verdict: {names[leader]} leads, but {withheld}."
    counts, rewards = evidence.counts, evidence.sums
    effects = _effects(evidence, lower, reference, span)
    # Either side of a gap has its own sum of cubes, and its own wealth.
    sides = ((own[:, reference], own[reference]) for own in (pairs.lead, *pairs[2:]))
    lead, squares, cubes = map(np.array, sides)
    tails = np.exp(-np.maximum(sequences.log_wealth(lead, squares, cubes, stakes).max(axis=0), 0))

    def standing(arm: int) -> ArmStanding:
        row = ArmStanding(
            name=names[arm],
            n=round(counts[arm]),
            mean=span[0] + width * float(rewards[arm] / counts[arm]) if counts[arm] else None,
            loss_bound=None if certificate.bound is None else float(losses[arm]),
            eliminated=bool(entered[arm] and not racing[arm]),
            live=bool(flags[arm]),
        )
        if (own := effects.get(arm)) is None:
            return row
        low, high = sorted((sign * own.low + 0.0, sign * own.high + 0.0))
        row = replace(row, effect=sign * own.gap + 0.0, interval=(low, high))
        if own.via != reference:
            row = replace(row, via=names[own.via])
        elif arm != reference:
            row = row.tested(float(tails[arm]), (1 - confidence) / levels[arm, reference])
        base = own.base if sign > 0 else sum(span) - own.base
        if control is None or arm == reference or base <= 1e-12 * width:
            return row
        return row.lifted(base, counts[arm] / (counts[arm] + counts[reference]))

    solution = Standings(
        arms=tuple(map(standing, range(len(names)))),
        leader=names[leader],
        decided=decided,
        alarms=raised,
        sentence=sentence,
        reference=names[reference],
        control=control,
        reward_range=span,
    )
    return Comparison(solution, certificate, (OVERLAP if evidence.floor is None else INVERSE).name)


def watched(own: Comparison, exact: Comparison, evidence: PairStatistics) -> Comparison:
    """Hold approximate standings to what the exact ones saw of the split and the rewards."""
    alarms = exact.solution.alarms
    own = own._replace(solution=replace(own.solution, alarms=(*alarms, *own.solution.alarms)))
    if any(alarm.kind == "sample_ratio" for alarm in alarms):
        return own.withheld(_MISMATCH)
    doubts = [
        f"{_UNCOUNTED[a.kind][0]} may change the order" for a in alarms if a.kind in _UNCOUNTED
    ]
    if evidence.absent[[arm.name for arm in own.solution.arms].index(own.solution.leader)].any():
        doubts.append("the leader was not available to all units that could have a rival")
    agreed = exact.solution.decided and exact.solution.leader == own.solution.leader
    return own.withheld(doubts[0]) if doubts and not agreed else own


def _merit(evidence: PairStatistics) -> Floats:
    """Scores lie within the number of arms of each other, so an arm without data comes last."""
    return np.asarray(scores(evidence.pairs) - 2 * evidence.n_arms * (evidence.counts == 0))


def _unavailable(evidence: PairStatistics, leader: int, racing: Flags) -> str | None:
    """Write the largest share of a rival's units that could not have the leader, if any."""
    absent = evidence.absent[leader]
    share = (racing * absent / np.maximum(absent + evidence.pairs.weight[leader], 1e-300)).max()
    return f"{100 * share:.3g}%" if share else None


def _uncounted_alarm(
    counted: _Race, wary: _Race, uncounted: Sequence[Uncounted], names: Sequence[str]
) -> Alarm | None:
    """Name the pair, if there is one, for which uncounted rewards undo a win or widen the bound."""
    returned = wary.racing & ~counted.racing
    undone = returned & (counted.lower > 0) & (wary.lower <= 0)
    if wary.losses[counted.leader] > counted.losses[counted.leader]:
        arm = counted.leader
        rival = int(np.where(wary.racing, wary.lower[arm], np.inf).argmin())
    elif undone.any():
        arm, rival = np.argwhere(undone)[0]
    else:
        return None
    kind = max(uncounted, key=lambda u: u.shift[arm, rival] + u.variance[arm, rival] ** 0.5).kind
    return Alarm(kind, _UNCOUNTED[kind][1].format(quoted(names[rival]), quoted(names[arm])))


def _assumed(evidence: PairStatistics) -> str:
    if evidence.absent.any():
        return f"no unit can be given an arm that was not available to it, and {_STEADY}"
    if evidence.floor is None:
        return _STEADY
    return f"every arm always had a probability of at least {evidence.floor:.6g}, and {_STEADY}"


def _sentence(evidence: PairStatistics, leader: str, decided: bool, promise: str) -> str:
    if decided:
        return f"Ship {leader}: it {promise}"
    if not evidence.pairs.weight.any():
        return "No verdict yet: no two arms have been compared."
    return f"No verdict yet: {leader} leads, and {promise}"


def _effects(
    evidence: PairStatistics, lower: Floats, reference: int, span: Range
) -> dict[int, _Effect]:
    """Measure arms against the reference. One that never met it goes by the narrowest bridge."""
    width, sums = span[1] - span[0], evidence.pairs
    lead, met = sums.lead, (sums.weight > 0) & (evidence.counts > 0)[:, None]
    found = {reference: _Effect(0.0, 0.0, 0.0, 0.0, reference)}

    def through(arm: int, bridge: int) -> _Effect:
        weight, known = float(sums.weight[arm, bridge]), found[bridge]
        low, high = width * float(lower[arm, bridge]), -width * float(lower[bridge, arm])
        gap = min(max(width * float(lead[arm, bridge]) / weight, low), high)
        if bridge != reference:
            return _Effect(known.gap + gap, known.low + low, known.high + high, known.base, bridge)
        base = span[0] + width * float(sums.reward[reference, arm]) / weight
        return _Effect(gap, low, high, base, bridge)

    while reached := {
        arm: min(routes, key=lambda route: route.high - route.low)
        for arm in set(range(evidence.n_arms)) - set(found)
        if (routes := [through(arm, bridge) for bridge in found if met[arm, bridge]])
    }:
        found |= reached
    return found


def _split_alarm(evidence: PairStatistics, names: Sequence[str]) -> Iterator[Alarm]:
    surplus, squares = evidence.split
    off = sequences.mismatched(
        surplus, squares, sequences.arm_shares(len(names), evidence.founders)
    )
    if not off.any():
        return
    arm = int(np.where(off, abs(surplus), -1).argmax())
    units, name = evidence.counts[arm], quoted(names[arm])
    if evidence.floor is None:
        found = f"{name} has {units:,.0f} units where about {units - surplus[arm]:,.0f} were due"
    else:
        found = (
            f"{name} has too {'many' if surplus[arm] > 0 else 'few'} units for its probabilities"
        )
        found += ", or was not available throughout"
    advice = "Look for lost, repeated or cached exposures before trusting any effect."
    yield Alarm("sample_ratio", f"Sample-ratio mismatch: {found}. {advice}")


def _drift_alarm(evidence: PairStatistics, span: Range) -> Iterator[Alarm]:
    found = sequences.change(evidence.blocks[0], evidence.blocks[1], evidence.width)
    if found is None:
        return
    before, after = (
        f"{100 * mean:.3g}%" if span == (0, 1) else f"{span[0] + (span[1] - span[0]) * mean:.6g}"
        for mean in found[1:]
    )
    yield Alarm(
        "drift",
        f"Drift: some arm's mean has changed. The arms averaged {before} over the first "
        f"{found.at:,} units and {after} since. The effects allow for this; plain means do not.",
    )
