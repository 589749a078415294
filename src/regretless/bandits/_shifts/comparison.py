"""Least-squares selection: the arms' differences, with the environments' shifts taken out."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.result import Result, Row, Status
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless.bandits._arms import Arm, shown
from regretless.bandits._checkers.two_way import INTERACTION_LEVEL, Fit, certify

_MOST_SHOWN = 6


@dataclass(frozen=True, eq=False, repr=False)
class ArmComparison:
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


def unlinked(fitted: Fit, arms: Sequence[Arm], columns: Indices, place: int) -> str | None:
    """Say which arms cannot be compared with the one at `place`, if any."""
    apart = np.flatnonzero(fitted.groups[columns] != fitted.groups[columns[place]])
    if not apart.size:
        return None
    names = ", ".join(shown(arms[k]) for k in apart[:_MOST_SHOWN])
    return (
        f"No chain of shared environments links arm {shown(arms[place])} to {names}"
        f"{', ...' * (apart.size > _MOST_SHOWN)}, so their difference cannot be told from a shift. "
        "Pull them in one environment, or use wider environments."
    )


def doubts(fitted: Fit, noise: float | None) -> list[str]:
    """Give the reasons that the fit itself shows for distrusting it."""
    found, p = [], fitted.interaction()
    if p is not None and p < INTERACTION_LEVEL:
        found.append(
            f"The arms differ by different amounts in different environments (p = {p:.2g}), so "
            "no arm may be best in all, and there is no bound. If shifts multiply, take logs."
        )
    if noise is None and fitted.noise is None:
        found.append("There are too few pulls to estimate the noise. Add some, or give `noise`.")
    elif noise is None and fitted.residual <= 1e-14 * fitted.layout.within:
        found.append("The rewards show no noise at all, so the bound allows for none.")
    return found


def compared(
    fitted: Fit,
    arms: Sequence[Arm],
    columns: Indices,
    confidence: float,
    noise: float | None,
    *,
    method: str,
    started: float,
    notes: Sequence[str] = (),
) -> Result[ArmComparison]:
    """Select among `arms`, which are these columns of the fit, and have the choice judged."""
    place = leader(fitted, columns)
    chosen = int(columns[place or 0])
    certificate = certify(fitted, chosen, columns, confidence, noise)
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
        (*([apart] if apart else []), *doubts(fitted, noise), *notes),
    )
    status: Status = "undecided" if certificate.bound is None or place is None else "solved"
    seconds = time.perf_counter() - started
    return Result("compare_arms", solution, certificate, status, method, seconds)
