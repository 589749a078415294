"""The loss from one state of a policy that covers only some states of a known model."""

from collections.abc import Callable, Mapping

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, error_scale
from regretless.planning._model.mdp import MDP

_EPS = float(np.finfo(float).eps)
_MOST_SWEEPS = 20_000


def _sweep(mdp: MDP, values: Floats, picks: Mapping[int, int] | None) -> Floats:
    """Back up the best action, or with `picks` the picked one and the worst where none is."""
    checkpoint()
    worth = mdp._gains + mdp.discount * (mdp.transitions @ values)
    backed: Floats = (np.maximum if picks is None else np.minimum).reduceat(worth, mdp.starts[:-1])
    if picks:
        states = np.fromiter(picks, np.intp)
        backed[states] = worth[mdp.starts[states] + np.fromiter(picks.values(), np.intp)]
    return backed


def _rounding(mdp: MDP, *values: Floats) -> float:
    size = float(np.abs(mdp._gains).max() + max(np.abs(v).max() for v in values))
    return 4 * (int(np.diff(mdp.transitions.indptr).max()) + 4) * _EPS * error_scale(size)


def loss_within(
    mdp: MDP, steps: range, start: int, picks: Callable[[int], Mapping[int, int]]
) -> float:
    """Bound the loss over these steps by backward induction. `picks(step)` maps state to action."""
    best = worst = np.zeros(mdp.n_states)
    slack = 0.0
    for step in reversed(steps):
        best, worst = _sweep(mdp, best, None), _sweep(mdp, worst, picks(step))
        slack += 2 * _rounding(mdp, best, worst)
    return float(best[start] - worst[start]) + slack


def loss_for_ever(mdp: MDP, start: int, picks: Mapping[int, int]) -> float:
    """Bound the discounted loss by the bracket of Puterman 1994, section 6.6."""

    def bracket(choices: Mapping[int, int] | None) -> tuple[float, float]:
        values, ahead = np.zeros(mdp.n_states), mdp.discount / (1 - mdp.discount)
        enough = 1e-9 * float(np.abs(mdp._gains).max())
        for _ in range(_MOST_SWEEPS):
            before, values = values, _sweep(mdp, values, choices)
            change = values - before
            if np.ptp(change) <= enough:
                break
        slack = _rounding(mdp, before, values) / (1 - mdp.discount)
        low, high = values[start] + ahead * change.min(), values[start] + ahead * change.max()
        return float(low - slack), float(high + slack)

    return bracket(None)[1] - bracket(picks)[0]
