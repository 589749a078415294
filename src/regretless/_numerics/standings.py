"""Which policy did best in each environment, and whether the paired differences are clear."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._numerics.curves import Curve, Curves
from regretless._numerics.runs import CONFIDENCE, interval_data, student

_LOWER_IS_BETTER = {"regret", "error", "shortfall", "loss"}
_HIGHER_IS_BETTER = {"reward"}


@dataclass(frozen=True)
class Gap:
    """How far a policy ended behind the leader. The intervals of all pairs hold together."""

    policy: str
    mean: float
    interval: tuple[float, float]

    @property
    def clear(self) -> bool:
        """Whether chance alone is unlikely to explain it."""
        return self.interval[0] > 0


@dataclass(frozen=True)
class Standing:
    """The policies of one environment on one measure. The closest rival comes first."""

    environment: str
    measure: str
    leader: str
    gaps: tuple[Gap, ...]

    @property
    def clear(self) -> bool:
        """Whether the leader is clearly ahead of every other."""
        return all(gap.clear for gap in self.gaps)

    def to_dict(self) -> dict[str, Any]:
        """Return the standing as JSON-ready data, with null for NaN."""
        gaps = [
            {"policy": gap.policy, "mean": gap.mean if math.isfinite(gap.mean) else None}
            | {"interval": interval_data(gap.interval)}
            for gap in self.gaps
        ]
        return vars(self) | {"clear": self.clear, "gaps": gaps}


def by_environment(curves: Curves) -> dict[str, dict[str, list[Curve]]]:
    """Group the curves by environment and then by measure."""
    groups: dict[str, dict[str, list[Curve]]] = {}
    for curve in curves.curves:
        groups.setdefault(curve.environment, {}).setdefault(curve.measure, []).append(curve)
    return groups


def direction(measure: str) -> int:
    """Return 1 if lower is better, -1 if higher is, and 0 if the name does not say."""
    words = set(measure.replace("_", " ").split())
    return bool(words & _LOWER_IS_BETTER) - bool(words & _HIGHER_IS_BETTER)


def standings(curves: Curves) -> list[Standing]:
    """Rank on the first measure, or on the error if every policy names a best arm."""
    found = []
    for measures in by_environment(curves).values():
        rivals = next(iter(measures.values()))
        if "shortfall" in measures and len(measures.get("error", ())) == len(rivals):
            rivals = measures["error"]
        rivals = [curve for curve in rivals if math.isfinite(curve.mean[-1])]
        if len(rivals) > 1 and direction(rivals[0].measure):
            found.append(_standing(rivals))
    return found


def _standing(rivals: list[Curve]) -> Standing:
    sign = direction(rivals[0].measure)
    leader, *others = sorted(rivals, key=lambda curve: sign * curve.mean[-1])
    # The leader is picked after the fact, so the risk is shared among all pairs.
    risk = (1 - CONFIDENCE) / math.comb(len(rivals), 2)
    behind = np.column_stack([sign * (other.finals - leader.finals) for other in others])
    mean, intervals = student(behind, leader._unaveraged, 1 - risk)
    if 2.0 ** (1 - len(behind)) > risk:  # So few runs can all give one difference by chance.
        intervals[intervals[:, 0] == intervals[:, 1]] = np.nan
    names = [other.policy for other in others]
    gaps = tuple(map(Gap, names, mean.tolist(), map(tuple, intervals.tolist())))
    return Standing(leader.environment, leader.measure, leader.policy, gaps)
