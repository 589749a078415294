"""Bound what a plan of advice loses against the best plan."""

import math

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import Floats, Indices, error_scale
from regretless.planning._advice.model import SILENT, Setting
from regretless.planning._model.stochastic_policies import ahead, highest, step_rounding, totals

MEASURE = "loss against the best advice"


def _step(setting: Setting, values: Floats, plan: Indices | None) -> Floats:
    """Look one step ahead under a plan, or with None under the best choice."""
    mdp = setting.mdp
    worth = ahead(mdp, mdp._gains, values)
    silence = totals(mdp, setting.own * worth)
    gain = setting.pull * (worth - silence[mdp.pair_states]) - setting.charge
    if plan is None:
        return silence + np.maximum(highest(mdp, gain), 0)
    return silence + np.where(plan == SILENT, 0, gain[plan])


def _size(setting: Setting, plan: Indices, best: Floats) -> float:
    """Bound the rewards that can enter a sum.

    A penalty that the person avoids and the plan does not advise matters only if advising it
    could gain, and so only up to what the other actions and all later steps can make up for.
    """
    mdp = setting.mdp
    sizes, counted = np.abs(mdp.rewards), (setting.own > 0) | (mdp._gains > 0)
    counted[plan[plan != SILENT]] = True
    rest = float(sizes[counted].max(initial=0.0))
    later = rest * mdp.horizon if mdp.horizon else float(np.abs(best).max())
    return min(float(sizes.max()), 2 * (rest + 2 * later))


def losses(setting: Setting, plan: Indices, own: Floats, best: Floats) -> Floats:
    """Bound the loss from each state. `own` and `best` are guesses at values, and may be wrong."""
    mdp = setting.mdp
    # A charge that is never paid enters no sum, however large it is.
    size = error_scale(_size(setting, plan, best) + setting.charge * bool((plan != SILENT).any()))
    if mdp.horizon is None:
        stretch = 1 / (1 - mdp.discount)
        upper = best + stretch * (_step(setting, best, None) - best).max()
        lower = own + stretch * (_step(setting, own, plan[0]) - own).min()
        error = stretch * (size + max(np.abs(v).max() for v in (own, best, upper, lower)))
    else:
        upper, lower, error = np.zeros(mdp.n_states), np.zeros(mdp.n_states), 0.0
        for choices in plan[::-1]:
            error = mdp.discount * error + size + max(np.abs(upper).max(), np.abs(lower).max())
            upper, lower = _step(setting, upper, None), _step(setting, lower, choices)
    return np.asarray(np.maximum(upper - lower, 0) + 2 * step_rounding(mdp) * error)


def certificate(by_state: Floats) -> Certificate:
    """State the largest loss."""
    bound = float(by_state.max())
    if not math.isfinite(bound):
        return Certificate(MEASURE, None, "none")
    return Certificate(MEASURE, bound, "numerical")
