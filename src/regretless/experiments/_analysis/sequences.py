"""Standings from a log with probabilities. They hold at any time."""

from dataclasses import replace

import numpy as np

from regretless._core.result import Result
from regretless._numerics.arrays import Floats, row_blocks
from regretless.experiments._analysis.asked import Asked
from regretless.experiments._analysis.rows import Reader, Rows
from regretless.experiments._checkers.alarms import FIRST_WIDTH
from regretless.experiments._evidence import Evidence, Standings, standings

_BASELINES = {0.0: 0.8, 0.5: 0.1, 0.85: 0.1}
"""A baseline must not depend on the draws, and a running mean would if the log were sorted by arm.
So one of these is picked in hindsight, and pays for that with its share of the error rate."""
_FIRST_ROWS = 1000


def sequenced(reader: Reader, asked: Asked) -> Result[Standings]:
    """Read the log into a confidence sequence; twice if its range or arms show only late."""
    span = reader.reward_range
    gathered = _gather(reader, span)
    while gathered is None:
        span = reader.reward_range
        gathered = _gather(reader, span)
    evidence, share = gathered
    result = standings(
        evidence,
        reader.arms,
        reward_range=span,
        control=asked.control_among(reader.arms),
        share=share,
        tol=asked.tol,
        confidence=asked.confidence,
    )
    certificate = result.certificate
    if certificate.bound is None:
        return result
    assumes = f"the logged probabilities are right; {certificate.assumes}"
    if reader.limits is None and span != (0, 1):
        assumes += f"; no reward could lie outside [{span[0]:g}, {span[1]:g}], as none here does"
    return replace(result, certificate=replace(certificate, assumes=assumes))


def _gather(reader: Reader, span: tuple[float, float]) -> tuple[Evidence, float] | None:
    """Return the evidence, and the share of the error rate that its baseline may spend.

    Give None if rewards left `span`, or an arm turned up after rows had been summed without it.
    """
    evidence, guess, seen = Evidence(len(reader.columns.probabilities) or 1), None, 0
    logged = reader.columns.baseline is not None
    void = False
    for raw in reader:
        late = seen > 0 and len(reader.arms) > evidence.n_arms
        if void := void or late or reader.reward_range != span:
            continue
        rows = _scaled(raw, span)
        guess = _guess(rows) if guess is None else guess
        if rows.every:
            if not seen:
                started = [chances[:FIRST_WIDTH].any() for chances in rows.every]
                evidence.founders = 1 + int(np.flatnonzero(started)[-1])
            _add_runs(evidence, rows, _baseline(rows, span), guess, seen)
        else:
            evidence = _merged(evidence, _of_chosen(rows, len(reader.arms), guess))
        seen += rows.arm.size
    return None if void else (evidence, 1.0 if logged else _BASELINES[guess or 0.0])


def _scaled(rows: Rows, span: tuple[float, float]) -> Rows:
    if span == (0, 1):
        return rows
    low, width = span[0], span[1] - span[0]
    if rows.counts is None:
        sums = (rows.sums - low) / width
        return replace(rows, sums=sums, squares=sums * sums)
    sums = rows.sums - low * rows.counts
    squares = rows.squares - low * (rows.sums + sums)
    return replace(rows, sums=sums / width, squares=squares / width**2)


def _baseline(rows: Rows, span: tuple[float, float]) -> Floats | None:
    if rows.baseline is None:
        return None
    return np.asarray(((rows.baseline - span[0]) / (span[1] - span[0])).clip(0, 1))


def _guess(rows: Rows) -> float:
    sums = rows.sums[:_FIRST_ROWS]
    mean = sums.sum() / max(sums.size if rows.counts is None else rows.counts[: sums.size].sum(), 1)
    return 0.0 if mean < 0.33 else 0.5 if mean < 0.68 else 0.85


def _add_runs(
    evidence: Evidence, rows: Rows, baseline: Floats | None, guess: float, seen: int
) -> None:
    """Total the runs of rows that share their probabilities, cut where drift is looked for."""
    arms = len(rows.every)
    for block in row_blocks(rows.arm.size, arms, 1 << 20):
        arm = rows.arm[block]
        new = np.zeros(arm.size, dtype=bool)
        new[0] = new[-(seen + block.start) % FIRST_WIDTH :: FIRST_WIDTH] = True
        for values in rows.every if baseline is None else (*rows.every, baseline):
            new[1:] |= values[block][1:] != values[block][:-1]
        starts = np.flatnonzero(new)
        cell = np.repeat(arms * np.arange(starts.size), np.diff(starts, append=arm.size)) + arm
        counts, sums, squares = (
            np.bincount(cell, None if v is None else v[block], starts.size * arms).reshape(-1, arms)
            for v in (rows.counts, rows.sums, rows.squares)
        )
        chances = np.column_stack([values[block][starts] for values in rows.every])
        chances /= chances.sum(axis=1, keepdims=True)
        guesses = guess if baseline is None else baseline[block][starts]
        evidence.add(chances, guesses, counts, sums, squares)


def _of_chosen(rows: Rows, arms: int, guess: float) -> Evidence:
    assert rows.chosen is not None
    counts = np.ones(rows.arm.size) if rows.counts is None else rows.counts
    return Evidence.from_chosen(
        arms, rows.arm, rows.chosen, counts, rows.sums, rows.squares, baseline=guess
    )


def _merged(old: Evidence, new: Evidence) -> Evidence:
    """Add two stretches of a log. Their sums are in powers of their own least probability."""
    if old.floor is None or new.floor is None:
        return new
    floor = min(old.floor, new.floor)
    powers = np.array([1, 1, 2, 3])[:, None, None]
    pairs = np.array(new.pairs) * (floor / new.floor) ** powers
    pairs += np.array(old.pairs) * (floor / old.floor) ** powers
    for kept, part in zip(new.pairs, pairs, strict=True):
        kept[:] = part
    new.split *= (floor / new.floor) ** powers[1:3, 0]
    new.split += old.split * (floor / old.floor) ** powers[1:3, 0]
    new.blocks += old.blocks
    new.floor = floor
    return new
