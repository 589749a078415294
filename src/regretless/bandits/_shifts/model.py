"""The answer of `compare_arms`: the arms' differences, with the environments' shifts taken out."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.labels import ByLabel
from regretless._core.result import Result, Row, Status
from regretless._core.run import Run
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.bandits._arms import Arm, Arms, shown
from regretless.bandits._checkers.shortfall import Model
from regretless.bandits._checkers.two_way import Fit, certify, doubts, unlinked

_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class ArmComparison(ByLabel):
    """The arm with the highest least-squares effect, and how the others compare.

    Attributes
    ----------
    arm
        The choice. None before any reward.
    arms, counts, differences, errors
        Per arm: its pulls, its mean less the chosen arm's, and the standard error of that. They
        are NaN where the pulls do not determine them.
    noise
        The standard deviation of a reward, as declared or else as estimated.
    interaction
        The p-value of the F-test that arms differ alike in all environments. None if no cell of
        arm and environment is repeated, or no comparison is.
    warnings
        Reasons to distrust the answer, and notes on how a file was read.
    """

    arm: Arm | None
    arms: tuple[Arm, ...]
    counts: Indices
    differences: Floats
    errors: Floats
    noise: float | None
    interaction: float | None
    warnings: tuple[str, ...]

    def __getitem__(self, arm: Arm) -> float:
        """Return an arm's mean less the chosen arm's."""
        return float(self.differences[Arms(self.arms).place(arm)])

    def __repr__(self) -> str:
        others = [
            f"; {shown(self.arms[k])} {self.differences[k]:+.4g} (error {self.errors[k]:.2g})"
            for k in (-self.differences).argsort(kind="stable")[:_MOST_SHOWN]
            if self.arms[k] != self.arm
        ]
        more = "; ..." * (len(self.arms) > _MOST_SHOWN)
        warnings = "".join(f"\n {warning}" for warning in self.warnings)
        return f"ArmComparison({shown(self.arm)}{''.join(others)}{more}){warnings}"

    def to_dict(self) -> dict[str, Any]:
        """Return JSON-ready data, with null for NaN."""
        return {
            key: [None if x != x else x for x in value.tolist()]
            if isinstance(value, np.ndarray)
            else (list(value) if isinstance(value, tuple) else value)
            for key, value in vars(self).items()
        }

    def _rows(self) -> Iterator[Row]:
        yield "arm", "pulls", "difference", "standard error"
        columns = self.counts.tolist(), self.differences.tolist(), self.errors.tolist()
        yield from zip(self.arms, *columns, strict=True)


def leader(fitted: Fit, columns: Indices) -> int | None:
    """Return the position in `columns` of the top arm of the group with the most pulls."""
    counts, groups = fitted.layout.counts[columns], fitted.groups[columns]
    if not counts.any():
        return None
    main = groups == np.bincount(groups, counts).argmax()
    return int(np.where(main, fitted.effects[columns], -np.inf).argmax())


def compared(
    run: Run, fitted: Fit, arms: Sequence[Arm], columns: Indices, model: Model
) -> Result[ArmComparison]:
    """Select among `arms`, which are these columns of the fit, and have the choice judged."""
    place, noise = leader(fitted, columns), model.noise
    chosen = int(columns[place or 0])
    certificate = certify(fitted, chosen, columns, model.confidence, noise)
    linked = np.where(fitted.groups[columns] == fitted.groups[chosen], 1.0, np.nan)
    scale = fitted.noise if noise is None else noise
    apart = None if place is None else unlinked(fitted, arms, columns, place)
    solution = ArmComparison(
        None if place is None else arms[place],
        tuple(arms),
        frozen(fitted.layout.counts[columns].astype(np.int64)),
        frozen(linked * (fitted.effects[columns] - fitted.effects[chosen])),
        frozen(linked * fitted.errors(chosen)[columns] * (np.nan if scale is None else scale)),
        scale,
        fitted.interaction(),
        (*([apart] if apart else []), *doubts(fitted, noise), *run.notes),
    )
    status: Status = "undecided" if certificate.bound is None or place is None else "solved"
    return run.result(solution, certificate, status)
