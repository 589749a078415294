"""From evidence to effects, a verdict and alarms, in the user's labels and units."""

import time
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.certificate import Certificate, format_bound
from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._numerics.arrays import Flags, Floats
from regretless._tables.labels import listed, quoted
from regretless.experiments._checkers import alarms, pairs
from regretless.experiments._evidence.goals import live_flags, scores
from regretless.experiments._evidence.settings import Range, checked_confidence, checked_range
from regretless.experiments._evidence.solution import Alarm, ArmStanding, Standings
from regretless.experiments._evidence.totals import Evidence

MEASURE = "loss per unit from shipping the leader"
_STEADY = "the gaps between arms stay what they were, on average, while the arms were compared"


def standings(
    evidence: Evidence,
    arms: Sequence[str],
    *,
    reward_range: Range = (0.0, 1.0),
    control: str | None = None,
    live: ArrayLike | None = None,
    share: float = 1.0,
    tol: float | None = 0.0,
    confidence: float = 0.95,
) -> Result[Standings]:
    """Say what the evidence shows. All intervals hold together, at all times, with `confidence`.

    `tol` is the loss that a verdict may leave, in units of reward. `live` has a flag per arm;
    paused arms are out of the race, unless that would leave fewer than two in it. `share` is the
    part of the error rate that this evidence may spend.
    """
    started, names = time.perf_counter(), tuple(arms)
    confidence = checked_confidence(confidence)
    tol, span = number("tol", tol or 0.0, 0), checked_range(reward_range)
    if len(names) != evidence.n_arms:
        raise InputError(f"There are {len(names)} names for {evidence.n_arms} arms.")
    if control is not None and control not in names:
        raise InputError(f"The control {quoted(control)} is not among the arms: {listed(names)}.")
    flags = live_flags(live, len(names))
    entered = flags if flags.sum() > 1 else np.ones_like(flags)
    levels = pairs.pair_levels(len(names), evidence.founders, share * (1 - confidence))
    lower = pairs.lower_bounds(evidence.pairs, levels)
    racing = pairs.survivors(evidence.pairs, levels, entered)
    losses = pairs.shortfalls(lower, racing) * (span[1] - span[0])
    passing = racing & (losses <= tol) & (len(names) > 1)
    leader = int(np.where(passing if passing.any() else racing, _merit(evidence), -np.inf).argmax())
    reference = leader if control is None else names.index(control)
    raised = (*_split_alarm(evidence, names), *_drift_alarm(evidence, span))
    if any(alarm.kind == "sample_ratio" for alarm in raised):
        certificate, decided = Certificate(MEASURE, None, "none"), False
        sentence = (
            "No verdict: the split does not match the probabilities, so units may be missing."
        )
    else:
        loss, decided = float(losses[leader]), bool(passing.any())
        certificate = Certificate(MEASURE, loss, "statistical", confidence, _assumed(evidence))
        rivals = "any other arm" if entered.all() else "any other live arm"
        promise = promised(loss, span, rivals, confidence)
        sentence = _sentence(evidence, names[leader], decided, promise)
    bounds, lifted = None if certificate.bound is None else losses, control is not None
    rows = _arms(evidence, names, lower, bounds, reference, lifted, span, entered & ~racing, flags)
    solution = Standings(
        arms=tuple(rows),
        leader=names[leader],
        decided=decided,
        alarms=raised,
        sentence=sentence,
        reference=names[reference],
        control=control,
        reward_range=span,
    )
    return Result(
        "experiment",
        solution,
        certificate,
        "solved" if decided else "undecided",
        "overlap_sequence" if evidence.floor is None else "inverse_probability_sequence",
        time.perf_counter() - started,
    )


def _merit(evidence: Evidence) -> Floats:
    """Scores lie within the number of arms of each other, so an arm without data comes last."""
    return np.asarray(scores(evidence.pairs) - 2 * evidence.n_arms * (evidence.counts == 0))


def _assumed(evidence: Evidence) -> str:
    if evidence.floor is None:
        return _STEADY
    return f"every arm always had a probability of at least {evidence.floor:.6g}, and {_STEADY}"


def promised(loss: float, span: Range, rivals: str, confidence: float) -> str:
    """Put a bound on the leader's loss into words."""
    size = format_bound(loss)
    if span == (0, 1):
        size = format_bound(100 * loss)
        size += " point" if size == "1" else " points"
    lost = f"at most {size}" if loss else "nothing"
    return f"loses {lost} to {rivals}, at {100 * confidence:.10g}%."


def _sentence(evidence: Evidence, leader: str, decided: bool, promise: str) -> str:
    if decided:
        return f"Ship {leader}: it {promise}"
    if not evidence.pairs.weight.any():
        return "No verdict yet: no two arms have been compared."
    return f"No verdict yet: {leader} leads, and {promise}"


def _arms(
    evidence: Evidence,
    names: Sequence[str],
    lower: Floats,
    losses: Floats | None,
    reference: int,
    lifted: bool,
    span: Range,
    eliminated: Flags,
    live: Flags,
) -> Iterator[ArmStanding]:
    least, width, sums = span[0], span[1] - span[0], evidence.pairs
    counts, rewards, lead = evidence.counts, evidence.sums, sums.lead
    for arm, name in enumerate(names):
        effect = interval = lift = None
        if arm == reference:
            effect, interval = 0.0, (0.0, 0.0)
        elif counts[arm] and (weight := float(sums.weight[arm, reference])):
            interval = width * float(lower[arm, reference]), -width * float(lower[reference, arm])
            gap = width * float(lead[arm, reference]) / weight
            effect = min(max(gap, interval[0]), interval[1])
            base = least + width * float(sums.reward[reference, arm]) / weight
            lift = effect / base if lifted and base > 1e-12 * width else None
        yield ArmStanding(
            name=name,
            n=round(counts[arm]),
            mean=least + width * float(rewards[arm] / counts[arm]) if counts[arm] else None,
            effect=effect,
            interval=interval,
            lift=lift,
            loss_bound=None if losses is None else float(losses[arm]),
            eliminated=bool(eliminated[arm]),
            live=bool(live[arm]),
        )


def _split_alarm(evidence: Evidence, names: Sequence[str]) -> Iterator[Alarm]:
    surplus, squares = evidence.split
    off = alarms.mismatched(surplus, squares, pairs.arm_shares(len(names), evidence.founders))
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


def _drift_alarm(evidence: Evidence, span: Range) -> Iterator[Alarm]:
    found = alarms.change(evidence.blocks[0], evidence.blocks[1], evidence.width)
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
