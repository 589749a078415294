"""All that the confidence sequences keep of an experiment, in a size that does not grow with it.

Also what the rewards that it does not count would do to its gaps. Those are estimates, and serve
only to withhold: they never narrow a bound. Matrices have arms a, b on their axes.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from regretless._core.errors import InputError, whole
from regretless._numerics.arrays import Floats, row_blocks
from regretless.experiments._checkers.sequences import (
    BLOCKS,
    FIRST_WIDTH,
    Pairs,
    absent_weight,
    overlap_sums,
    reach,
    residuals,
    split_sums,
)

_FORMAT = 1
_SLACK = 1e-6
_SELDOM = ("absent", "excess", "open")
"""Arrays that are saved only if they are not all 0."""


class PairStatistics:
    """Sufficient statistics, on rewards scaled to [0, 1].

    Attributes
    ----------
    founders
        The number of arms at the start. Later ones share a smaller part of the error rate.
    floor
        The least probability, if the log held only the chosen arm's. Otherwise None.
    reach
        No step can have been below minus this.
    absent
        For arms a, b: the weight of the units that could have b but not a.
    excess
        For arms a, b: what capping took from a, weighted as its rewards are; and the squared steps.
    open
        Each arm's units that were counted without a final reward, and so may yet get a late one.
    """

    def __init__(self, n_arms: int) -> None:
        self.founders = whole("The number of arms", n_arms, 1)
        self.floor: float | None = None
        self.width, self.reach = FIRST_WIDTH, 0.0
        self._pairs = np.zeros((len(Pairs._fields), n_arms, n_arms))
        self.split = np.zeros((2, n_arms))
        self.absent, self.excess = np.zeros((n_arms, n_arms)), np.zeros((2, n_arms, n_arms))
        self.open = np.zeros(n_arms)
        self.blocks = np.zeros((3, BLOCKS, n_arms))
        """Counts, sums and squares for each arm, in blocks of `width` units."""

    @property
    def n_arms(self) -> int:
        """The number of arms, late ones included."""
        return int(self.split.shape[1])

    @property
    def pairs(self) -> Pairs:
        """The sums for every ordered pair of arms."""
        return Pairs(*self._pairs)

    @property
    def counts(self) -> Floats:
        """Each arm's units."""
        return np.asarray(self.blocks[0].sum(axis=0))

    @property
    def sums(self) -> Floats:
        """Each arm's total reward."""
        return np.asarray(self.blocks[1].sum(axis=0))

    def add(
        self,
        probabilities: ArrayLike,
        baseline: ArrayLike,
        counts: ArrayLike,
        sums: ArrayLike,
        squares: ArrayLike,
        *,
        common: ArrayLike | None = None,
    ) -> None:
        """Take per-arm totals of decisions that shared one probability vector and one baseline.

        Groups come in assignment order, singly or stacked with a row each. The baseline is any
        guess of the reward that was fixed before the draws. Rows from before an arm was added
        may be short.

        Where units of one time had different probabilities, `common` gives each group a vector
        that all of that time share, with no entry above a positive one of its own. Every unit then
        weighs the same, and an arm with probability 0 but a positive entry was not available.
        """
        if self.floor is not None:
            raise InputError("Evidence built from the chosen arms' probabilities cannot grow.")
        chances, *totals = (self._rows(part) for part in (probabilities, counts, sums, squares))
        guesses = np.broadcast_to(np.asarray(baseline, dtype=float), len(chances))
        _validate(chances, guesses, *totals)
        if (abs(chances.sum(axis=1) - 1) > 1e-3).any():
            raise InputError("Each decision's probabilities must add up to 1.")
        shared = None if common is None else _shared(self._rows(common), chances)
        self.reach = max(self.reach, reach(chances, shared))
        for rows in row_blocks(len(chances), self.n_arms**2):
            own, weighing = chances[rows], None if shared is None else shared[rows]
            counted, summed, squared = (part[rows] for part in totals)
            found = overlap_sums(own, guesses[rows], counted, summed, squared, weighing)
            if weighing is not None:
                self.absent += absent_weight(own, weighing, counted).sum(axis=0)
            self._pairs += [part.sum(axis=0) for part in found]
            self.split += [part.sum(axis=0) for part in split_sums(own, counted)]
        blocks = self._place(totals[0].sum(axis=1))
        for kept, part in zip(self.blocks, totals, strict=True):
            for arm in range(self.n_arms):
                kept[:, arm] += np.bincount(blocks, part[:, arm], BLOCKS)

    def add_excess(
        self, probabilities: Floats, sums: Floats, squares: Floats, common: Floats
    ) -> None:
        """Take per-arm totals of what capping took from the groups that `add` was given."""
        chances, taken, squared, shared = map(self._rows, (probabilities, sums, squares, common))
        for rows in row_blocks(len(chances), self.n_arms**2):
            own = chances[rows]
            found = overlap_sums(
                own, np.zeros(len(own)), 0 * own, taken[rows], squared[rows], shared
            )
            self.excess += found.reward.sum(axis=0), found.squares.sum(axis=0)

    @classmethod
    def from_chosen(
        cls,
        n_arms: int,
        arms: ArrayLike,
        probabilities: ArrayLike,
        counts: ArrayLike,
        sums: ArrayLike,
        squares: ArrayLike,
        *,
        baseline: ArrayLike = 0.0,
    ) -> "PairStatistics":
        """Weigh by inverse probabilities, for a log that holds only the chosen arm's.

        Each argument has an entry per group of decisions with one arm (an index), probability and
        baseline. The groups need not be in order of time, so drift is not looked for.
        """
        self, chosen = cls(n_arms), np.asarray(arms, dtype=np.int64)
        chances, *totals = (np.asarray(x, float) for x in (probabilities, counts, sums, squares))
        guesses = np.broadcast_to(np.asarray(baseline, dtype=float), chances.shape)
        _validate(chances, guesses, *totals)
        if chosen.shape != chances.shape or not ((chosen >= 0) & (chosen < n_arms)).all():
            raise InputError(f"Each group needs an arm from 0 to {n_arms - 1}.")
        self.reach = 1.0
        floor = self.floor = float(chances[totals[0] > 0].min(initial=1.0))
        scale, units = floor / np.maximum(chances, floor), totals[0].sum()

        def by_arm(values: Floats) -> Floats:
            return np.bincount(chosen, values, n_arms).astype(float)[:, None]

        first, second = residuals(guesses, *totals)
        second *= scale * scale
        spread, skew = by_arm(second), scale * second
        self._pairs[0] = floor * units
        self._pairs[1] = by_arm(scale * first) + floor * (guesses @ totals[0])
        self._pairs[2] = spread + spread.T
        self._pairs[3] = by_arm(guesses * skew) + by_arm((1 - guesses) * skew).T
        self._pairs *= 1 - np.eye(n_arms)
        drawn = by_arm(totals[0] * scale * (scale - 2 * floor))
        self.split[:] = (by_arm(totals[0] * scale) - floor * units).T[0], drawn.T[0]
        self.split[1] = np.maximum(self.split[1] + floor**2 * units, 0.0)
        self.blocks[:, 0] = [by_arm(part)[:, 0] for part in totals]
        return self

    def add_arm(self) -> None:
        """Make room for one more arm. Its pairs start with its first positive probability."""
        self._pairs = np.pad(self._pairs, ((0, 0), (0, 1), (0, 1)))
        self.absent, self.open = np.pad(self.absent, (0, 1)), np.pad(self.open, (0, 1))
        self.excess = np.pad(self.excess, ((0, 0), (0, 1), (0, 1)))
        self.split = np.pad(self.split, ((0, 0), (0, 1)))
        self.blocks = np.pad(self.blocks, ((0, 0), (0, 0), (0, 1)))

    def to_dict(self) -> dict[str, Any]:
        """Return the statistics as JSON-ready data."""
        arrays = {"pairs": self._pairs, "split": self.split, "blocks": self.blocks}
        arrays |= {key: array for key in _SELDOM if (array := getattr(self, key)).any()}
        plain = {"founders": self.founders, "floor": self.floor, "width": self.width}
        plain["reach"] = self.reach
        return {"format": _FORMAT, **plain, **{k: array.tolist() for k, array in arrays.items()}}

    @classmethod
    def from_dict(cls, saved: Mapping[str, Any]) -> "PairStatistics":
        """Restore what `to_dict` returned."""
        if saved.get("format") != _FORMAT:
            raise InputError("This evidence was saved by another version. Upgrade regretless.")
        self = cls(len(saved["split"][0]))
        self.founders, self.floor, self.width = saved["founders"], saved["floor"], saved["width"]
        self.reach = saved.get("reach", 1.0)
        for key in _SELDOM:
            getattr(self, key)[:] = saved.get(key, 0)
        self._pairs, self.split, self.blocks = (
            np.array(saved[key], dtype=float) for key in ("pairs", "split", "blocks")
        )
        return self

    def _rows(self, values: ArrayLike) -> Floats:
        rows = np.atleast_2d(np.asarray(values, dtype=float))
        missing = self.n_arms - rows.shape[1]
        if rows.ndim != 2 or missing < 0:
            raise InputError(f"Expected an entry for each of {self.n_arms} arms.")
        # By columns, so that NumPy's inner loops run over the many groups and not the few arms.
        return np.asfortranarray(np.pad(rows, ((0, 0), (0, missing))) if missing else rows)

    def _place(self, sizes: Floats) -> Any:
        """Return the block in which each new group starts, merging blocks until all fit."""
        starts = (self.counts.sum() + sizes.cumsum() - sizes) * (sizes > 0)
        while starts.max(initial=0) >= BLOCKS * self.width:
            merged = self.blocks[:, ::2] + self.blocks[:, 1::2]
            self.blocks = np.concatenate([merged, np.zeros_like(merged)], axis=1)
            self.width *= 2
        return (starts // self.width).astype(np.int64)


def _shared(common: Floats, chances: Floats) -> Floats:
    """Validate the common probabilities, and take off what rounding put above a group's own."""
    most = np.where(chances > 0, chances, 1.0)
    if len(common) not in (1, len(chances)) or not ((common >= 0) & (common <= most + 1e-3)).all():
        raise InputError("A common probability must lie between 0 and the decision's own.")
    return np.minimum(common, most)


def _validate(
    chances: Floats, guesses: Floats, counts: Floats, sums: Floats, squares: Floats
) -> None:
    if not chances.shape == counts.shape == sums.shape == squares.shape:
        raise InputError("Probabilities, counts, sums and squares must have one shape.")
    if not all(((part >= 0) & (part <= 1)).all() for part in (chances, guesses)):
        raise InputError("Probabilities and baselines must lie between 0 and 1.")
    slack = _SLACK * counts
    possible = (counts >= 0) & (counts < np.inf) & (sums <= counts + slack)
    if not (possible & (squares >= -slack) & (squares <= sums + slack)).all():
        raise InputError("These totals cannot come from rewards between 0 and 1.")
    if ((chances == 0) & (counts > 0)).any():
        raise InputError("An arm was drawn although its probability was 0. Check the log.")


SLOW = 0.5
"""A reward is slow after this part of the window. The slow ones tell how many will be late."""
_ERRORS = 3.0
"""Standard errors allowed for, near the width of the confidence sequence at a first verdict."""
_EVIDENT = 2.5
"""Standard errors at which a mean delay is ruled out."""
_LONGEST = 10
"""The longest mean delay that is entertained, in ages of the oldest unit."""
_FEWEST = 8
"""Fewer slow rewards than this, and than a tenth of all, are strays: they fit any delay."""
_LEAST_MATURE = 1 / 16
_TINY = 1e-300


class Uncounted(NamedTuple):
    """How much more per unit b would gain than a, and the variance of that estimate."""

    kind: Literal["late_rewards", "capped_rewards"]
    shift: Floats
    variance: Floats


class Arrivals(NamedTuple):
    """For each arm: the units whose reward changed after some delay, and sums over those."""

    units: Floats
    delay: Floats
    """In windows."""
    change: Floats
    squares: Floats


def widened(lower: Floats, pairs: Pairs, uncounted: Sequence[Uncounted]) -> Floats:
    """Lower the bounds on those gaps that the uncounted rewards may take much from."""
    if not uncounted:
        return lower
    shift = np.sum([part.shift for part in uncounted], axis=0)
    error = np.sqrt(np.sum([part.variance for part in uncounted], axis=0))
    gap = pairs.lead / np.maximum(pairs.weight, _TINY)
    margin = np.maximum(gap - lower, 0.0)
    least = gap - shift - np.hypot(margin, _ERRORS * error)
    if all(part.kind == "late_rewards" for part in uncounted):
        least = np.maximum(least, -1.0)
    # What fits well inside the sequence's own margin would only delay a right verdict.
    material = (pairs.weight > 0) & (shift + 2 * error > margin / 2)
    return np.where(material, np.minimum(lower, least), lower)


def capped(evidence: PairStatistics) -> Uncounted:
    """Turn the weighted sums of what capping took, and their squared steps, into its effect."""
    weight, excess = np.maximum(evidence.pairs.weight, 1e-50), evidence.excess
    return Uncounted("capped_rewards", (excess[0].T - excess[0]) / weight, excess[1] / weight**2)


def late(
    slow: Arrivals, overdue: Arrivals, ages: Floats, units: Floats, evidence: PairStatistics
) -> Uncounted:
    """Estimate the late rewards, those that have come and those still on their way.

    `units` has a row for each of the `ages`, in windows, and a column per arm. In each pair, b
    gets the highest of its plausible forecasts and a the lowest.
    """
    n_counted = np.maximum(evidence.counts, 1)
    n_old = np.maximum(n_counted, (ages > 1) @ units)
    seen = overdue.change / n_old

    # Delays of about one length: the units too young for them will earn as the others did.
    mature = (ages[:, None] >= overdue.delay / np.maximum(overdue.units, 1) - 1e-9) * units
    matured = seen / np.clip(mature.sum(axis=0) / n_old, _LEAST_MATURE, 1)

    # A flow that dies away exponentially. There is a row for each mean delay that it might have.
    means = np.geomspace(0.01, _LONGEST * max(ages.max(), 1), 128)[:, None]
    waited = np.maximum(ages - SLOW, 0)
    exposed, in_time = (
        np.maximum(-np.expm1(-time / means) @ units, 1e-9)
        for time in (waited, np.minimum(waited, 1 - SLOW))
    )
    fit = -slow.units * np.log(means * exposed) - (slow.delay - SLOW * slow.units) / means
    plausible = fit >= fit.max(axis=0) - _EVIDENT**2 / 2
    # Such a flow shows before the window closes, so one burst after it is not projected.
    whole, early = slow.change / exposed, (slow.change - overdue.change) / in_time
    to_come = (np.exp(-waited / means) * (ages > 1)) @ units / n_old
    flowing = np.where(abs(whole) < abs(early), whole, early) * to_come

    # Each forecast falls short where the other one's shape is right.
    size = np.sqrt(np.maximum(slow.squares / np.maximum(slow.units, 1), 1))
    rewarded = evidence.sums**2 / np.maximum(evidence.blocks[2].sum(axis=0), _TINY)
    room = (slow.units >= np.minimum(rewarded / 10, _FEWEST)) * size * evidence.open / n_counted
    more = np.where(abs(flowing) > abs(matured - seen), flowing, matured - seen).clip(-room, room)
    low = seen + more.min(axis=0, where=plausible, initial=np.inf)
    high = seen + more.max(axis=0, where=plausible, initial=-np.inf)
    variance = overdue.squares / n_old**2
    return Uncounted("late_rewards", high - low[:, None], variance + variance[:, None])
