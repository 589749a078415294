"""A model from a table with a row per transition, or from a Gymnasium environment."""

from copy import copy, deepcopy
from dataclasses import replace
from typing import Any

from regretless._core.errors import InputError, require_extra
from regretless._io.labels import listed
from regretless._io.moves import ACTION, NEXT, STATE, read_moves
from regretless._io.options import MAX_CELLS
from regretless._io.reading import open_table
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless._io.transitions import from_entries
from regretless.planning._model.mdp import MDP, objective

_REWARD = ("reward", "rewards", "profit", "payoff", "r")
_COST = ("cost", "costs")


def read(
    path: Any,
    *,
    discount: float | None = None,
    horizon: int | None = None,
    average: bool = False,
    cost: bool = False,
    terminal: Any = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> MDP:
    """Read a file or a DataFrame with columns state, action, next_state, probability, reward.

    A row's reward is earned when that move happens. A column named cost in place of reward is
    minimised. A state is terminal if `terminal` names it, or a row holds nothing but its name.
    "yes" in a column named terminal ends the process after that move. The other parameters are
    those of `MDP`, and the usual ones for reading a table.
    """
    objective(discount, horizon, average)
    table = without_totals(open_table(path, sheet, max_cells), unnamed=False)
    action, reward, is_cost = _columns(table)
    raw = read_moves(table, [action], [reward], decimal).raw
    raw = replace(raw, rewards=raw.rewards[:, 0])
    goal: dict[str, Any] = {"discount": discount, "horizon": horizon, "average": average}
    return MDP(raw, None, cost=cost or is_cost, terminal=terminal, **goal)


def _columns(table: Table) -> tuple[int, int, bool]:
    """Find the action and the reward, and say whether that is a cost."""
    reward, cost = table.find(*_REWARD), table.find(*_COST)
    if reward is not None and cost is not None:
        problem = "there is also a column of rewards. Combine the two into one."
        raise table.error(None, cost, problem)
    found = {names[0]: table.find(*names) for names in (STATE, ACTION, NEXT)}
    found["reward"] = cost if reward is None else reward
    if missing := [name for name, column in found.items() if column is None]:
        header = [] if table.header is None else table.header.tolist()
        raise InputError(
            f"{table.name}: no column is named {' or '.join(missing)}; the header has "
            f"{listed(header)}. Name the columns state, action, next_state, probability and "
            "reward (or cost)."
        )
    _, action, _, amount = (column for column in found.values() if column is not None)
    return action, amount, cost is not None


Outcome = tuple[float, int, float, bool]
"""As in `P`: a probability, the next state, the reward, and whether the episode ends."""
Moves = dict[int, dict[int, list[Outcome]]]

_BYSTANDERS = ("gymnasium.wrappers.common", "gymnasium.wrappers.rendering")
"""The modules of Gymnasium's own wrappers that only check, count, reset or draw."""


def from_gymnasium(
    env: Any, *, discount: float | None = None, horizon: int | None = None, average: bool = False
) -> MDP:
    """Take the model of an environment such as FrozenLake, Taxi or CliffWalking.

    `env` is an environment or its id. States and actions keep their numbers, and every move
    that ends an episode leads to one more state, "end". The environment's step limit is not
    part of the model; give it as `horizon`. Wrappers that change rewards, endings or actions
    are part of it, and those that remember earlier steps or draw at random are refused.
    """
    if isinstance(env, str):
        require_extra("gym", "gymnasium")
        import gymnasium

        try:
            env = gymnasium.make(env)
        except gymnasium.error.Error as error:
            raise InputError(f"Gymnasium cannot make this environment: {error}") from None
    inner = getattr(env, "unwrapped", env)
    table = getattr(inner, "P", None)
    if not isinstance(table, dict) or getattr(inner, "fickle_passenger", False):
        raise InputError(
            f"{type(inner).__name__} does not publish all its transitions as a table P. "
            "Use a toy-text environment such as FrozenLake-v1, or plan from a simulator."
        )
    table, end = _through_wrappers(env, inner, table), len(table)
    moves = [
        (state, action, end if done else successor, chance, reward)
        for state, offers in table.items()
        for action, outcomes in offers.items()
        for chance, successor, reward, done in outcomes
    ]
    s, a, t, p, r = zip(*moves, strict=True)
    states, actions = [*map(str, range(end)), "end"], list(map(str, range(max(a) + 1)))
    raw = replace(from_entries((s, a, t, p, r), states, actions), terminal=(end,))
    return MDP(raw, None, discount=discount, horizon=horizon, average=average)


def _through_wrappers(env: Any, inner: Any, table: Moves) -> Moves:
    """Play every outcome through copies of the wrappers, forwards and backwards, and compare."""
    wrappers = []
    while env is not inner and hasattr(env, "env"):
        if type(env).__module__ not in _BYSTANDERS:
            wrappers.append(env)
        env = env.env
    if not wrappers:
        return table
    names = ", ".join(type(wrapper).__name__ for wrapper in wrappers)
    try:
        forwards, backwards = (_played(wrappers, inner, table, order) for order in (1, -1))
        fault = "gives other results for the same move at other times"
    except Exception as error:
        forwards, backwards, fault = {}, table, f"could not be followed ({error!r:.80})"
    if forwards != backwards:
        raise InputError(
            f"The environment is wrapped in {names}, which {fault}. Wrap it so that each step "
            "depends on that move alone, or give env.unwrapped to plan without the wrappers."
        )
    return forwards


def _played(wrappers: list[Any], inner: Any, table: Moves, order: int) -> Moves:
    outer = base = copy(inner)
    base.render_mode = None
    for wrapper in reversed(wrappers):
        outer = deepcopy(wrapper, {id(wrapper.env): outer, id(inner): base})
    outer.reset(seed=order + 1)
    asked: list[int] = []

    def step(action: int) -> tuple[int, float, bool, bool, dict[str, float]]:
        asked.append(action)
        chance, base.s, reward, done = table[state][action][place]
        return base.s, reward, done, False, {"prob": chance}

    base.step = step
    found: Moves = {}
    for state in list(table)[::order]:
        for action in list(table[state])[::order]:
            outcomes = found.setdefault(state, {}).setdefault(action, [])
            asked.clear()
            while not asked or len(outcomes) < len(table[state][asked[0]]):
                base.s, place = state, len(outcomes)
                _, reward, done, _, _ = outer.step(action)
                if asked != asked[:1] * (place + 1) or not asked:
                    raise ValueError("a step must pass on one action, and always the same")
                outcomes.append((*table[state][asked[0]][place][:2], float(reward), bool(done)))
    return found
