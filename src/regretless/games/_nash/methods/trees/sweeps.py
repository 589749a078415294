"""The compiled loop of every iterative method on the sequence form.

Players take turns. A turn computes what each own sequence earns against the others' plans, sweeps
the information sets from the deepest up to apply the update rule, and sweeps down to make the new
plan. Now and then the same sweeps measure the gap, so that the checker is called only when it is
likely to pass the answer.
"""

import math
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats, Indices, Matrix
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.parallel import cores
from regretless._numerics.team import FINISHED, FRESH, finish, is_due, take, together
from regretless.games._nash.methods.trees.layout import ABREAST, WORK_PER_SEQUENCE, Arrays, lay_out
from regretless.games._nash.methods.trees.sequence_form import sequence_form
from regretless.games._trees.tree import Tree

_MOST_MEANS = 3


class UpdateRule(NamedTuple):
    """How a turn changes the strategy: by regret matching or, given a step, by mirror descent."""

    positive_decay: float = math.inf
    """Positive regrets are multiplied by `t**p / (t**p + 1)` after iteration t."""
    negative_share: float = 0.0
    prediction: float = 0.0
    """How much of the latest regrets is counted again, as a guess at the next."""
    averaging: float = 2.0
    """Iteration t has weight `t**p` in the answer."""
    taper: int = 0
    """That weight is also multiplied by about `(last - t)**taper`, by taking means of means.

    Play circles around an equilibrium, and weights that stop abruptly leave an arc uncancelled.
    """
    step: float = 0.0


class State(NamedTuple):
    """All but the last two are per sequence."""

    strategy: Floats
    plan: Floats
    means: Matrix[Floats]
    """Each row is a weighted mean of the next, or of the plans. The first is the answer."""
    memory: Floats
    """Cumulative regrets, or with mirror descent the logarithm of the strategy."""
    magnet: Floats
    values: Floats
    predicted: Floats
    temperatures: Floats
    """Per player, in units of that player's payoff range."""
    earned: Floats
    """Per group: what the answer earns there. A trunk's is less the best that the player could."""


@subroutine
def _values(form: Arrays, group: int, plan: Floats, out: Floats) -> None:
    """Write what a group's sequences earn at once against the other players' plans."""
    value, others, other, rows = form.value, form.others, form.others[0], form.rows
    one, two, three = np.uint64(1), np.uint64(2), np.uint64(3)
    for sequence in range(form.groups[group, 1], form.groups[group + 1, 1]):
        out[sequence] = 0.0
    for at in range(form.groups[group, 2], form.groups[group + 1, 2]):
        term, end, row = form.slices[at], form.slices[at + one], at * np.uint64(ABREAST)
        a = b = c = d = 0.0
        while term < end:
            p, q = plan[other[term]], plan[other[term + one]]
            r, s = plan[other[term + two]], plan[other[term + three]]
            for k in range(1, len(others)):
                p, q = p * plan[others[k, term]], q * plan[others[k, term + one]]
                r, s = r * plan[others[k, term + two]], s * plan[others[k, term + three]]
            a, b = a + p * value[term], b + q * value[term + one]
            c, d = c + r * value[term + two], d + s * value[term + three]
            term += np.uint64(ABREAST)
        out[rows[row + three]], out[rows[row + two]] = d, c
        out[rows[row + one]], out[rows[row]] = b, a


@subroutine
def _upward(form: Arrays, group: int) -> range:
    return range(np.int64(form.groups[group + 1, 0]) - 1, np.int64(form.groups[group, 0]) - 1, -1)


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
def _match_regrets(
    form: Arrays, group: int, rule: UpdateRule, keep: float, state: State, scratch: Matrix[Floats]
) -> None:
    """Zinkevich et al. (2007), with the discounts and predictions that `rule` asks for."""
    strategy, regrets, values, predicted = (
        state.strategy,
        state.memory,
        state.values,
        state.predicted,
    )
    mean, guess, total = scratch[0], scratch[1], scratch[2]
    forget, trust = rule.negative_share, rule.prediction
    for block in _upward(form, group):
        start, count, size = form.blocks[block, 0], form.blocks[block, 2], form.blocks[block, 3]
        if size == 1:
            _pass_up(form, block, values[start:], values)
            _pass_up(form, block, predicted[start:], predicted)
            continue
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
def _mirror(
    form: Arrays, group: int, step: float, heat: float, state: State, worths: Floats
) -> None:
    """Take the proximal step of dilated entropy, pulled toward the magnet (Sokota et al. 2023)."""
    strategy, logs, values, pull = state.strategy, state.memory, state.values, step * heat
    for block in _upward(form, group):
        start, count, size = form.blocks[block, 0], form.blocks[block, 2], form.blocks[block, 3]
        for j in range(count):
            top, total = -np.inf, 0.0
            for action in range(size):
                at = start + action * count + j
                logs[at] = (logs[at] + pull * state.magnet[at] + step * values[at]) / (1 + pull)
                top = max(top, logs[at])
            for action in range(size):
                at = start + action * count + j
                strategy[at] = math.exp(max(logs[at] - top, -300.0))
                total += strategy[at]
            level = top + math.log(total)
            for action in range(size):
                at = start + action * count + j
                strategy[at], logs[at] = strategy[at] / total, logs[at] - level
            worths[j] = level * (1 + pull) / step
        _pass_up(form, block, worths, values)


@subroutine
def _replan(form: Arrays, group: int, state: State, shares: Floats, reach: Floats) -> None:
    """Multiply the strategy down into the plan, and move each mean by its share."""
    strategy, plan = state.strategy, state.plan
    for block in range(form.groups[group, 0], form.groups[group + 1, 0]):
        start, first, count = form.blocks[block, 0], form.blocks[block, 1], form.blocks[block, 2]
        for j in range(count):
            above = plan[form.before[first + j]]
            reach[j] = above if above > 1e-150 else 0.0  # Subnormal numbers are very slow.
        for action in range(form.blocks[block, 3]):
            base = start + action * count
            for j in range(count):
                plan[base + j] = strategy[base + j] * reach[j]
    for row in range(shares.size - 1, -1, -1):
        mean, share = state.means[row], shares[row]
        for sequence in range(form.groups[group, 1], form.groups[group + 1, 1]):
            mean[sequence] += share * (plan[sequence] - mean[sequence])
        plan = mean


@subroutine
def _respond(form: Arrays, group: int, values: Floats, best: Floats) -> None:
    for block in _upward(form, group):
        start, count = form.blocks[block, 0], form.blocks[block, 2]
        for j in range(count):
            best[j] = -np.inf
        for action in range(form.blocks[block, 3]):
            base = start + action * count
            for j in range(count):
                best[j] = values[base + j] if values[base + j] > best[j] else best[j]
        _pass_up(form, block, best, values)


@kernel(fastmath=True)
def _sweep(
    work: int,
    form: Arrays,
    rule: UpdateRule,
    schedule: Matrix[Floats],
    state: State,
    scratch: Matrix[Floats],
    counters: Indices,
    ticket: int,
) -> int:
    """Give each player a turn for each row of the schedule, and then one to measure regret.

    A row has the share of positive regrets to keep, and those of the means. This is the work of a
    `team`, in two rounds a turn: the trunk's values, then the branches' values and way up; the
    trunk's way up and down, then the branches' way down.
    """
    players, values, answer = state.temperatures.size, state.values, state.means[0]
    each = (len(form.groups) - 1) // players
    for _ in range(
        1
        + work
        * 2
        * each
        * players
        // (form.value.size + (100 if rule.step else WORK_PER_SEQUENCE) * values.size)
    ):
        ticket = take(counters, ticket)
        turn, job = divmod(ticket, 2 * each)
        (iteration, player), (second, branch) = divmod(turn, players), divmod(job, each)
        if iteration > len(schedule):
            return FINISHED
        if not is_due(counters, ticket, branch):
            return ticket
        group, measuring = player * each + branch, iteration == len(schedule)
        if not second:
            _values(form, group, answer if measuring else state.plan, values)
            sequences, earned = range(form.groups[group, 1], form.groups[group + 1, 1]), 0.0
            if measuring:
                for sequence in sequences:
                    earned += values[sequence] * answer[sequence]
                state.earned[group] = earned
            elif rule.prediction > 0:
                for sequence in sequences:
                    state.predicted[sequence] = values[sequence]
        if second == (branch == 0):
            if branch == 0:
                values[-1] = state.predicted[-1] = 0.0
            if measuring:
                _respond(form, group, values, scratch[0])
                state.earned[group] -= values[-1] if branch == 0 else 0.0
            elif rule.step > 0:
                _mirror(form, group, rule.step, state.temperatures[player], state, scratch[0])
            else:
                _match_regrets(form, group, rule, schedule[iteration, 0], state, scratch)
        if second and not measuring:
            _replan(form, group, state, schedule[iteration, 1:], scratch[0])
        ticket = finish(counters)
    return FRESH


_WORK_BETWEEN_OFFERS = 1e8
# A check costs about 40 units of work a node, and should take the smaller part of the time.
_WORK_PER_NODE_BETWEEN_OFFERS = 500


class Iteration:
    """The state of an iterative method. It starts from even play.

    `count` is the number of iterations so far, and `regrets` has each player's in the answer, with
    the payoff range counted as 1. Unless `entropy` is rewarded, play that cannot matter stays even.
    """

    def __init__(self, tree: Tree, *, entropy: bool = False) -> None:
        form, players = sequence_form(tree, brief=not entropy), len(tree.payoffs)
        self.arrays, self._place = lay_out(form, not entropy)
        size, groups = self._place[-1] + 1, len(self.arrays.groups) - 1
        strategy, plan = np.ones((2, size))
        strategy[self._place[:-1]] = tree.decisions.normalised(np.ones(form.empty))
        means = np.ones((_MOST_MEANS, size))
        memory, magnet, values, predicted = np.zeros((4, size))
        heats, earned = np.zeros(players), np.zeros(groups)
        self.state = State(strategy, plan, means, memory, magnet, values, predicted, heats, earned)
        widest = int(self.arrays.blocks[:, 2].max(initial=0))
        self._scratches = np.zeros((max(1, min(cores(), groups // players - 1)), 3, widest + 16))
        _start(self.arrays, self.state, np.ones(_MOST_MEANS), self._scratches[0, 0])
        self.count, self.regrets, self._weights = 0, np.zeros(players), np.zeros(_MOST_MEANS)
        self._offered = self._shown = 0
        self._spacing = max(_WORK_BETWEEN_OFFERS, _WORK_PER_NODE_BETWEEN_OFFERS * tree.infoset.size)

    def advance(self, rule: UpdateRule, iterations: int) -> float:
        """Iterate, and return the total of `regrets`."""
        times = np.arange(self.count + 1.0, self.count + iterations + 1)[:, None]
        weights = times ** (rule.averaging + np.arange(rule.taper, -1, -1))
        totals = self._weights[: rule.taper + 1] + weights.cumsum(axis=0)
        keep = 1 / (1 + times**-rule.positive_decay)
        schedule = np.hstack([keep, weights / (weights if rule.step else totals)])

        def serve(thread: int, counters: Indices, ticket: int) -> int:
            scratch = self._scratches[thread]
            return _sweep(self.arrays, rule, schedule, self.state, scratch, counters, ticket)

        together(len(self._scratches), serve)
        self.count, self._weights = self.count + iterations, totals[-1]
        self.regrets = -self.state.earned.reshape(self.regrets.size, -1).sum(axis=1)
        return float(self.regrets.sum())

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
        return self.by_move(self.state.means[0])

    def by_move(self, per_sequence: Floats) -> Floats:
        """Return a copy in the order of the tree's moves."""
        return per_sequence[self._place[:-1]]


@kernel()
def _start(work: int, form: Arrays, state: State, shares: Floats, scratch: Floats) -> None:
    for group in range(len(form.groups) - 1):
        _replan(form, group, state, shares, scratch)
