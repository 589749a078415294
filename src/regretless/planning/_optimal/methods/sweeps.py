"""Compiled Bellman sweeps, and a fixed policy's values by linear algebra.

The kernels' indices are unsigned, which spares a test for negative ones.
"""

from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np

from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, Places
from regretless._numerics.chains import solve_sparse
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.parallel import in_shares
from regretless.planning._model.mdp import MDP, Criterion

STRIDE = 4

_SMALL = 20_000

Model = tuple[Places, Places, Floats, Floats, Indices]
Policy = tuple[Places, Places, Floats, Floats]


class Step(NamedTuple):
    """Values, the pairs that are greedy for them, and the range of their residual."""

    pairs: Indices
    values: Floats
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Rows:
    """What a method maximises. Under the total criterion, an empty row stops the process."""

    matrix: Any
    gains: Floats
    starts: Indices
    discount: float
    criterion: Criterion
    goal: float = 0.0
    """The span of a residual that will do."""

    @classmethod
    def of(cls, mdp: MDP) -> "Rows":
        """Share a model's arrays."""
        return cls(mdp.transitions, mdp._gains, mdp.starts, mdp.discount, mdp.criterion)

    @property
    def size(self) -> int:
        """The number of states."""
        return len(self.starts) - 1

    @cached_property
    def arrays(self) -> Model:
        """The model in the one layout that the kernels take."""
        parts = self.matrix.indptr, self.matrix.indices
        ends, successors = (part.astype(np.int32, copy=False).view(np.uint32) for part in parts)
        return ends, successors, self.matrix.data, self.gains, self.starts

    def greedy(self, values: Floats, pairs: Indices, slack: float = 0.0) -> tuple[Step, Floats]:
        """Sweep once, keeping each given pair unless another is better by more than `slack`."""
        model, pairs, swept = self.arrays, pairs.copy(), np.empty(self.size)
        if not values.any():  # No transition need be read.
            model = np.zeros(model[0].size, np.uint32), *model[1:]
        sweep = partial(_improve, model, self.discount, values, swept, pairs, slack)
        lows, highs = zip(*in_shares(sweep, self.size, model[0][-1]), strict=True)
        return Step(pairs, values, min(lows), max(highs)), swept

    def improve_in_place(self, values: Floats, pairs: Indices, backward: bool) -> None:
        """Sweep once, using each new value at once (Gauss-Seidel)."""
        ends = (self.size - 1, -1) if backward else (0, self.size)
        _improve(self.arrays, self.discount, values, values, pairs, 0.0, *ends)

    def first_pairs(self) -> Indices:
        """Return each state's first pair."""
        return self.starts[:-1].copy()

    def gap(self, step: Step) -> float:
        """Return the part of the residual that widens the bracket."""
        return max(step.high, -step.low) if self.criterion == "total" else step.high - step.low


def noise(values: Floats) -> float:
    """Return the size of the rounding in a sweep over these values."""
    return 4 * ROUNDOFF * float(max(values.max(), -values.min()))


class Chain:
    """One policy's rows side by side, so that a sweep reads no other action's memory."""

    def __init__(self, rows: Rows) -> None:
        longest = np.maximum.reduceat(np.diff(rows.matrix.indptr), rows.starts[:-1])
        room = int(longest.sum())
        ends, successors = np.zeros(rows.size + 1, np.uint32), np.empty(room, np.uint32)
        self._rows = rows
        self._arrays = ends, successors, np.empty(room), np.empty(rows.size)
        self._held, self._solved = np.full(rows.size, -1), False

    def follow(self, pairs: Indices, *, solve_loops: bool = False) -> None:
        """Take a policy's rows. `solve_loops` divides out each state's chance of staying."""
        if solve_loops != self._solved:
            self._held[:], self._solved = -1, solve_loops
        rows = self._rows
        _gather(rows.arrays, rows.discount, pairs, self._held, self._arrays, solve_loops)

    def sweep(self, values: Floats, swept: Floats) -> None:
        """Apply the policy's operator."""
        in_shares(partial(_evaluate, self._arrays, values, swept), len(values), self._arrays[0][-1])

    def sweep_in_place(self, values: Floats, backward: bool) -> None:
        """Do so `STRIDE` times, using each new value at once."""
        _relax(self._arrays, values, backward)


@subroutine
def _total(rows: Policy, row: int, values: Floats, discount: float) -> float:
    """Return a row's reward and what follows. A `for` loop would be unrolled, which slows it."""
    ends, successors, chances, gains = rows
    entry, end, total = np.uint64(ends[np.uint64(row)]), ends[np.uint64(row + 1)], 0.0
    while entry < end:
        total += chances[entry] * values[successors[entry]]
        entry += np.uint64(1)
    return float(gains[np.uint64(row)] + discount * total)


@kernel(small=_SMALL, inline=True)
def _improve(
    work: int,
    model: Model,
    discount: float,
    values: Floats,
    swept: Floats,
    pairs: Indices,
    slack: float,
    first: int,
    last: int,
) -> tuple[float, float]:
    rows, starts = model[:4], model[4]
    low, high = np.inf, -np.inf
    for state in range(first, last, 1 if first <= last else -1):
        best, choice = -np.inf, pairs[state]
        for pair in range(starts[state], starts[state + 1]):
            total = _total(rows, pair, values, discount)
            choice, best = pair if total > best else choice, max(best, total)
        if choice != pairs[state] and best > _total(rows, pairs[state], values, discount) + slack:
            pairs[state] = choice
        low, high = min(low, best - values[state]), max(high, best - values[state])
        swept[state] = best
    return low, high


@kernel(small=_SMALL)
def _gather(
    work: int,
    model: Model,
    discount: float,
    pairs: Indices,
    held: Indices,
    chain: Policy,
    solve_loops: bool,
) -> None:
    ends, successors, chances, gains, _ = model
    new_ends, new_successors, new_chances, new_gains = chain
    place = former_end = 0
    for state in range(len(pairs)):
        pair, scale, solved = pairs[state], 1.0, False
        unmoved, former_end = former_end == place, int(np.int64(new_ends[state + 1]))
        if unmoved and held[state] == pair:
            place = former_end
            continue
        held[state] = pair
        if solve_loops:
            for entry in range(ends[pair], ends[pair + 1]):
                if successors[entry] == state and discount * chances[entry] < 1 - 1e-9:
                    scale, solved = 1 / (1 - discount * chances[entry]), True
        for entry in range(ends[pair], ends[pair + 1]):
            new_successors[place] = successors[entry]
            dropped = solved and successors[entry] == state
            new_chances[place] = 0.0 if dropped else scale * discount * chances[entry]
            place += 1
        new_ends[state + 1], new_gains[state] = place, scale * gains[pair]


@kernel(small=_SMALL, inline=True)
def _evaluate(
    work: int, chain: Policy, values: Floats, swept: Floats, first: int, last: int
) -> None:
    for state in range(first, last):
        swept[np.uint64(state)] = _total(chain, state, values, 1.0)


@kernel(small=_SMALL, inline=True)
def _relax(work: int, chain: Policy, values: Floats, backward: bool) -> None:
    """A state waits for its neighbour's new value, so the sweeps go round together, far apart."""
    count = len(values)
    for turn in range(count):
        for sweep in range(STRIDE):
            place = turn + sweep * (count // STRIDE)
            place -= count * (place >= count)
            state = count - 1 - place if backward else place
            values[np.uint64(state)] = _total(chain, state, values, 1.0)


NEARLY_ONE = (1 - 1e-8, 1 - 1e-13)
"""Discounts that stand in for the average. Unlike 1, they give every chain a solution."""


def total_values(chain: Any, gains: Floats) -> Floats:
    """Return the totals of a chain that is sure to stop."""
    from scipy.sparse import eye_array

    return solve_sparse(eye_array(len(gains)) - chain, gains)


def distances(moves: Any, targets: Flags) -> Floats:
    """Return the fewest moves from each state to a target."""
    from scipy.sparse.csgraph import dijkstra

    if not targets.any():
        return np.full(len(targets), np.inf)
    sources = np.flatnonzero(targets)
    return np.asarray(dijkstra(moves.T.tocsr(), indices=sources, unweighted=True, min_only=True))


def stops(chain: Any) -> Flags:
    """Return the states that can reach an empty row."""
    return np.isfinite(distances(chain, np.diff(chain.indptr) == 0))
