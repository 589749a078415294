"""Plan advice as a decision process whose actions are silence and each piece of advice.

After Chen, Li, Sun and Wang 2024, "Learning to Make Adherence-Aware Advice".
"""

from collections.abc import Iterator

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method
from regretless._numerics.arrays import Floats, Indices
from regretless.planning._advice.checker import MEASURE
from regretless.planning._advice.model import SILENT, Setting
from regretless.planning._model.stochastic_policies import ahead, best_pairs, discounted_sum, totals

_TIE = 1e-13
_MOST_ROUNDS = 1000


def silence(setting: Setting) -> Indices:
    """Return the plan that never speaks."""
    return np.full((setting.mdp.horizon or 1, setting.mdp.n_states), SILENT)


def _behaviour(setting: Setting, choices: Indices) -> Floats:
    """Return the chance of each pair when the person hears this advice."""
    speaks = choices != SILENT
    pull = np.where(speaks, setting.pull[choices], 0)
    chances = setting.own * (1 - pull[setting.mdp.pair_states])
    chances[choices[speaks]] += pull[speaks]
    return np.asarray(chances)


def evaluate(setting: Setting, plan: Indices, rewards: Floats, charge: float) -> Floats:
    """Return a plan's expected rewards less its charges, from each state at the start."""
    mdp, values = setting.mdp, np.zeros(setting.mdp.n_states)
    for choices in plan[::-1]:
        chances = _behaviour(setting, choices)
        values = totals(mdp, chances * ahead(mdp, rewards, values)) - charge * (choices != SILENT)
    return values if mdp.horizon else discounted_sum(mdp, chances, values)


def _improve(setting: Setting, values: Floats) -> tuple[Indices, Floats]:
    """Speak only where that gains more than the charge."""
    mdp = setting.mdp
    worth = ahead(mdp, mdp._gains, values)
    silent = totals(mdp, setting.own * worth)
    gains = setting.pull * (worth - silent[mdp.pair_states]) - setting.charge
    best = best_pairs(mdp, gains)
    speaks = gains[best] > _TIE * totals(mdp, np.abs(worth) * (setting.own + (gains > 0)))
    return np.where(speaks, best, SILENT), silent + np.where(speaks, gains[best], 0)


def best_plan(setting: Setting) -> Indices:
    """Solve by backward induction with a horizon, and else by policy iteration."""
    mdp, plan = setting.mdp, silence(setting)
    if mdp.horizon:
        values = np.zeros(mdp.n_states)
        for step in reversed(range(mdp.horizon)):
            checkpoint()
            plan[step], values = _improve(setting, values)
        return plan
    before = np.full(mdp.n_states, -np.inf)
    for _ in range(_MOST_ROUNDS):
        values = evaluate(setting, plan, mdp._gains, setting.charge)
        plan[0] = _improve(setting, values)[0]
        if (values - before).max() <= _TIE * np.abs(values).max():
            break
        before = values
    return plan


def adherence_aware(setting: Setting, rng: object) -> Iterator[Indices]:
    """Propose the best plan."""
    yield best_plan(setting)


ADHERENCE_AWARE = Method(
    name="adherence_aware",
    question="advise",
    source="Chen, Li, Sun and Wang 2024",
    accepts="a discount or a horizon",
    certifies=MEASURE,
    run=adherence_aware,
)
