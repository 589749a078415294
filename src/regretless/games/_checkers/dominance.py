"""Which of a player's actions are dominated, proved either way by a witness.

A dominated action has a mix that beats it. Any other has a belief about the opposing cells to
which it is a best reply, so that no mix can beat it in all of them. For weak dominance the belief
must also weigh every cell, or leave no other best reply but copies of the action: it then stays a
best reply when a little weight is spread over every cell. Floats decide where rounding cannot
matter, and integers elsewhere.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import ROUNDOFF, Flags, Floats, Indices, Objects
from regretless._numerics.exact import Numbers
from regretless.games._strategic import StrategicGame


@dataclass(frozen=True, eq=False)
class Weights:
    """A mix of actions or a belief about cells. The weights need not add up to 1."""

    at: Indices
    weights: NDArray[Any]
    """Python integers; or floats, in a belief that floats could check."""
    floor: int = 0
    """A further weight on every cell."""


def only(position: int) -> Weights:
    """Put all the weight in one place."""
    return Weights(np.array([position]), np.ones(1, object))


class Choices:
    """One player's payoffs, with a row per action and a column per cell of the others' actions."""

    def __init__(self, game: StrategicGame, player: int) -> None:
        self.table, self._player = game._tables[player], player
        self.floats: Floats = self.table.sign * self._matrix(self.table.centred)

    def _matrix(self, array: NDArray[Any]) -> NDArray[Any]:
        return np.moveaxis(array, self._player, 0).reshape(array.shape[self._player], -1)

    @cached_property
    def integers(self) -> Objects:
        """The exact payoffs, times a positive number."""
        return self._matrix(self.table.integers()[0])

    @cached_property
    def order(self) -> Floats:
        """Numbers that compare as the exact payoffs do. Rounding only ever makes false ties."""
        numbers = self.table.numbers.rearranged(lambda array: self._matrix(array).ravel())
        if numbers.source is None:
            return self.floats
        _, first, group = np.unique(self.floats.ravel(), return_index=True, return_inverse=True)
        twin = first[group]
        respelled = np.flatnonzero(numbers.source != numbers.source[twin])
        if (numbers[respelled].fractions() == numbers[twin[respelled]].fractions()).all():
            return self.floats
        ranks = np.unique(self.integers.ravel(), return_inverse=True)[1]
        return ranks.reshape(self.floats.shape).astype(np.float64)


class Standing:
    """What has been proved of a player's actions, in the game or in a part of it.

    Actions and cells are numbered within the part. A witness is recorded only if it holds.
    """

    def __init__(
        self, choices: Choices, weak: bool, part: tuple[Indices, Indices] | None = None
    ) -> None:
        self._choices, self.weak = choices, weak
        self._part: Any = ... if part is None else np.ix_(*part)
        self.beaten: dict[int, Weights] = {}
        self.safe: dict[int, Weights] = {}
        self.unrivalled: set[int] = set()
        """No single action dominates these, though a mix may."""

    @cached_property
    def floats(self) -> Floats:
        """The payoffs in the part, rounded."""
        return np.asarray(self._choices.floats[self._part])

    @cached_property
    def integers(self) -> Objects:
        """The same exactly, times a positive number."""
        return np.asarray(self._choices.integers[self._part])

    @cached_property
    def _order(self) -> Floats:
        order = self._choices.order
        return self.floats if order is self._choices.floats else order[self._part]

    @cached_property
    def _copies(self) -> Indices:
        """For each action, the first with the very same payoffs."""
        first: dict[bytes, int] = {}
        rows = enumerate(self._order + 0.0)  # The sum turns -0 into 0.
        return np.array([first.setdefault(row.tobytes(), action) for action, row in rows])

    def open(self, actions: Indices) -> Indices:
        """Return those of some actions of which nothing is proved yet."""
        left = [a for a in actions.tolist() if a not in self.safe and a not in self.beaten]
        return np.array(left, np.int64)

    def scan_cells(self, actions: Indices) -> None:
        """Clear the actions that are best in some cell: alone, if dominance is weak."""
        payoffs = self.floats if self.weak else self._order
        best = payoffs == payoffs.max(axis=0)
        own = best[actions] & (best.sum(axis=0) == 1) if self.weak else best[actions]
        found = own.any(axis=1)
        cells = own[found].argmax(axis=1).tolist()
        self.safe.update(zip(actions[found].tolist(), map(only, cells), strict=True))

    def scan_rivals(self, actions: Indices, spend: Callable[[float], None] | None = None) -> None:
        """Find which of these actions a single other one dominates. `spend` hears of the work."""
        order = self._order
        ranked, tops = np.argsort(-order.sum(axis=1), kind="stable"), order.max(axis=0)
        enough = np.greater_equal if self.weak else np.greater
        if tall := actions.size > order.shape[1] ** 2:
            ranked = ranked[self._copies[ranked] == ranked]
        left = actions
        while left.size:
            spend(20 + ranked.size / 200) if spend else checkpoint()
            action, left = int(left[0]), left[1:]
            own, rivals = order[action], ranked
            cell = (own - tops).argmax()
            # The cell in which one rival falls short usually rules out many more.
            while (rivals := rivals[enough(order[rivals, cell], own[cell])]).size:
                gains = order[rivals[0]] - own
                cell = gains.argmin()
                if enough(gains[cell], 0) and gains.any():
                    self.beaten[action] = witness = only(rivals[0])
                    if tall:  # With few cells, one rival usually beats many actions.
                        gains = order[rivals[0]] - order[left]
                        worse = enough(gains, 0).all(axis=1) & gains.any(axis=1)
                        self.beaten.update(dict.fromkeys(left[worse].tolist(), witness))
                        ranked, left = ranked[~np.isin(ranked, left[worse])], left[~worse]
                    break
                rivals = rivals[1:]
            else:
                self.unrivalled.add(action)

    def _expected(self, payoffs: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """Bound `payoffs @ weights` from both sides, for weights that are at most 1."""
        table, terms = self._choices.table, len(weights)
        # A sum of k products errs by at most k roundoffs of their sizes (Higham 2002, section 3.1).
        # Six more cover the rounding of payoffs, of weights and of these bounds.
        errors = (terms + 6) * ROUNDOFF * 1.02 * (np.abs(payoffs) @ weights + table.underflow)
        errors += 1.02 * table.common_error * weights.sum(axis=0)
        values = payoffs @ weights
        return values - errors, values + errors

    def offer_beliefs(self, actions: Indices, cells: Indices, beliefs: Floats) -> None:
        """Clear each action that is the only best reply to its row of weights on `cells`."""
        beliefs = np.where(beliefs > 0, np.minimum(beliefs, 1.0), 0.0)
        least, most = self._expected(self.floats[:, cells], beliefs.T)
        rivals: Flags = most >= least[actions, np.arange(actions.size)]
        cleared = rivals.sum(axis=0) == 1
        if not cleared.all():
            cleared = ~(rivals & (self._copies[:, None] != self._copies[actions])).any(axis=0)
        for at in np.flatnonzero(cleared & beliefs.any(axis=1)).tolist():
            used = beliefs[at] > 0
            self.safe[int(actions[at])] = Weights(cells[used], beliefs[at, used])

    def offer_belief(self, action: int, belief: Weights) -> None:
        """Clear an action if it is a best reply to a belief in integers, with a floor if weak."""
        weights = belief.weights
        if min(weights.min(initial=0), belief.floor) < 0:
            return
        if not (belief.floor or (weights.any() and not self.weak)):
            return
        values = self.integers[:, belief.at].dot(weights) + belief.floor * self.totals
        if values[action] == values.max():
            self.safe[action] = belief

    @cached_property
    def totals(self) -> Objects:
        """Each action's `integers`, added up."""
        return np.asarray(self.integers.sum(axis=1))

    def offer_mix(self, action: int, mix: Weights) -> None:
        """Record that a mix in integers dominates an action, if it does."""
        if mix.weights.min(initial=0) < 0 or not mix.weights.any():
            return
        signs = self.compared(action, mix)
        if signs.min() >= (0 if self.weak else 1) and signs.any():
            self.beaten[action] = mix

    def compared(self, action: int, mix: Weights) -> Floats:
        """Return the sign of what a mix gains over an action, in each cell."""
        if mix.at.size == 1:
            return np.asarray(np.sign(self._order[mix.at[0]] - self._order[action]))
        total = mix.weights.sum()
        shares = (np.append(mix.weights, total) / total).astype(np.float64)
        payoffs = np.vstack([self.floats[mix.at], -self.floats[action]])
        least, most = self._expected(payoffs.T, shares)
        signs = 1.0 * (least > 0) - (most < 0)
        if (close := np.flatnonzero(signs == 0)).size:
            exact = self.integers[np.ix_(np.append(mix.at, action), close)]
            signs[close] = np.sign(np.append(mix.weights, -total).dot(exact))
        return signs


def in_integers(weights: Weights) -> Objects:
    """Return weights as integers in the same proportions."""
    own = weights.weights
    return own if own.dtype == object else Numbers(own).integers()[0]
