"""The validated model, and the loss that passes in it when the user names none."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted
from regretless._io.transitions import RawModel, final_values, validated
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, Indices32, frozen
from regretless._numerics.scales import ordinary
from regretless.planning._model.arrays import raw_model

if TYPE_CHECKING:
    from scipy.sparse import csr_array

Criterion = Literal["discounted", "finite", "average", "total"]

_FINAL_VALUES = (
    "terminal gives values to states in which the process ends at once, which needs other states, "
    "and a discount or the total. With a horizon they could also mean what is left after the last "
    "step. List the terminal states alone, and add their values to the rewards of the moves."
)


@dataclass(frozen=True, init=False, eq=False, repr=False)
class MDP(Shown):
    """A Markov decision process, and what is to be optimised in it.

    With no `discount`, `horizon` or `average`, that is the total reward over all time.

    Parameters
    ----------
    transitions
        `transitions[state][action][next]`, as an array, lists or dictionaries; or a sparse
        matrix whose row `state * n_actions + action` holds those chances; or a list with one
        square matrix per action. A row of zeros is an action that the state does not offer.
    rewards
        `rewards[state][action]`, `rewards[state][action][next]`, or one per row or per state.
    discount
        What a unit is worth one step later, from 0 to 1.
    horizon
        The number of steps. It may be combined with a discount.
    average
        Optimise the long-run reward per step.
    cost
        The rewards are costs, to be minimised.
    states, actions
        Names. The default is "0", "1" and so on.
    terminal
        The states in which the process ends, or a dictionary from each to its value. That is
        earned one step after the move that reaches it, and `rewards` then includes it.
    pairs
        The state and the action of each row of a matrix, as two lists of positions.
    axes
        "state,action,next" or "action,state,next": the order of the axes wherever there are
        three. A list of dense matrices needs it if there are as many actions as states.

    Attributes
    ----------
    transitions, rewards
        A sparse row and an expected reward (or cost) per state-action pair, sorted by state.
    starts
        The pairs of state `s` are `starts[s]` up to `starts[s + 1]`.
    pair_states, pair_actions
        Each pair's state and action. A terminal state has one pair, with action -1, which
        stays there and earns nothing.
    discount
        1 if none was given.
    notes
        What had to be interpreted, such as probabilities that were rescaled.

    Examples
    --------
    >>> MDP(transitions=[[[1.0], [1.0]]], rewards=[[1.0, 2.0]], discount=0.9)
    <MDP: 1 state, 2 actions, reward discounted by 0.9>
    """

    transitions: "csr_array[np.float64, tuple[int, int]]"
    rewards: Floats
    starts: Indices
    pair_states: Indices32
    pair_actions: Indices32
    terminal: Flags
    actions: tuple[str, ...]
    criterion: Criterion
    discount: float
    horizon: int | None
    average: bool
    cost: bool
    notes: tuple[str, ...]
    _states: tuple[str, ...] | None
    _final: Floats | None
    """The value of each terminal state, and 0 for the others; None if all are 0."""

    def __init__(
        self,
        transitions: Any,
        rewards: Any,
        *,
        discount: float | None = None,
        horizon: int | None = None,
        average: bool = False,
        cost: bool = False,
        states: Iterable[object] | None = None,
        actions: Iterable[object] | None = None,
        terminal: Any = None,
        pairs: Any = None,
        axes: str | None = None,
    ) -> None:
        vars(self).update(objective(discount, horizon, average), cost=bool(cost))
        raw = transitions
        if not isinstance(raw, RawModel):
            raw = raw_model(transitions, rewards, states, actions, pairs, axes)
        barred = raw.rewards == (np.inf if cost else -np.inf)
        if barred.any():
            raw = raw.taking(np.flatnonzero(~barred))
        raw, ends = validated(raw, terminal)
        matrix, gains = raw.matrix, raw.rewards
        final = final_values(raw, terminal) if isinstance(terminal, Mapping) else None
        if final is not None:
            if horizon is not None or average or ends.all():
                raise InputError(_FINAL_VALUES)
            gains = gains + self.discount * (matrix @ final) * ~ends[raw.pair_states]
        frozen(matrix.data)
        matrix.indices = frozen(matrix.indices.astype(np.int32, copy=False))
        matrix.indptr = frozen(matrix.indptr.astype(np.int32, copy=False))
        everyone = np.arange(len(ends) + 1, dtype=np.int32)
        vars(self).update(
            transitions=matrix,
            rewards=frozen(np.ascontiguousarray(gains)),
            starts=frozen(np.searchsorted(raw.pair_states, everyone)),
            pair_states=frozen(raw.pair_states),
            pair_actions=frozen(raw.pair_actions),
            terminal=frozen(ends),
            actions=raw.actions,
            notes=raw.notes,
            _states=raw.states,
            _final=final,
        )

    @property
    def n_states(self) -> int:
        """The number of states."""
        return len(self.terminal)

    @property
    def n_actions(self) -> int:
        """The number of distinct actions. A state need not offer them all."""
        return len(self.actions)

    @cached_property
    def states(self) -> tuple[str, ...]:
        """The states' names."""
        return self._states or tuple(map(str, range(self.n_states)))

    @cached_property
    def _gains(self) -> Floats:
        """The rewards, with costs negated so that more is always better."""
        return frozen(-self.rewards) if self.cost else self.rewards

    @cached_property
    def _ordinary(self) -> float:
        """The range of the rewards and 0, without any that dwarf the differences among the rest."""
        return ordinary(np.append(self.rewards, 0.0))[1] or 1.0

    def _state(self, state: int) -> str:
        return self._states[state] if self._states else str(state)

    def _goal(self) -> str:
        what = "cost" if self.cost else "reward"
        if self.criterion in ("average", "total"):
            return f"average {what} per step" if self.average else f"total {what}"
        steps = f" over {counted(self.horizon, 'step')}" if self.horizon else ""
        return what + steps + f" discounted by {self.discount!r}" * (self.discount < 1)

    def _about(self) -> str:
        sizes = f"{counted(self.n_states, 'state')} and {counted(self.n_actions, 'action')}"
        return f"{sizes}; {'minimising' if self.cost else 'maximising'} the {self._goal()}."

    def _view(self) -> View:
        matrix = self.transitions

        def moves() -> Iterator[list[str]]:
            for pair, action in enumerate(self.pair_actions):
                name = self.actions[action] if action >= 0 else "(ends)"
                for entry in range(matrix.indptr[pair], matrix.indptr[pair + 1]):
                    here, there = map(self._state, (self.pair_states[pair], matrix.indices[entry]))
                    yield [here, name, there, f"{matrix.data[entry]:g}", f"{self.rewards[pair]:g}"]

        expected = f"Expected {'cost' if self.cost else 'reward'}"
        header = ["State", "Action", "Next state", "Probability", expected]
        return View(
            headline="A Markov decision process",
            about=self._about(),
            body=[Table(header, moves(), 3, "Transitions", total=matrix.nnz)],
            notes=self.notes,
        )

    def __repr__(self) -> str:
        sizes = f"{counted(self.n_states, 'state')}, {counted(self.n_actions, 'action')}"
        return f"<MDP: {sizes}, {self._goal()}>"


def objective(discount: float | None, horizon: int | None, average: bool) -> dict[str, Any]:
    """Validate what is to be optimised."""
    if average and (discount is not None or horizon is not None):
        raise InputError("The long-run average takes no discount or horizon. Choose one of them.")
    try:
        factor = 1.0 if discount is None else number("The discount", discount, 0, 1)
    except InputError as error:
        raise InputError(f"{error} For interest of 5% a step, give 1/1.05 = 0.952.") from None
    steps = None if horizon is None else whole("The horizon", horizon, 1)
    endless = "average" if average else "discounted" if factor < 1 else "total"
    criterion = "finite" if steps else endless
    return {"criterion": criterion, "discount": factor, "horizon": steps, "average": bool(average)}


ABSOLUTE = 1e-6
_RELATIVE = 1e-5
_STEPS_IN_A_TOTAL = 1e4
"""A total's rounding grows with the steps until the end, which no bracket states."""


def aim(mdp: MDP, tol: float | None) -> float:
    """Return `tol`, or else 1e-6, and less where the ordinary differences in reward are small."""
    return min(ABSOLUTE, _RELATIVE * mdp._ordinary) if tol is None else tol


def allowance(mdp: MDP, tol: float | None, values: Floats) -> float:
    """Return `tol`, or else the aim, raised to the rounding of the best `values` if need be.

    Rounding excuses no more than 1e-6 or a small share of the ordinary differences in reward.
    """
    if tol is not None:
        return tol
    size = float(np.abs(values[np.isfinite(values)]).max(initial=mdp._ordinary * mdp.average))
    steps = 1 / (1 - mdp.discount) if mdp.discount < 1 else _STEPS_IN_A_TOTAL
    longest = int(np.diff(mdp.transitions.indptr).max())
    rounding = min(16 * (longest + 8) * ROUNDOFF * min(steps, mdp.horizon or steps), ABSOLUTE)
    return max(aim(mdp, None), min(rounding * size, max(ABSOLUTE, _RELATIVE * mdp._ordinary)))
