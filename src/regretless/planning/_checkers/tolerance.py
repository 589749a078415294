"""The loss that passes when the user names none."""

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.planning._model.mdp import MDP

ABSOLUTE = 1e-6
_RELATIVE = 1e-5
_STEPS_IN_A_TOTAL = 1e4
"""A total's rounding grows with the steps until the end, which no bracket states."""


def aim(mdp: MDP, tol: float | None) -> float:
    """Return `tol`, or else 1e-6, and less where the ordinary differences in reward are small."""
    return min(ABSOLUTE, _RELATIVE * mdp._ordinary) if tol is None else tol


def allowance(mdp: MDP, tol: float | None, values: Floats) -> float:
    """Return `tol`, or else the aim, raised to the rounding of the best `values` if need be.

    Rounding excuses no more than 1e-6 or a small share of the ordinary differences in reward.
    """
    if tol is not None:
        return tol
    size = float(np.abs(values[np.isfinite(values)]).max(initial=mdp._ordinary * mdp.average))
    steps = 1 / (1 - mdp.discount) if mdp.discount < 1 else _STEPS_IN_A_TOTAL
    longest = int(np.diff(mdp.transitions.indptr).max())
    rounding = min(16 * (longest + 8) * ROUNDOFF * min(steps, mdp.horizon or steps), ABSOLUTE)
    return max(aim(mdp, None), min(rounding * size, max(ABSOLUTE, _RELATIVE * mdp._ordinary)))
