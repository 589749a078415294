"""A policy in words, for the terminal and the page."""

import math

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.labels import counted, listed
from regretless.planning import MDP, Policy

MEANING = "How much better the best of all policies would do than this one."

_MOST_CHANGES = 4


def about(mdp: MDP) -> str:
    """Say what was asked."""
    sizes = f"{counted(mdp.n_states, 'state')} and {counted(mdp.n_actions, 'action')}"
    return f"{sizes}; {'minimising' if mdp.cost else 'maximising'} the {mdp._goal()}."


def per(mdp: MDP) -> str:
    """Say what a loss is counted over."""
    return "per step" if mdp.average else "from any state"


def value_title(mdp: MDP) -> str:
    """Name the column of values."""
    what = "cost" if mdp.cost else "value"
    return f"Relative {what}" if mdp.average else f"Expected {what}"


def table(policy: Policy, most: int) -> tuple[list[str], list[list[str]]]:
    """Return a header, and the first states with their actions and values."""
    mdp = policy.mdp
    largest = float(np.abs(np.nan_to_num(policy.values, posinf=0, neginf=0)).max()) or 1.0
    decimals = min(max(5 - math.floor(math.log10(largest)), 2), 15)
    rows = [
        [mdp._state(s), _schedule(policy, s), _fixed(float(policy.values[s]), decimals)]
        for s in range(min(mdp.n_states, most))
    ]
    return ["State", "Action", value_title(mdp)], rows


def _fixed(value: float, decimals: int) -> str:
    return "unknown" if math.isnan(value) else f"{value:z.{decimals}f}"


def _schedule(policy: Policy, state: int) -> str:
    actions = policy._rules()[:, state]
    changes = np.flatnonzero(np.diff(actions)) + 1
    later = [f"{policy._name(actions[t])} from step {t}" for t in changes[:_MOST_CHANGES]]
    rest = ["..."] * (len(changes) > _MOST_CHANGES)
    return ", ".join([policy._name(actions[0]) or "(ends)", *later, *rest])


def gain(policy: Policy) -> list[str]:
    """State the long-run average, if that was asked."""
    return [] if policy.gain is None else [f"The {policy.mdp._goal()} is {policy.gain:z.8g}."]


def promise(result: Result[Policy]) -> str:
    """Say what the checker guarantees."""
    policy, bound = result.solution, result.certificate.bound
    mdp = policy.mdp
    if result.status == "unbounded":
        return (
            f"The {mdp._goal()} is unbounded: from {listed(policy._unbounded(), 5)} it can grow or "
            "fall for ever. Give --discount, --horizon or --average, or mark where the process "
            "ends with --terminal."
        )
    opening = "A limit of time or precision was reached. " * (result.status == "limit")
    if bound is None:
        return f"{opening}No bound on this policy's loss was proved."
    exact = "" if mdp.average else ", and each value is that close to the best"
    return f"{opening}This policy loses at most {format_bound(bound)} {per(mdp)}{exact}."
