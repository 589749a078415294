"""`compare_arms`: the best arm on a background that moves for all arms at once."""

from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Run
from regretless._io.labels import listed
from regretless._io.options import MAX_CELLS
from regretless.bandits._arms import Rewards
from regretless.bandits._audit import check_choice
from regretless.bandits._checkers.shortfall import declared
from regretless.bandits._checkers.two_way import unlinked
from regretless.bandits._pulls import read_pulls
from regretless.bandits._shifts.methods import LEAST_SQUARES, METHODS
from regretless.bandits._shifts.model import ArmComparison, compared
from regretless.bandits._shifts.view import MEANING, view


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
    run, model = Run("compare_arms", LEAST_SQUARES.name), declared(confidence, None, noise)
    names = {"arm": arm, "environment": environment, "reward": reward}
    pulls = read_pulls(table, names, Rewards(None), decimal, sheet, max_cells)
    if pulls.environment is None and pulls.unused:
        raise InputError(
            f"Which of {listed(pulls.unused)} is the environment? Name it with environment=. "
            "If there is only one environment, pass just the arm and reward columns."
        )
    run.notes = pulls.remarks()
    fitted, columns = LEAST_SQUARES.run(pulls), np.arange(len(pulls.arms))
    if apart := unlinked(fitted, pulls.arms, columns, 0):
        raise InputError(apart)
    return compared(run, fitted, pulls.arms, columns, model)


QUESTION = Question(methods=METHODS, view=view, check=check_choice, meaning=MEANING)
