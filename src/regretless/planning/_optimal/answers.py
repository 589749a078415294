"""A policy from anywhere, as a rule for each step."""

import json
import os
from collections.abc import Iterator, Mapping
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.labels import Names, counted, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import open_table, read_table, titles
from regretless._io.source import open_source
from regretless._numerics.arrays import Floats, Indices
from regretless.planning._checkers.residuals import Choices
from regretless.planning._model.draft import END, SLACK
from regretless.planning._model.mdp import MDP
from regretless.planning._model.tables import ACTION, CHANCE, STATE
from regretless.planning._optimal.policy import Policy

Entry = tuple[Any, Any, Any]
"""A state, an action and its probability."""


class Malformed(Exception):
    """The answer can be read, but is not a policy for this model."""


def load(
    path: Any, *, decimal: str | None = None, sheet: str | None = None, max_cells: int = MAX_CELLS
) -> Any:
    """Read JSON, or a table of state, action and perhaps step, probability and value."""
    if isinstance(path, str | os.PathLike):
        source = open_source(path, max_cells)
        if source.opening.startswith(("{", "[")):
            try:
                return json.loads(source.text())
            except (ValueError, RecursionError) as error:
                raise InputError(f"{source.name} is not valid JSON: {error}.") from None
        path = read_table(source, sheet=sheet)
    table = open_table(path, sheet, max_cells)
    state, action = table.find(*STATE), table.find(*ACTION, "policy")
    if state is None or action is None:
        raise InputError(
            f"{table.name}: a policy needs columns named state and action, and the header has "
            f"{listed(titles(table))}. Rename them."
        )
    step, chance = table.find("step", "time", "period", "t"), table.find(*CHANCE)
    weights = np.ones(table.height)
    if chance is not None:
        weights = read_numbers([table[:, [chance]]], decimal)[0][0].floats[:, 0]
    steps = ["0"] * table.height if step is None else table.column(step)
    rules: dict[str, dict[str, dict[str, float]]] = {}
    for t, s, a, p in zip(steps, table.column(state), table.column(action), weights, strict=True):
        mix = rules.setdefault(t, {}).setdefault(s, {})
        mix[a] = mix.get(a, 0.0) + p
    policy = rules["0"] if step is None else rules
    solution: dict[str, Any] = {"policy": policy, "horizon": None if step is None else len(rules)}
    if (value := table.find("value", "values", "expectedvalue", "expectedcost")) is not None:
        first = next((t for t in ("0", "0.0", "1", "1.0") if t in rules), None)
        rows = [r for r, cell in enumerate(table.column(value)) if cell and steps[r] == first]
        if rows:
            numbers = read_numbers([table[rows, [value]]], decimal)[0][0].floats[:, 0].tolist()
            solution["values"] = dict(zip(table[rows, [state]].column(0), numbers, strict=True))
    return {"solution": solution}


def plain(given: Any) -> Any:
    """Read a file or a DataFrame, and leave any other answer as it is."""
    return (
        load(given) if isinstance(given, str | os.PathLike) or hasattr(given, "columns") else given
    )


def rules_of(mdp: MDP, given: Any) -> list[Choices]:
    """Return one rule, or one for each step."""
    given = given.solution if isinstance(given, Result) else given
    if isinstance(given, Policy):
        same = given.mdp._states == mdp._states and given.mdp.actions == mdp.actions
        given = given.actions if same else {"solution": given.to_dict()}
    elif hasattr(given, "items") and not isinstance(given, Mapping):
        given = dict(given.items())
    steps = _steps(mdp, given)
    if len(steps) not in (1, mdp.horizon):
        wanted = f"the horizon is {mdp.horizon}" if mdp.horizon else "the model has no horizon"
        raise Malformed(f"The policy has {counted(len(steps), 'step')}, but {wanted}.")
    return [_choices(mdp, *_entries(mdp, rule)) for rule in steps]


def _steps(mdp: MDP, given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        timed = False
        if isinstance(given.get("solution"), Mapping) and "policy" in given["solution"]:
            given, timed = given["solution"]["policy"], bool(given["solution"].get("horizon"))
        elif isinstance(given.get("policy"), Mapping | list) and "policy" not in mdp.states:
            given = given["policy"]
        if not isinstance(given, Mapping):
            return _steps(mdp, given)
        first = next(iter(given.values()), None)
        if mdp.horizon and isinstance(first, Mapping):
            timed = timed or not all(isinstance(item, float) for item in first.values())
            timed = timed and (len(given) == mdp.horizon or len(first) >= (~mdp.terminal).sum())
        if not timed:
            return [given]
        by_step = {str(step).removesuffix(".0"): rule for step, rule in given.items()}
        numbers = [str(step + ("0" not in by_step)) for step in range(len(by_step))]
        if set(numbers) != set(by_step):
            raise Malformed(f"The steps must count up from 0 or 1, not {listed(by_step)}.")
        return [by_step[step] for step in numbers]
    try:
        array = np.asarray(given)
    except ValueError:
        raise Malformed("The policy's rows differ in length.") from None
    chances = array.shape == (mdp.n_states, mdp.n_actions)
    if array.shape == (mdp.horizon, mdp.n_states):
        chances = chances and array.dtype.kind == "f"
    timed = array.ndim > 1 and not chances
    timed = timed or (array.ndim == 1 and len(array) > 0 and isinstance(array[0], Mapping))
    return list(array) if timed and mdp.horizon else [array]


def _entries(mdp: MDP, rule: Any) -> tuple[Indices, Indices, Floats]:
    if not isinstance(rule, Mapping):
        rule = np.asarray(rule)
        numeric, count = rule.dtype.kind in "biuf", mdp.n_states
        if numeric and rule.shape == (count, mdp.n_actions):
            state, action = np.nonzero(rule)
            return state, action, rule[state, action].astype(float)
        if rule.shape != (count,):
            raise Malformed(
                f"The policy has shape {rule.shape}. Give an action for each of "
                f"{counted(count, 'state')}, or a row of {mdp.n_actions} probabilities for each."
            )
        if numeric and np.isin(rule, np.arange(END, mdp.n_actions)).all():
            return np.arange(count), rule.astype(np.int64), np.ones(count)
        rule = dict(zip(mdp.states, rule.tolist(), strict=True))
    table = np.array(list(_named(mdp, rule)), float).reshape(-1, 3)
    return table[:, 0].astype(np.int64), table[:, 1].astype(np.int64), table[:, 2]


def _named(mdp: MDP, rule: Mapping[Any, Any]) -> Iterator[Entry]:
    states, actions = Names(mdp.states), Names(mdp.actions)
    for name, mix in rule.items():
        if (state := states.find(str(name))) is None:
            raise Malformed(f"The state {quoted(str(name))} is not one of: {listed(mdp.states)}.")
        if mdp.terminal[state]:
            continue
        for label, chance in mix.items() if isinstance(mix, Mapping) else [(mix, 1.0)]:
            if (action := actions.find(str(label))) is None or not isinstance(chance, Real):
                raise Malformed(
                    f"In state {quoted(str(name))}, {quoted(str(label))} is not one of the "
                    f"actions {listed(mdp.actions)} with a probability."
                )
            yield state, action, chance


def _choices(mdp: MDP, state: Indices, action: Indices, chance: Floats) -> Choices:
    """Whatever a policy says about a terminal state is set aside."""
    kept, ends = ~mdp.terminal[state] & (chance != 0), np.flatnonzero(mdp.terminal)
    state, action = np.r_[state[kept], ends], np.r_[action[kept], np.full(len(ends), END)]
    chance = np.r_[chance[kept], np.ones(len(ends))]
    width = mdp.n_actions + 1
    offered = mdp.pair_states.astype(np.int64) * width + mdp.pair_actions
    pairs = np.searchsorted(offered, state * width + action).clip(max=len(offered) - 1)
    for entry in np.flatnonzero((offered[pairs] != state * width + action) | ~(chance > 0))[:1]:
        label = quoted(mdp.actions[action[entry]] if action[entry] >= 0 else str(END))
        fault = "is not offered" if chance[entry] > 0 else f"has probability {chance[entry]:g}"
        raise Malformed(f"In state {quoted(mdp._state(state[entry]))}, action {label} {fault}.")
    sums = np.bincount(state, chance, mdp.n_states)
    for s in np.flatnonzero(~(np.abs(sums - 1) <= SLACK))[:1]:
        fault = f"probabilities that add up to {sums[s]:.6g}, not 1," if sums[s] else "no action"
        raise Malformed(f"The policy has {fault} for state {quoted(mdp._state(int(s)))}.")
    order = np.argsort(pairs)
    starts = np.searchsorted(state[order], np.arange(mdp.n_states + 1))
    return Choices(starts, pairs[order], (chance / sums[state])[order])
