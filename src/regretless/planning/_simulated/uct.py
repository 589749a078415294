"""Monte Carlo tree search with the UCT rule."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, number, whole
from regretless._core.result import Result
from regretless._core.run import Progress, Seed, seeded
from regretless._core.sampling import Budget
from regretless._numerics.worlds.world import END, Rule, World
from regretless.planning._checkers import partial
from regretless.planning._simulated.known import Known, Model, world_of
from regretless.planning._simulated.solutions import ActionChoice

if TYPE_CHECKING:
    from numpy.random import Generator

_MEASURE = "loss from this state"


@dataclass(slots=True)
class _Node:
    actions: tuple[Any, ...]
    visits: list[int]
    totals: list[float]
    pulls: list[int]
    """Counted on the way down, so that a run which comes back to a state tries another action."""

    def select(self, weight: float) -> int:
        pulls = self.pulls
        if 0 in pulls:
            return pulls.index(0)
        log, best, choice = math.log(sum(pulls)), -math.inf, 0
        for index, visits in enumerate(self.visits):
            mean = self.totals[index] / visits if visits else math.inf
            score = mean + weight * math.sqrt(log / pulls[index])
            if score > best:
                best, choice = score, index
        return choice

    def favourite(self) -> int:
        return max(range(len(self.actions)), key=lambda i: (self.visits[i], self.totals[i]))


class _Tree:
    """Tables of visits and returns by state, and with a horizon by step as well."""

    def __init__(self, world: World, base: Rule, steps: range, rng: "Generator") -> None:
        self.nodes: dict[Any, _Node] = {}
        self._world, self._base, self._steps, self._rng = world, base, steps, rng
        self._timed = world.horizon is not None
        # Where steps share a table, returns from late in a run would be cut too short to count.
        self._deepest = len(steps) if self._timed else (len(steps) + 1) // 2
        self._low, self._high = math.inf, -math.inf

    def find(self, state: Any, step: int) -> tuple[_Node, bool]:
        key = (step, state) if self._timed else state
        try:
            node = self.nodes.get(key)
        except TypeError:
            raise InputError(
                f"Tree search keeps a table of states, so they must be hashable, and {state!r:.60} "
                "is not. Use a tuple in place of a list or an array."
            ) from None
        if node is not None:
            return node, False
        actions = self._world.actions(state)
        n = len(actions)
        node = self.nodes[key] = _Node(actions, [0] * n, [0.0] * n, [0] * n)
        return node, True

    def simulate(self, state: Any, exploration: float) -> None:
        """Follow the rule down to one new state, play the base from there, and back up."""
        world, path = self._world, []
        spread = self._high - self._low
        weight = exploration * (spread if spread > 0 else 1.0)
        for step in self._steps[: self._deepest]:
            node, new = self.find(state, step)
            if not node.actions:
                state = END
                break
            index = node.select(weight)
            node.pulls[index] += 1
            state, reward = world.move(state, node.actions[index], self._rng)
            path.append((node, index, reward))
            if new or state is END:
                break
        value = world.total(state, self._base, self._steps[len(path) :], self._rng)[0]
        for node, index, reward in reversed(path):
            value = reward + world.discount * value
            node.visits[index] += 1
            node.totals[index] += value
        self._low, self._high = min(self._low, value), max(self._high, value)


def _loss(world: Known, picks: dict[Any, int], state: Any, steps: range) -> float | None:
    start = world.index(state)
    if world.horizon is not None:
        by_step: dict[int, dict[int, int]] = defaultdict(dict)
        for (step, reached), pick in picks.items():
            by_step[step][world.index(reached)] = pick
        return partial.loss_within(world.mdp, steps, start, by_step.__getitem__)
    if world.discount == 1:
        return None
    by_state = {world.index(reached): pick for reached, pick in picks.items()}
    return partial.loss_for_ever(world.mdp, start, by_state)


def tree_search(
    model: Model,
    state: Any,
    *,
    runs: int = 10_000,
    exploration: float = 1.4,
    base: Any = None,
    step: int = 0,
    depth: int | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[ActionChoice]:
    """Choose an action in `state` by Monte Carlo tree search (UCT).

    From a simulator the search has no bound, and "solved" means only that every simulation ran.
    Given an `MDP` with a discount or a horizon, the certificate bounds what `solution.policy`
    loses from `state`, whatever is played in the states that it leaves out.

    Parameters
    ----------
    runs
        The number of simulations. Each adds at most one state to the tree.
    exploration
        The weight of UCT's bonus, as a multiple of the spread of the returns seen so far.
    base
        The policy that finishes a run beyond the tree. By default it acts at random.
    step
        How many steps of the horizon have already gone.
    depth
        Where runs are cut if there is no horizon. See `rollout`.

    Examples
    --------
    >>> from regretless.planning import Simulator
    >>> def step(state, action, rng):
    ...     return state, 1.0 if action == "safe" else 4.0 * (rng.random() < 0.5)
    >>> tree_search(Simulator(step, ["safe", "risky"], horizon=1), "start").solution.action
    'risky'
    """
    budget = Budget("tree_search", "uct", time_limit, progress)
    world, generator = world_of(model), seeded(rng)
    runs = whole("runs", runs, 1)
    exploration = number("exploration", exploration, 0)
    steps = world.steps(step, depth)
    state = world.start(state)
    world.choices(state)
    rule = world.at_random(generator) if base is None else world.rule(base)
    tree = _Tree(world, rule, steps, generator)
    root = tree.find(state, steps.start)[0]
    with budget.spending(0.7 if isinstance(world, Known) else 0.9):
        for _ in range(runs):
            tree.simulate(state, exploration)
    picks = {key: node.favourite() for key, node in tree.nodes.items() if node.actions}
    certificate = Certificate(_MEASURE, None, "none")
    if isinstance(world, Known):
        with budget.spending():
            if (loss := _loss(world, picks, state, steps)) is not None:
                certificate = Certificate(_MEASURE, loss, "numerical")
    policy = {key: tree.nodes[key].actions[i] for key, i in picks.items()}
    values = tuple(map(world.mean, root.totals, root.visits))
    action = root.actions[root.favourite()]
    return budget.result(
        ActionChoice(action, root.actions, values, tuple(root.visits), policy), certificate
    )
