"""Total reward with no discount.

Each set of states in which a policy can rest for ever, earning nothing, is merged into one state
that may stop. With a small bonus on every other move, the merged model's values beat every action
strictly, and so bound the optimum from above. A policy's values under a small fee bound it from
below.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless.planning._model.mdp import MDP
from regretless.planning._optimal.checker import Choices, closed_classes, gain_limits, graph
from regretless.planning._optimal.methods.iteration import (
    Proposal,
    Steps,
    Task,
    milestones,
    policy_iteration,
)
from regretless.planning._optimal.methods.sweeps import Rows, distances, noise, stops, total_values

_ATTEMPTS = 4


def end_components(mdp: MDP, pairs: Indices) -> tuple[Indices, Indices]:
    """Return those of the pairs that can be repeated for ever, and each state's component."""
    from scipy.sparse.csgraph import connected_components

    while True:
        checkpoint()
        labels = connected_components(graph(mdp, pairs), connection="strong")[1]
        moves = mdp.transitions[pairs].tocoo()
        leaving = moves.row[labels[mdp.pair_states[pairs][moves.row]] != labels[moves.col]]
        if not len(leaving):
            return pairs, labels.astype(np.int64)
        pairs = np.delete(pairs, leaving)


def approach(matrix: Any, owners: Any, targets: Flags) -> Indices:
    """Return each state's row that is likeliest to bring a target nearer; -1 if none can."""
    from scipy.sparse import csr_array

    moves, count = matrix.tocoo(), len(targets)
    sources = owners[moves.row]
    away = distances(csr_array((moves.data, (sources, moves.col)), (count, count)), targets)
    chance = np.bincount(moves.row, moves.data * (away[moves.col] < away[sources]), len(owners))
    useful = np.flatnonzero(chance > 0)
    useful = useful[np.argsort(-chance[useful], kind="stable")]
    states, first = np.unique(owners[useful], return_index=True)
    chosen = np.full(count, -1)
    chosen[states] = useful[first]
    return chosen


class _Merged:
    """The model with its resting sets merged. `origins` is -1 for the rows that stop."""

    def __init__(self, mdp: MDP) -> None:
        from scipy.sparse import csr_array, vstack

        self.mdp = mdp
        self.resting, self.labels = end_components(mdp, np.flatnonzero(mdp.rewards == 0))
        size, count = int(self.labels.max()) + 1, mdp.n_states
        moving = np.delete(np.arange(len(mdp.rewards)), self.resting)
        homes = np.unique(self.labels[mdp.pair_states[self.resting]])
        owners = np.r_[homes, self.labels[mdp.pair_states[moving]]]
        order = np.argsort(owners, kind="stable")
        merge = csr_array((np.ones(count), self.labels, np.arange(count + 1)), (count, size))
        parts: list[Any] = [csr_array((len(homes), size)), mdp.transitions[moving] @ merge]
        matrix = vstack(parts, format="csr")[order]
        self.origins = np.r_[np.full(len(homes), -1), moving][order]
        gains = np.where(self.origins < 0, 0.0, mdp._gains[self.origins])
        starts = np.searchsorted(owners[order], np.arange(size + 1))
        self.rows = Rows(matrix, gains, starts, 1.0, "total")
        self.way_out = approach(matrix, owners[order], np.isin(np.arange(size), homes))
        self.way_out[homes] = starts[homes]

    def unmerged(self, rows: Indices) -> Indices:
        """Within a resting set, walk to the state that takes the chosen way out."""
        mdp, resting = self.mdp, self.resting
        exits = self.origins[rows][self.origins[rows] >= 0]
        pairs, doors = np.empty(mdp.n_states, np.int64), np.zeros(mdp.n_states, bool)
        pairs[mdp.pair_states[resting]] = resting
        doors[mdp.pair_states[exits]] = True
        walk = approach(mdp.transitions[resting], mdp.pair_states[resting], doors)
        pairs[walk >= 0] = resting[walk[walk >= 0]]
        pairs[mdp.pair_states[exits]] = exits
        return pairs

    def undefined(self, stuck: Any) -> InputError:
        """Return the error for a cycle that neither rests nor provably gains or loses."""
        name = quoted(self.mdp._state(int(stuck[self.labels].argmax())))
        return InputError(
            f"From state {name} the process can go on for ever with gains and losses that cancel, "
            "or too nearly to tell, so its total need not settle. Give a discount or a horizon, "
            "or ask for the average."
        )


def proposals(task: Task, method: Steps) -> Iterator[Proposal]:
    """Run a method on the merged model, with a smaller bonus each time that is needed."""
    mdp, merged = task.mdp, _Merged(task.mdp)
    pairs, moving = merged.way_out, merged.origins >= 0
    if (proof := _unbounded(mdp, stranded=bool((pairs < 0).any()))) is not None:
        yield proof
        return
    if (pairs < 0).any():
        raise merged.undefined(pairs < 0)
    values = total_values(merged.rows.matrix[pairs], merged.rows.gains[pairs])
    sizes = np.abs(mdp.rewards[mdp.rewards != 0])
    bonus = min(task.tol, sizes.min(initial=1.0)) * 1e-3
    for _ in range(_ATTEMPTS):
        rows = replace(merged.rows, gains=merged.rows.gains + bonus * moving)
        steps = method(rows, values, pairs)
        last = None
        for last in milestones(rows, steps, bonus / 4):
            if rows.gap(last) <= bonus / 4:
                break
        if last is None:
            return
        if not (leaves := stops(rows.matrix[last.pairs])).all():
            if method is policy_iteration:
                raise merged.undefined(~leaves)
            return
        pairs, above = last.pairs, last.values[merged.labels]
        least = least_margin(mdp, above)
        chosen = merged.unmerged(pairs)
        below = values_with_fee(mdp, Choices.always(chosen), max(bonus, least))
        # A resting set's value is 0 or more, but a linear solve can leave it just below.
        homes = mdp.pair_states[merged.resting]
        above[homes] = np.maximum(above[homes], 0)
        yield Proposal(chosen, above, below)
        width = float((above - below).max())
        wanted = max(least, bonus * min(0.1, task.tol / (4 * width or 1)))
        if bonus / 2 < wanted < bonus * 1.1:
            return
        values, bonus = total_values(rows.matrix[pairs], merged.rows.gains[pairs]), wanted


def least_margin(mdp: MDP, values: Floats) -> float:
    """Return about the smallest bonus or fee that rounding cannot hide."""
    longest = int(np.diff(mdp.transitions.indptr).max())
    return (longest + 8) * noise(values) + 1e-200


def chain_of(mdp: MDP, choices: Choices) -> tuple[Any, Floats]:
    """Return the transitions and rewards of a stationary policy."""
    from scipy.sparse import csr_array

    shape = mdp.n_states, len(mdp.rewards)
    mix = csr_array((choices.weights, choices.pairs, choices.starts), shape)
    return mix @ mdp.transitions, np.asarray(mix @ mdp._gains)


def values_with_fee(mdp: MDP, choices: Choices, fee: float) -> Floats:
    """Return a policy's totals if it pays a fee for each step before its final class."""
    labels, closed = closed_classes(mdp, choices.pairs)
    passing, values = np.flatnonzero(~closed[labels]), np.zeros(mdp.n_states)
    if len(passing):
        chain, gains = chain_of(mdp, choices)
        values[passing] = total_values(chain[passing][:, passing], gains[passing] - fee)
    return values


def _unbounded(mdp: MDP, stranded: bool) -> Proposal | None:
    """Look for a class that gains, or cannot help losing, at every step on average."""
    if not stranded:
        if not (mdp._gains > 0).any():
            return None
        if not (mdp._gains[end_components(mdp, np.arange(len(mdp.rewards)))[0]] > 0).any():
            return None
    rows = replace(Rows.of(mdp), criterion="average")
    for step in policy_iteration(rows, np.zeros(rows.size), rows.first_pairs()):
        lower, upper = gain_limits(mdp, Choices.always(step.pairs), step.values)
        if (lower > 0).any() or (upper < 0).any():
            return Proposal(step.pairs, step.values, step.values, endless=True)
    return None
