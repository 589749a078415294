"""What a method is asked, what it proposes, and when a proposal is worth a check."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal.sweeps import Rows, Step, noise

Steps = Callable[[Rows, Floats, Indices], Iterator[Step]]

_PATIENCE = 1000
_CHEAP_ENTRIES = 50_000


@dataclass(frozen=True)
class Task:
    """A model, the loss that will pass, and whether another method is waiting."""

    mdp: MDP
    tol: float
    hurried: bool
    latest: list[Step] = field(default_factory=list)
    """The last step proposed, from which the next method goes on."""


@dataclass(frozen=True)
class Proposal:
    """A pair per state (with a horizon, per step and state), and witnesses for the checker."""

    pairs: Any
    above: Floats | None = None
    below: Floats | None = None
    endless: bool = False
    """The witness is meant to show that the total is unbounded."""


def milestones(rows: Rows, steps: Iterator[Step], goal: float, due: int = 12) -> Iterator[Step]:
    """Yield the steps that may pass, a few on the way, and the last. End when they stall.

    On a large model, where a check costs several sweeps, those on the way begin at step `due`.
    """
    cheap = rows.matrix.nnz <= _CHEAP_ENTRIES
    # Without a discount, the residual can stand still while news crosses every state.
    patience = _PATIENCE + rows.size * (rows.discount == 1)
    best, improved, shown = np.inf, 0, np.inf
    held: Step | None = None
    for number, step in enumerate(steps):
        gap, held = rows.gap(step), step
        if gap < 0.999 * best:
            best, improved = gap, number
        if number >= due or (gap < shown / 2 and cheap) or gap <= min(goal, shown * 0.9):
            shown, due, held = gap, max(due, number * 3 // 2), None
            yield step
        if number > improved and (number > improved + patience or gap <= 4 * noise(step.values)):
            break
    if held is not None:
        yield held
