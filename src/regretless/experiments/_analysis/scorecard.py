"""Every metric, guardrail and segment of an experiment, and the verdict that they leave."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import combinations

import numpy as np

from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import Indices
from regretless.experiments._analysis.card import Card, Measure
from regretless.experiments._analysis.methods import Estimate, compared
from regretless.experiments._analysis.metrics import (
    Units,
    Values,
    estimate,
    regressors,
    segments,
    values_of,
)
from regretless.experiments._analysis.model import Criteria
from regretless.experiments._checkers.one_look import LEVEL
from regretless.experiments._logs.columns import is_harm
from regretless.experiments._standings import (
    Alarm,
    Comparison,
    Guardrail,
    Metric,
    State,
)


class Scorecard:
    """Compares the arms on all that a card names.

    The deciding metric spends the card's share of the error rate, and the other metrics and the
    guardrails split the rest. Segments spend a rate of their own, so that they change no verdict.
    """

    def __init__(self, units: Units, names: Sequence[str], card: Card, criteria: Criteria) -> None:
        self.units, self.names, self.card, self.notes = units, names, card, list[str]()
        self._covariates = {name: regressors(units.traits[name]) for name in card.covariates}
        self._x = [column for own in self._covariates.values() for column in own]
        self._deciding = self._values(card.metrics[0])
        looks, size = criteria.looks, units.arm.size if units.counts is None else math.nan
        error = math.inf
        if looks.effect or (looks.any_time and units.counts is not None):
            found = estimate(units, self._deciding, 2.0, self._x)[0]
            size, error = int(found.units.sum()), found.error
        self.criteria = replace(criteria, share=card.share, looks=looks.at(size, error))

    def verdict(self) -> Comparison:
        """Compare the arms on the deciding metric."""
        found, fitted = self._compared(self._deciding, self.criteria)
        if self._x and self._deciding.owners is None:
            unadjusted = estimate(self.units, self._deciding, 2.0)[0].error
            if 0 < unadjusted < math.inf:
                cut = max(1 - (fitted.error / unadjusted) ** 2, 0)
                self.notes.append(
                    f"The covariates take {cut:.1%} off the variance. Effects are adjusted for "
                    "them; the means are not."
                )
        elif self.card.covariates:
            self.notes.append("The covariates do not apply to the deciding metric.")
        return found

    def completed(self, found: Comparison) -> Comparison:
        """Add all else to the standings on the deciding metric, and hold back what it forbids."""
        card, standing = self.card, found.solution
        share = (1 - card.share) / max(len(card.measures) - 1, 1)
        rest = replace(self.criteria, share=share, reference=standing.reference, sign=1, paused=())
        metrics, guardrails, alarms = {}, {}, list(standing.alarms)
        for measure in card.measures[1:]:
            own, fitted = self._metric(measure, self._values(measure), rest)
            if not measure.sign:
                metrics[measure.name] = own
                continue
            guardrails[measure.name] = guard = _guarded(own, fitted, measure, found)
            if not self.units.filled.get(measure.column, np.ones(1)).any():  # Nothing was measured.
                states: dict[str, State] = dict.fromkeys(guard.states, "not_cleared")
                guardrails[measure.name] = replace(guard, state="not_cleared", states=states)
            if measure.sign > 0 and is_harm(measure.column):
                message = (
                    f"{quoted(measure.name)}: max says that more of it is better, and min less."
                )
                alarms.append(Alarm("reading", message))
        standing = replace(standing, metrics=metrics, guardrails=guardrails, alarms=tuple(alarms))
        if card.segment is not None:
            parts, p_value = self._segments(card.segment, rest)
            standing = replace(
                standing, segment=card.segment, segments=parts, segment_p_value=p_value
            )
        found = _held(found._replace(solution=standing))
        if moved := list(self._unbalanced(replace(rest, share=1))):
            found = found.withheld(
                f"the arms differ in the covariate {listed(moved)} by more than chance. Use only "
                "what was measured before units were assigned"
            )
        return found

    def _values(self, measure: Measure) -> Values:
        """A cap would hide just the harm that a guardrail is there to find."""
        values, note = values_of(self.units, measure, None if measure.sign else self.card.cap)
        self.notes += [note] * bool(note and note not in self.notes)
        return values

    def _compared(
        self, values: Values, criteria: Criteria, among: Indices | slice = slice(None)
    ) -> tuple[Comparison, Estimate]:
        z = criteria.looks.critical(criteria.level(len(self.names)))
        fitted, means = estimate(self.units, values, z, self._x, among)
        found = compared(self.names, fitted, criteria)
        arms = tuple(
            replace(arm, mean=None if math.isnan(mean) else mean)
            for arm, mean in zip(found.solution.arms, means.tolist(), strict=True)
        )
        return found._replace(solution=replace(found.solution, arms=arms)), fitted

    def _metric(
        self,
        measure: Measure,
        values: Values,
        criteria: Criteria,
        among: Indices | slice = slice(None),
    ) -> tuple[Metric, Estimate]:
        (found, *_), fitted = self._compared(values, criteria, among)
        paused = self.criteria.paused
        arms = tuple(
            replace(arm, loss_bound=None, eliminated=False, live=arm.name not in paused)
            for arm in found.arms
        )
        return Metric(arms=arms, formula=measure.formula, reward_range=found.reward_range), fitted

    def _segments(self, name: str, rest: Criteria) -> tuple[dict[str, Metric], float | None]:
        trait = segments(self.units.traits[name])
        order = trait.codes.argsort(kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(trait.codes[order])) + 1)
        criteria, found = replace(rest, share=1 / len(groups)), {}
        for group in groups:
            own = self._metric(self.card.metrics[0], self._deciding, criteria, group)[0]
            found[trait.names[trait.codes[group[0]]]] = own
        found = dict(
            sorted(found.items(), key=lambda own: (-sum(a.n for a in own[1].arms), own[0]))
        )
        return found, _differing(found, criteria)

    def _unbalanced(self, rest: Criteria) -> Iterator[str]:
        """Yield the covariates that the arm seems to have moved, which would bias the effects."""
        for name, columns in self._covariates.items():
            for column in columns:
                arms = compared(self.names, estimate(self.units, Values(column), 2.0)[0], rest)
                tests = (len(self.names) - 1) * len(self._x)
                if any(
                    a.p_value is not None and a.p_value * tests < LEVEL for a in arms.solution.arms
                ):
                    yield name
                    break


def _differing(parts: Mapping[str, Metric], criteria: Criteria) -> float | None:
    """Test each arm's effects in every two segments, by the sides of their intervals that face."""
    rows = [own.arms for own in parts.values()]
    z, scores = criteria.looks.critical(criteria.level(len(rows[0]))), list[float]()
    for arms in zip(*rows, strict=True):
        known = [(a.effect, *a.interval) for a in arms if a.interval and a.p_value is not None]
        for (less, _, high), (more, low, _) in combinations(
            sorted(map(np.array, known), key=tuple), 2
        ):
            scores.append(z * (more - less) / max(math.hypot(high - less, more - low), 1e-150))
    if not scores:
        return None
    return min(2 * len(scores) * float(criteria.looks.tail(np.array(max(scores)))), 1.0)


def _guarded(metric: Metric, fitted: Estimate, measure: Measure, found: Comparison) -> Guardrail:
    """Judge each arm against the reference. Without a control, that is judged against all."""
    standing, margin = found.solution, measure.margin or 0.0
    reference = [arm.name for arm in metric.arms].index(standing.reference)

    def state(at: int, turned: bool) -> State:
        arm, sign = metric.arms[at], -measure.sign if turned else measure.sign
        if at == reference or arm.effect is None or arm.interval is None:
            return "cleared" if at == reference else "not_cleared"
        allowed, scale = margin, 1.0
        if measure.relative:  # The margin moves with the other arm's mean, as in Fieller's test.
            base, part, more = fitted.base(*((reference, at) if turned else (at, reference)))
            allowed, lift = margin * abs(base), -measure.sign * math.copysign(margin, base)
            scale = math.sqrt(max(1 + 2 * part * lift + (part + more) * lift**2, 0))
        worst, best = sorted(
            sign * (arm.effect + scale * (end - arm.effect)) for end in arm.interval
        )
        return "breached" if best < -allowed else "cleared" if worst >= -allowed else "not_cleared"

    states = {arm.name: state(at, False) for at, arm in enumerate(metric.arms)}
    if standing.control is None:
        against = [state(at, True) for at, arm in enumerate(metric.arms) if arm.live]
        states[standing.reference] = max(against, key=["cleared", "not_cleared", "breached"].index)
    return Guardrail(
        **vars(metric),
        minimize=measure.sign < 0,
        margin=measure.margin,
        relative=measure.relative,
        state=states[standing.leader],
        states=states,
    )


def _held(found: Comparison) -> Comparison:
    """Let the guardrails have their say. The bound on the deciding metric stands regardless."""
    standing = found.solution
    guards, leader, sentence = standing.guardrails, standing.leader, standing.sentence
    breached = [name for name, own in guards.items() if own.state == "breached"]
    waiting = [name for name, own in guards.items() if own.state == "not_cleared"]
    blocked = any(own.blocks(leader) for own in guards.values())
    if found.certificate.bound is None or not (breached or waiting):
        return found
    if breached:
        sentence = f"No verdict: {leader} leads, but has breached the guardrail {listed(breached)}."
    elif blocked and standing.decided:
        sentence = (
            f"No verdict: {leader} wins, but the guardrail {listed(waiting)} is not yet cleared."
        )
    else:
        sentence += f" The guardrail {listed(waiting)} is not yet cleared."
    arms = tuple(replace(arm, eliminated=arm.eliminated and not blocked) for arm in standing.arms)
    decided = standing.decided and not blocked
    return found._replace(solution=replace(standing, arms=arms, decided=decided, sentence=sentence))
