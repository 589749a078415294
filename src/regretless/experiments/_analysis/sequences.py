"""Standings from a log with probabilities. They hold at any time."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from regretless._io.options import flag
from regretless._numerics.arrays import Floats, row_blocks
from regretless.experiments._analysis.model import Criteria
from regretless.experiments._checkers import one_look
from regretless.experiments._checkers.looks import Looks
from regretless.experiments._checkers.sequences import FIRST_WIDTH
from regretless.experiments._logs.groups import Grouped, few_values, run_numbers
from regretless.experiments._logs.periods import main_periods, segmenting
from regretless.experiments._logs.survey import Survey
from regretless.experiments._logs.units import Rows
from regretless.experiments._sequences import standings, watched
from regretless.experiments._sequences.methods import INVERSE, OVERLAP
from regretless.experiments._sequences.statistics import PairStatistics
from regretless.experiments._standings import ROUNDING, Comparison

_BASELINES = {0.0: 0.8, 0.5: 0.1, 0.85: 0.1}
"""A baseline must not depend on the draws, and a running mean would if the log were sorted by arm.
So one of these is picked in hindsight, and pays for that with its share of the error rate."""
_DEAREST = 25
"""The most by which weighing all units alike may multiply an arm's variance, in a log whose
probabilities change only with time. An adaptive one starves its losers, and costs far more."""
_POWERS = np.array([1, 1, 2, 3])[:, None, None]
"""How each of `Pairs` grows with the weight of a unit."""


class _Fixed(NamedTuple):
    """What must be fixed before rows are summed, though only the whole log shows it.

    Attributes
    ----------
    alike
        Whether all units weigh the same, and not by how likely both arms of a pair were.
    barred
        Whether an arm with probability 0 was barred from a segment, and not paused for all.
    certain
        Whether a probability of 1 means that no other arm had a chance, and is no rounded 0.999.
    """

    span: tuple[float, float]
    arms: int
    guess: float
    alike: bool = True
    barred: bool = False
    certain: bool = True


class SequencePass:
    """One pass over a log, under terms that are given or else guessed from its first rows."""

    def __init__(self, survey: Survey, sign: int, terms: _Fixed | None = None) -> None:
        self.survey, self.sign, reader = survey, sign, survey.reader
        self.units = self.earned = self.highest = self.left_out = 0.0
        self.lowest, self._rows, self._flips, self._void = 1.0, 0, 0, False
        self._least = np.ones(len(reader.columns.probabilities))
        self._always = np.ones(self._least.size, dtype=bool)
        self._moments = np.zeros((5, self._least.size))
        """By arm, where it had a chance: the sums of 1, p, 1 / p, p^2 and squared changes in p."""
        self.late = np.zeros((2, self._least.size))
        """By arm: the sums of the rewards that came too late to count, and of their squares."""
        self.personalised = False
        for raw in survey:
            self.personalised |= bool(raw.common) and bool(np.min(sum(raw.common)) < 1 - ROUNDING)
            if raw.late is not None:
                self.late += [np.bincount(raw.arm, raw.late**k, self._least.size) for k in (1, 2)]
            self.units += raw.arm.size if raw.counts is None else raw.counts.sum()
            self.earned += raw.sums.sum()
            if not self._rows:
                self.terms = terms or _Fixed(reader.reward_range, survey.arms, self._guess())
                self.evidence = PairStatistics(self.terms.arms)
            self._void |= self.terms[:2] != (reader.reward_range, survey.arms)
            if not self._void:
                rows = _scaled(raw, self.terms.span, sign)
                (self._add_runs if rows.every else self._add_chosen)(rows)
            self._rows += raw.arm.size

    def settled(self) -> "SequencePass":
        """Read the log again if it has turned out to need other terms."""
        reader = self.survey.reader
        terms = self.terms._replace(span=reader.reward_range, arms=self.survey.arms)
        terms = terms._replace(guess=self._guess())
        if self._void:
            return SequencePass(self.survey, self.sign, terms).settled()
        if not reader.columns.probabilities:
            terms = terms._replace(certain=self.lowest > ROUNDING / 2 or not self.left_out)
        elif reader.columns.baseline is None:
            _, first, inverse, second, changes = self._moments / np.maximum(self._moments[0], 1)
            dear = (first * inverse).max() > _DEAREST
            gradual = changes.sum() < (second - first**2).sum() / 2
            segments = any(True for _ in segmenting(self.survey))
            alike = segments or not (dear and gradual)
            # A pause is one stretch of rows or of time. Zeros all over the log are a segment's.
            barred = not self._always.all() and (segments or self._is_scattered())
            terms = terms._replace(alike=alike or barred, barred=barred)
        return self if terms == self.terms else SequencePass(self.survey, self.sign, terms)

    def _is_scattered(self) -> bool:
        by_time = main_periods(self.survey, segments=False).cells.filled()
        return self._flips > 20 * self.terms.arms and not one_look.split_changes(by_time)

    def _guess(self) -> float:
        low, high = self.survey.reader.reward_range
        mean = (self.earned / max(self.units, 1) - low) / (high - low)
        mean = mean if self.sign > 0 else 1 - mean
        logged = self.survey.reader.columns.baseline is not None
        return 0.0 if mean < 0.33 or logged else 0.5 if mean < 0.68 else 0.85

    def _add_runs(self, rows: Rows) -> None:
        """Total the runs of rows that share their probabilities, cut where drift is looked for."""
        arms, logged = len(rows.every), rows.baseline is not None
        if logged and not self._rows:  # Our own export is in order, and shows which arms came late.
            self._always = np.array([chances[:FIRST_WIDTH].any() for chances in rows.every])
        fixed = [*rows.every, *rows.common, *([] if rows.baseline is None else [rows.baseline])]
        for block in row_blocks(rows.arm.size, arms, 1 << 20):
            arm = rows.arm[block]
            new = np.zeros(arm.size, dtype=bool)
            new[0] = new[-(self._rows + block.start) % FIRST_WIDTH :: FIRST_WIDTH] = True
            for values in fixed:
                new[1:] |= values[block][1:] != values[block][:-1]
            starts = np.flatnonzero(new)
            cell, size = arms * run_numbers(starts, arm.size) + arm, starts.size * arms
            counts, sums, squares = (
                np.bincount(cell, v if v is None else v[block], size).reshape(-1, arms)
                for v in (rows.counts, rows.sums, rows.squares)
            )
            runs = np.column_stack([values[block][starts] for values in fixed])
            chances = runs[:, :arms] / runs[:, :arms].sum(axis=1, keepdims=True)
            if logged:
                guesses, common = runs[:, -1], runs[:, arms:-1] if rows.common else None
            else:
                guesses = np.array(self.terms.guess)
                common = self._common(chances, counts.sum(axis=1))
            OVERLAP.run(self.evidence, chances, guesses, counts, sums, squares, common=common)

    def _common(self, chances: Floats, units: Floats) -> Floats | None:
        """Return each arm's least probability so far, and bring earlier sums to that weight."""
        open_ = chances > 0
        self._always &= open_.all(axis=0)
        self._flips += int(np.count_nonzero(open_[1:] != open_[:-1]))
        powers = [units @ (open_ * np.where(open_, chances, 1) ** k) for k in (0, 1, -1, 2)]
        self._moments += [*powers, (np.diff(chances, axis=0) ** 2).sum(axis=0)]
        if not self.terms.alike:
            return None
        least = np.minimum(self._least, chances.min(axis=0, where=open_, initial=1.0))
        ratio = (1 / self._least + 1 / self._least[:, None]) / (1 / least + 1 / least[:, None])
        for sums, factor in zip(self.evidence.pairs, ratio**_POWERS, strict=True):
            sums *= factor
        self.evidence.absent *= ratio
        self._least = least
        return np.asarray(least * (open_ | self.terms.barred))

    def _add_chosen(self, rows: Rows) -> None:
        assert rows.chosen is not None
        alike = Grouped(rows.chosen, rows.arm, [rows.counts, rows.sums, rows.squares])
        if numbered := few_values(rows.chosen):
            alike = alike.summed(*numbered)
        chosen, totals = (
            alike.keys,
            [np.ones(alike.arm.size) if v is None else v for v in alike.sums],
        )
        parts, highest = [alike.arm, chosen, *totals], float(chosen.max())
        if highest == 1 and self.terms.certain:
            self.left_out += totals[0][chosen == 1].sum()
            parts = [part[chosen < 1] for part in parts]
            highest = float(parts[1].max(initial=0))
        if parts[2].any():
            new = INVERSE.run(self.terms.arms, *parts, baseline=self.terms.guess)
            self.evidence = _merged(self.evidence, new)
            self.lowest, self.highest = self.evidence.floor or 1.0, max(self.highest, highest)

    def finished(self) -> tuple[PairStatistics, str | None]:
        """Return the evidence, and any reason why its least probability cannot be the least."""
        evidence, others = self.evidence, self.terms.arms - 1
        if self._always.size:
            evidence.founders = 1 + int(np.flatnonzero(self._always).max(initial=0))
        if self.sign < 0:  # The means and the drift alarm are to show the rewards as logged.
            evidence.blocks[1] = evidence.blocks[0] - evidence.blocks[1]
        room = 1 - self.highest
        if evidence.floor is None or room >= others * evidence.floor - ROUNDING:
            return evidence, None
        if others > 1:
            return evidence, (
                f"some arm once had a probability of {self.highest:.3g}, so another had less than "
                "any in the log, and perhaps none. Log every arm's, as p_A, p_B and so on"
            )
        empty = PairStatistics(2)  # Of two arms, the other one's probability is known.
        empty.floor, empty.reach = room, 1.0
        return _merged(evidence, empty), None


def sequenced(
    gathered: SequencePass, criteria: Criteria, own: Comparison | None = None
) -> tuple[Comparison, list[str]]:
    """Return the standings, and notes on the rows that they leave out.

    If approximate standings are given as the log's `own`, only test those.
    """
    gathered = gathered.settled()
    (evidence, objection), reader = gathered.finished(), gathered.survey.reader
    logged = reader.columns.baseline is not None
    result = standings(
        evidence,
        reader.arms,
        reward_range=gathered.terms.span,
        control=criteria.control_among(reader.arms),
        share=criteria.share * (1.0 if logged else _BASELINES[gathered.terms.guess]),
        sign=criteria.sign,
        tol=criteria.tol,
        confidence=criteria.confidence,
    )
    result = result.personalised() if gathered.personalised else result
    result = result if own is None else watched(own, result, evidence)
    objection = objection or _swings(gathered.survey, result, criteria) or _late(gathered, result)
    if own is None and not reader.bounded:
        objection = (
            "a bound at any time needs the range of the rewards, and a log cannot show how large a "
            f"rare one may be. Pass {flag('reward-range')} with the lowest and the highest "
            f"possible, or {flag('any-time')} for an approximate bound"
        )
    certificate = result.certificate
    if certificate.bound is not None:
        assumes = "the logged probabilities are right; " * (own is None) + f"{certificate.assumes}"
        result = result._replace(certificate=replace(certificate, assumes=assumes))
        result = result if objection is None else result.withheld(objection)
    alone = f"Left out {gathered.left_out:,.0f} units that no other arm had a chance to get."
    return result, [alone] * bool(gathered.left_out)


def _swings(survey: Survey, result: Comparison, criteria: Criteria) -> str | None:
    """Object if the gaps are not steady, and the periods' own leave room for a larger loss."""
    found, cells = result.solution, main_periods(survey, segments=False).cells
    if not cells.counts.any(axis=0).all() or one_look.swing(cells := cells.filled()) > 0.01:
        return None
    leader = [arm.name for arm in found.arms].index(found.leader)
    z = Looks().critical(criteria.level(len(found.arms)))
    radii = one_look.across_periods(cells, None, few=True).radii(z)[leader]
    merits = criteria.sign * np.array([arm.effect or 0.0 for arm in found.arms])
    if (merits - merits[leader] + radii).max() <= max(result.certificate.bound or 0, criteria.tol):
        return None
    return "the gaps swing between periods by more than chance, and by more than their average"


def _late(gathered: SequencePass, result: Comparison) -> str | None:
    """Object if a rival's late rewards exceed the leader's, by a tenth of the gap between them."""
    found, (sums, squares) = result.solution, gathered.late
    if not (found.decided and squares.any()):
        return None
    leader = [arm.name for arm in found.arms].index(found.leader)
    n, effects = np.array([(max(arm.n, 1), arm.effect or 0.0) for arm in found.arms]).T
    gains, variances = gathered.sign * (sums / n - sums[leader] / n[leader]), squares / n**2
    evident = gains > 2 * np.sqrt(variances + variances[leader])
    if not (evident & (gains > abs(effects - effects[leader]) / 10)).any():
        return None
    return "rewards after the window favour another arm. `experiment status` allows for them"


def _scaled(rows: Rows, span: tuple[float, float], sign: int) -> Rows:
    """Map the rewards onto 0 to 1, with the best at 1."""
    if span == (0, 1) and sign > 0:
        return rows
    zero, width = span[sign < 0], sign * (span[1] - span[0])
    if rows.baseline is not None:
        rows = replace(rows, baseline=((rows.baseline - zero) / width).clip(0, 1))
    if rows.counts is None:
        sums = (rows.sums - zero) / width
        return replace(rows, sums=sums, squares=sums * sums)
    sums = rows.sums - zero * rows.counts
    squares = rows.squares - zero * (rows.sums + sums)
    return replace(rows, sums=sums / width, squares=squares / width**2)


def _merged(old: PairStatistics, new: PairStatistics) -> PairStatistics:
    """Add two stretches of a log. Their sums are in powers of their own least probability."""
    if old.floor is None or new.floor is None:
        return new
    floor = min(old.floor, new.floor)
    pairs = np.array(new.pairs) * (floor / new.floor) ** _POWERS
    pairs += np.array(old.pairs) * (floor / old.floor) ** _POWERS
    for kept, part in zip(new.pairs, pairs, strict=True):
        kept[:] = part
    new.split *= (floor / new.floor) ** _POWERS[1:3, 0]
    new.split += old.split * (floor / old.floor) ** _POWERS[1:3, 0]
    new.blocks += old.blocks
    new.floor = floor
    return new
