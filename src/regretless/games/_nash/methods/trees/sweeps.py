"""The compiled loop of every iterative method on the sequence form.

Players take turns. A turn computes what each own sequence earns against the others' plans, sweeps
the information sets from the deepest up to apply the update rule, and sweeps down to make the new
plan. Now and then the same sweeps measure the gap, so that the checker is called only when it is
likely to pass the answer.
"""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Indices, Matrix
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.parallel import in_threads
from regretless.games._nash.methods.trees.sequence_form import (
    THREADED_TERMS,
    Arrays,
    lay_out,
    sequence_form,
)
from regretless.games._trees.tree import Tree

PAUSED, MEASURED, NEEDS_VALUES = 0, 1, 2
# Entries of `State.counts`.
ITERATION, TURN, NEXT_MEASURE, HAS_VALUES = range(4)
# Entries of `State.sums`.
GAP, WEIGHT = range(2)


class UpdateRule(NamedTuple):
    """How a turn changes the strategy: by regret matching or, given a step, by mirror descent."""

    positive_decay: float = math.inf
    """Positive regrets are multiplied by `t**p / (t**p + 1)` after iteration t."""
    negative_share: float = 0.0
    prediction: float = 0.0
    """How much of the latest regrets is counted again, as a guess at the next."""
    averaging: float = 2.0
    """Iteration t has weight `t**p` in the answer."""
    step: float = 0.0


class State(NamedTuple):
    """The first seven are per sequence."""

    strategy: Floats
    plan: Floats
    answer: Floats
    """The weighted mean of the plans, or with mirror descent the latest."""
    memory: Floats
    """Cumulative regrets, or with mirror descent the logarithm of the strategy."""
    magnet: Floats
    values: Floats
    predicted: Floats
    scratch: Matrix[Floats]
    temperatures: Floats
    """Per player, in units of that player's payoff range."""
    counts: Indices
    sums: Floats


@subroutine
def _add_values(form: Arrays, player: int, first: int, end: int, plan: Floats, out: Floats) -> None:
    rows, own, value, others = form.rows, form.own, form.value, form.others
    for row in range(first, end):
        weight = plan[row]
        if weight == 0:
            continue
        if others.shape[0] == 0:
            for term in range(rows[player, row], rows[player, row + 1]):
                out[own[term]] += weight * value[term]
            continue
        for term in range(rows[player, row], rows[player, row + 1]):
            product = weight * value[term]
            for k in range(others.shape[0]):
                product *= plan[others[k, term]]
            out[own[term]] += product


@kernel(fastmath=True)
def add_values(
    work: int, form: Arrays, player: int, first: int, end: int, plan: Floats, out: Floats
) -> None:
    """Add what a player's sequences earn against some of the next player's."""
    _add_values(form, player, first, end, plan, out)


@subroutine
def _all_values(form: Arrays, player: int, plan: Floats, out: Floats) -> None:
    starts, empty = form.first_sequence, plan.size - 1
    following = (player + 1) % (starts.size - 1)
    for sequence in range(np.uint64(starts[player]), np.uint64(starts[player + 1])):
        out[sequence] = 0.0
    out[empty] = 0.0
    _add_values(form, player, starts[following], starts[following + 1], plan, out)
    _add_values(form, player, empty, empty + 1, plan, out)


@subroutine
def _means(form: Arrays, block: int, strategy: Floats, values: Floats, out: Floats) -> None:
    start, count = form.blocks[block, 0], form.blocks[block, 2]
    for j in range(count):
        out[j] = 0.0
    for action in range(form.blocks[block, 3]):
        base = start + action * count
        for j in range(count):
            out[j] += strategy[base + j] * values[base + j]


@subroutine
def _pass_up(form: Arrays, block: int, worths: Floats, values: Floats) -> None:
    first, before = form.blocks[block, 1], form.before
    for j in range(form.blocks[block, 2]):
        values[before[first + j]] += worths[j]


@subroutine
def _match_regrets(form: Arrays, player: int, rule: UpdateRule, state: State) -> None:
    """Zinkevich et al. (2007), with the discounts and predictions that `rule` asks for."""
    strategy, regrets, values, predicted = (
        state.strategy,
        state.memory,
        state.values,
        state.predicted,
    )
    mean, guess, total = state.scratch[0], state.scratch[1], state.scratch[2]
    keep = 1 / (1 + (state.counts[ITERATION] + 1.0) ** -rule.positive_decay)
    forget, trust = rule.negative_share, rule.prediction
    for sequence in range(
        np.uint64(form.first_sequence[player]), np.uint64(form.first_sequence[player + 1])
    ):
        predicted[sequence] = values[sequence]
    for block in range(form.first_block[player + 1] - 1, form.first_block[player] - 1, -1):
        start, count, size = form.blocks[block, 0], form.blocks[block, 2], form.blocks[block, 3]
        _means(form, block, strategy, values, mean)
        _pass_up(form, block, mean, values)
        if trust > 0:
            _means(form, block, strategy, predicted, guess)
        for j in range(count):
            total[j] = 0.0
        for action in range(size):
            base = start + action * count
            for j in range(count):
                regret = regrets[base + j] + values[base + j] - mean[j]
                regret *= keep if regret > 0 else forget
                regrets[base + j] = regret if abs(regret) > 1e-200 else 0.0
            for j in range(count):
                hope = regrets[base + j] + trust * (predicted[base + j] - guess[j])
                hope = hope if hope > 0 else 0.0
                strategy[base + j] = hope
                total[j] += hope
        for action in range(size):
            base = start + action * count
            for j in range(count):
                strategy[base + j] = strategy[base + j] / total[j] if total[j] > 0 else 1.0 / size
        if trust > 0:
            _means(form, block, strategy, predicted, guess)
            _pass_up(form, block, guess, predicted)


@subroutine
def _mirror(form: Arrays, player: int, rule: UpdateRule, state: State) -> None:
    """Take the proximal step of dilated entropy, pulled toward the magnet (Sokota et al. 2023)."""
    strategy, logs, values, worths = state.strategy, state.memory, state.values, state.scratch[0]
    pull = rule.step * state.temperatures[player]
    for block in range(form.first_block[player + 1] - 1, form.first_block[player] - 1, -1):
        start, count, size = form.blocks[block, 0], form.blocks[block, 2], form.blocks[block, 3]
        for j in range(count):
            top, total = -np.inf, 0.0
            for action in range(size):
                at = start + action * count + j
                logs[at] = (logs[at] + pull * state.magnet[at] + rule.step * values[at]) / (
                    1 + pull
                )
                top = max(top, logs[at])
            for action in range(size):
                at = start + action * count + j
                strategy[at] = math.exp(max(logs[at] - top, -300.0))
                total += strategy[at]
            level = top + math.log(total)
            for action in range(size):
                at = start + action * count + j
                strategy[at], logs[at] = strategy[at] / total, logs[at] - level
            worths[j] = level * (1 + pull) / rule.step
        _pass_up(form, block, worths, values)


@subroutine
def _replan(form: Arrays, player: int, state: State, share: float) -> None:
    """Multiply the strategy down into the plan, and move the answer by `share` toward it."""
    strategy, plan, answer, reach = state.strategy, state.plan, state.answer, state.scratch[0]
    for block in range(form.first_block[player], form.first_block[player + 1]):
        start, first, count = form.blocks[block, 0], form.blocks[block, 1], form.blocks[block, 2]
        for j in range(count):
            above = plan[form.before[first + j]]
            reach[j] = above if above > 1e-150 else 0.0  # Subnormal numbers are very slow.
        for action in range(form.blocks[block, 3]):
            base = start + action * count
            for j in range(count):
                weight = strategy[base + j] * reach[j]
                plan[base + j] = weight
                answer[base + j] += share * (weight - answer[base + j])


@subroutine
def _regret(form: Arrays, player: int, state: State) -> float:
    values, best = state.values, state.scratch[0]
    earned = values[-1]
    for sequence in range(
        np.uint64(form.first_sequence[player]), np.uint64(form.first_sequence[player + 1])
    ):
        earned += values[sequence] * state.answer[sequence]
    for block in range(form.first_block[player + 1] - 1, form.first_block[player] - 1, -1):
        start, count = form.blocks[block, 0], form.blocks[block, 2]
        for j in range(count):
            best[j] = -np.inf
        for action in range(form.blocks[block, 3]):
            base = start + action * count
            for j in range(count):
                best[j] = values[base + j] if values[base + j] > best[j] else best[j]
        _pass_up(form, block, best, values)
    return float(values[-1] - earned)


@kernel(fastmath=True)
def sweep(work: int, form: Arrays, rule: UpdateRule, state: State, threaded: bool) -> int:
    """Take turns. Turns from the number of players up measure that player's regret instead.

    If `threaded`, return whenever values are needed, so that the caller can share out the work.
    """
    counts, sums, players = state.counts, state.sums, form.first_block.size - 1
    while work > 0:
        turn = counts[TURN]
        player, measuring = turn % players, turn >= players
        if not threaded:
            _all_values(form, player, state.answer if measuring else state.plan, state.values)
        elif not counts[HAS_VALUES]:
            return NEEDS_VALUES
        work -= (form.value.size + (100 if rule.step else 10) * state.plan.size) // players
        counts[HAS_VALUES], counts[TURN] = 0, (turn + 1) % (2 * players)
        if measuring:
            sums[GAP] = _regret(form, player, state) + (sums[GAP] if player else 0.0)
            if counts[TURN] == 0:
                return MEASURED
            continue
        weight = (counts[ITERATION] + 1.0) ** rule.averaging
        if rule.step > 0:
            _mirror(form, player, rule, state)
        else:
            _match_regrets(form, player, rule, state)
        _replan(form, player, state, 1.0 if rule.step > 0 else weight / (sums[WEIGHT] + weight))
        if player == players - 1:
            counts[ITERATION] += 1
            sums[WEIGHT] += weight
            if counts[ITERATION] < counts[NEXT_MEASURE]:
                counts[TURN] = 0
    return PAUSED


# Fixed, so that sums are taken in the same order whatever the number of cores.
_PARTS = 4
_WORK_BETWEEN_OFFERS = 1e8
# A check costs about 25 units of work a node, and should take the smaller part of the time.
_WORK_PER_NODE_BETWEEN_OFFERS = 100


class Iteration:
    """The state of an iterative method. It starts from even play."""

    def __init__(self, tree: Tree) -> None:
        form = sequence_form(tree)
        self.arrays, self._place = lay_out(form)
        self._threaded = form.chance.size >= THREADED_TERMS
        even = tree.decisions.normalised(np.ones(form.empty))
        strategy, plan = np.empty((2, form.empty + 1))
        strategy[self._place], plan[self._place] = np.append(even, 1.0), form.plan(even)
        widest = int(self.arrays.blocks[:, 2].max(initial=0))
        self.state = State(
            strategy=strategy,
            plan=plan,
            answer=plan.copy(),
            memory=np.zeros(plan.size),
            magnet=np.zeros(plan.size),
            values=np.zeros(plan.size),
            predicted=np.zeros(plan.size),
            scratch=np.zeros((3, widest)),
            temperatures=np.zeros(len(tree.payoffs)),
            counts=np.zeros(4, np.int64),
            sums=np.zeros(2),
        )
        self._offered = self._shown = 0
        self._spacing = max(_WORK_BETWEEN_OFFERS, _WORK_PER_NODE_BETWEEN_OFFERS * tree.infoset.size)

    @property
    def count(self) -> int:
        """The number of iterations so far."""
        return int(self.state.counts[ITERATION])

    def advance(self, rule: UpdateRule, iterations: int) -> float:
        """Iterate, and return the answer's total regret with each payoff range counted as 1."""
        state = self.state
        state.counts[NEXT_MEASURE] = self.count + iterations
        while (status := sweep(self.arrays, rule, state, self._threaded)) != MEASURED:
            if status == NEEDS_VALUES:
                self._share_out_values()
        return float(state.sums[GAP])

    def _share_out_values(self) -> None:
        state, arrays = self.state, self.arrays
        measuring, player = divmod(int(state.counts[TURN]), arrays.rows.shape[0])
        plan, rows = state.answer if measuring else state.plan, arrays.rows[player, :-1]
        cuts = np.searchsorted(rows, np.linspace(rows[0], rows[-1], _PARTS + 1).astype(np.uint64))

        def part(span: tuple[int, int]) -> Floats:
            values = np.zeros(plan.size)
            add_values(arrays, player, *span, plan, values)
            return values

        np.sum(in_threads(part, pairwise(cuts.tolist())), axis=0, out=state.values)
        state.counts[HAS_VALUES] = 1

    def worth_offering(self, watched: bool) -> bool:
        """Whether enough has happened since the last time to have the answer checked."""
        work = (self.count - self._offered) * (self.arrays.value.size + 10 * self.state.plan.size)
        if self.count > 1.25 * self._offered and work > self._spacing:
            self._offered = self.count
        elif not watched or self.count <= 1.25 * self._shown:
            return False
        self._shown = self.count
        return True

    def answer(self) -> Floats:
        """Return the answer's plan in the order of the tree's moves."""
        return self.by_move(self.state.answer)

    def by_move(self, per_sequence: Floats) -> Floats:
        """Return a copy in the order of the tree's moves."""
        return per_sequence[self._place[:-1]]
