"""`compare_arms`: least-squares selection on a finished table."""

import time
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.labels import listed
from regretless._io.options import MAX_CELLS
from regretless.bandits._best_arm.search import declared
from regretless.bandits._checkers.two_way import Fit, Layout, fit
from regretless.bandits._rewards import Rewards
from regretless.bandits._shifts.comparison import ArmComparison, compared, unlinked
from regretless.bandits._shifts.pulls import Pulls, read_pulls

MOST_ARMS = 5000
"""The fit keeps a few square tables with a row per arm."""


def require_few(arms: int) -> None:
    """Refuse more arms than the square tables can hold."""
    if arms > MOST_ARMS:
        raise InputError(
            f"Least squares takes up to {MOST_ARMS:,} arms, not {arms:,}. Compare a shortlist."
        )


def fitted_pulls(pulls: Pulls) -> Fit:
    """Fit a table. Without environments it counts as one."""
    require_few(len(pulls.arms))
    return fit(Layout.of_cells(*pulls.cells()))


def compare_arms(
    table: Any,
    *,
    arm: str | None = None,
    environment: str | None = None,
    reward: str | None = None,
    noise: float | None = None,
    confidence: float = 0.95,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> Result[ArmComparison]:
    """Name the best arm in a table of pulls, where each environment shifts all arms alike.

    Parameters
    ----------
    table
        A file's path, a DataFrame, a mapping of columns, or rows of (arm, environment, reward).
    arm, environment, reward
        The columns' names, where they are not the usual ones.
    noise
        The standard deviation of a reward, if it is known.
    decimal, sheet, max_cells
        How to read a file that is ambiguous or very large.

    Examples
    --------
    >>> from regretless import bandits
    >>> rows = [("A", 1, 2), ("A", 1, 3), ("B", 1, 1), ("A", 2, 12), ("B", 2, 10), ("B", 2, 11)]
    >>> bandits.compare_arms(rows).solution  # B has the higher raw mean.
    ArmComparison("A"; "B" -1.5 (error 0.5))
    """
    started, model = time.perf_counter(), declared(confidence, None, noise)
    names = {"arm": arm, "environment": environment, "reward": reward}
    pulls = read_pulls(table, names, Rewards(None), decimal, sheet, max_cells)
    if pulls.environment is None and pulls.unused:
        raise InputError(
            f"Which of {listed(pulls.unused)} is the environment? Name it with environment=. "
            "If there is only one environment, pass just the arm and reward columns."
        )
    fitted, columns = fitted_pulls(pulls), np.arange(len(pulls.arms))
    if apart := unlinked(fitted, pulls.arms, columns, 0):
        raise InputError(apart)
    return compared(
        fitted,
        pulls.arms,
        columns,
        model.confidence,
        model.noise,
        method="least_squares",
        started=started,
        notes=pulls.remarks(),
    )
