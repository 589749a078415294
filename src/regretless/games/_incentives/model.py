"""A game with several objectives, in which the leader may pay for a response."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import InputError, whole
from regretless._core.labels import ByLabel, distinct
from regretless._core.result import Row
from regretless._core.view import Shown, Table, View
from regretless._io.labels import Names, counted, listed, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats, frozen
from regretless._numerics.exact import as_numbers
from regretless._numerics.scales import ordinary

TIE = 1e-9
"""The follower takes as a tie any difference within this share of its payoffs' range."""
NOBODY = -1
_LARGEST = 1e100


@dataclass(frozen=True)
class Offer(ByLabel):
    """The leader's action, and what it pays if the follower answers with `target`.

    Attributes
    ----------
    action, target
        Labels; in an offer of your own, also positions. No target means no offer.
    payment
        The amount of each objective that passes to the follower.
    payoff
        The leader's weighted payoff if the offer is accepted.
    acceptance
        The estimated chance of that.
    certificate
        A bound on what this offer loses in one round against the best offer.
    """

    action: str | int
    target: str | int | None = None
    payment: Sequence[float] = ()
    payoff: float | None = field(default=None, kw_only=True, compare=False)
    acceptance: float | None = field(default=None, kw_only=True, compare=False, repr=False)
    certificate: Certificate | None = field(default=None, kw_only=True, compare=False, repr=False)
    _objectives: Sequence[str] = field(default=(), kw_only=True, compare=False, repr=False)

    def __getitem__(self, objective: str | int) -> float:
        """Return the payment in one objective."""
        names = self._objectives or distinct([""] * len(self.payment))
        return self.payment[position("objective", objective, names)]

    def to_dict(self) -> dict[str, Any]:
        """Return the offer as JSON-ready data."""
        terms = {"action": self.action, "target": self.target, "payment": list(self.payment)}
        return terms | {"payoff": self.payoff, "acceptance": self.acceptance}

    def _rows(self) -> Iterator[Row]:
        yield "action", "target", "objective", "payment"
        for objective, amount in enumerate(self.payment, start=1):
            yield self.action, "" if self.target is None else self.target, objective, amount


class Move(NamedTuple):
    """A checked offer, by positions."""

    action: int
    target: int
    payment: tuple[float, ...]


@dataclass(frozen=True, init=False, eq=False, repr=False)
class IncentiveGame(Shown):
    """The leader acts and may offer a payment; the follower maximises a weighted sum.

    Parameters
    ----------
    leader, follower
        Payoffs, indexed by the leader's action, the follower's response and the objective.
    leader_weights
        What a unit of each objective is worth to the leader. Regret is in these units.
    cap
        The most that can be paid: a number, one per objective, or one per payoff.
        By default the leader can pay all that it gets.
    actions, responses, objectives
        Labels. The default is "1", "2" and so on.
    """

    leader: Floats
    follower: Floats
    leader_weights: Floats
    cap: Floats
    actions: tuple[str, ...]
    responses: tuple[str, ...]
    objectives: tuple[str, ...]
    _values: Floats
    _tie: Floats

    def __init__(
        self,
        leader: Any,
        follower: Any,
        *,
        leader_weights: Any,
        cap: Any = None,
        actions: Sequence[str] | None = None,
        responses: Sequence[str] | None = None,
        objectives: Sequence[str] | None = None,
    ) -> None:
        ours, theirs = finite("leader", leader), finite("follower", follower)
        if ours.ndim != 3 or ours.shape != theirs.shape or not ours.size:
            raise InputError(
                "leader and follower need the same shape: actions by responses by objectives. "
                f"Their shapes are {ours.shape} and {theirs.shape}."
            )
        weights = _weights("leader_weights", leader_weights, ours.shape[2])
        cap = _cap(cap, ours)
        losses = np.moveaxis(theirs.max(axis=1, keepdims=True) - theirs, 2, 0)
        # A huge loss widens a tie only by its rounding, and only if a payment could cover it.
        rounding = 64 * ROUNDOFF / TIE * np.minimum(losses.max(axis=(1, 2)), cap.max())
        widths = np.minimum([ordinary(own)[1] for own in losses], ordinary(losses)[1])
        spread = np.maximum(widths, rounding)
        least = spread[spread > 0].min() if spread.any() else np.abs(ours).max() or 1.0
        vars(self).update(
            leader=ours,
            follower=theirs,
            leader_weights=weights,
            cap=cap,
            actions=_labels("actions", actions, ours.shape[0]),
            responses=_labels("responses", responses, ours.shape[1]),
            objectives=_labels("objectives", objectives, ours.shape[2]),
            _values=ours @ weights,
            _tie=TIE * np.maximum(spread, least),
        )

    def respond(self, offer: Offer, weights: Any) -> str:
        """Return the response of a follower with these weights. On a tie, it accepts."""
        return self.responses[self._respond(self._move(offer), self._shares(weights))]

    def to_dict(self) -> dict[str, Any]:
        """Return the arguments that rebuild the game, as JSON-ready data."""
        return {
            name: value.tolist() if isinstance(value, np.ndarray) else list(value)
            for name, value in vars(self).items()
            if not name.startswith("_")
        }

    def __repr__(self) -> str:
        return "<IncentiveGame: {} x {} actions, {} objectives>".format(*self.leader.shape)

    def _view(self) -> View:
        """A row for each action and response, with both sides' payoffs in every objective."""
        sides = [f"{who}: {name}" for who in ("Leader", "Follower") for name in self.objectives]
        both = np.concatenate([self.leader, self.follower], axis=2)
        rows = (
            [self.actions[row], self.responses[column], *(f"{x:.6g}" for x in both[row, column])]
            for row, column in np.ndindex(both.shape[:2])
        )
        table = Table(["Action", "Response", *sides], rows, 2, "Payoffs", total=self._values.size)
        return View(about=f"An incentive game of {size_of(self.leader.shape)}", body=[table])

    def _shares(self, weights: Any, name: str = "weights") -> Floats:
        checked = _weights(name, weights, len(self.objectives))
        return checked / float(checked.sum())

    def _respond(self, move: Move, weights: Floats) -> int:
        payoffs = self.follower[move.action]
        worth = (payoffs - payoffs[move.target]) @ weights
        if move.target != NOBODY and (self._tie + move.payment) @ weights >= worth.max():
            return move.target
        return int(worth.argmax())

    def _earned(self, move: Move, response: int) -> float:
        cost = self.leader_weights @ move.payment if response == move.target else 0.0
        return float(self._values[move.action, response] - cost)

    def _offer(self, move: Move, acceptance: float, certificate: Certificate) -> Offer:
        terms = self.actions[move.action], None, move.payment
        unpaid = Offer(*terms, certificate=certificate, _objectives=self.objectives)
        if move.target == NOBODY:
            return unpaid
        target, payoff = self.responses[move.target], self._earned(move, move.target)
        return replace(unpaid, target=target, payoff=payoff, acceptance=acceptance)

    def _move(self, offer: Offer) -> Move:
        if not isinstance(offer, Offer):
            raise InputError(f"Expected an Offer, such as `choose` returns, not {offer!r:.60}.")
        action = position("action", offer.action, self.actions)
        payment, count = finite("payment", offer.payment), len(self.objectives)
        if not payment.size:
            payment = np.zeros(count)
        if payment.shape != (count,):
            raise InputError(f"payment needs an amount for each of: {listed(self.objectives)}.")
        if offer.target is None:
            if payment.any():
                raise InputError("A payment needs a target: the response that earns it.")
            return Move(action, NOBODY, (0.0,) * count)
        target = position("response", offer.target, self.responses)
        for name, amount, most in zip(
            self.objectives, payment, self.cap[action, target], strict=True
        ):
            if not 0 <= amount <= most:
                raise InputError(
                    f"The payment in {quoted(name)} is {amount}. It must be from 0 to {most}."
                )
        return Move(action, target, tuple(payment.tolist()))


class Known(NamedTuple):
    """A game whose follower's weights are given."""

    game: IncentiveGame
    weights: Floats
    margin: float = 0.0


def size_of(shape: Sequence[int]) -> str:
    """Put a game's numbers of actions, responses and objectives into words."""
    return f"{shape[0]} x {shape[1]} actions and {counted(shape[2], 'objective')}"


def position(what: str, given: object, labels: Sequence[str]) -> int:
    """Find an action by its label or position."""
    if not isinstance(given, str):
        return whole(f"Unless it is a label, the {what}", given, 0, len(labels) - 1)
    found = labels.index(given) if given in labels else Names(labels).find(given)
    if found is None:
        raise InputError(f"There is no {what} {quoted(given)}. Choose from {listed(labels)}.")
    return found


def finite(name: str, values: Any) -> Floats:
    """Copy numbers whose products cannot overflow."""
    array = as_numbers(values, name).floats
    if not (fine := np.abs(array) <= _LARGEST).all():
        place = "".join(f"[{index}]" for index in np.argwhere(~fine)[0])
        raise InputError(f"{name}{place} is {array[~fine][0]}. Give a number within ±1e100.")
    return frozen(array)


def _weights(name: str, values: Any, count: int) -> Floats:
    weights = finite(name, values)
    if weights.shape != (count,) or weights.min() < 0 or not weights.any():
        raise InputError(
            f"{name} needs a number for each objective, {count} in all, none negative and "
            f"not all 0. It is {weights.tolist()!s:.60}."
        )
    return weights


def _cap(given: Any, leader: Floats) -> Floats:
    cap = leader if given is None else finite("cap", given)
    if cap.shape not in ((), leader.shape[2:], leader.shape):
        raise InputError("cap must be one number, one for each objective, or one for each payoff.")
    if cap.min() < 0:
        fault = "A payoff of the leader" if given is None else "A cap"
        raise InputError(
            f"{fault} is {cap.min():g}, which cannot limit a payment. Set cap to the most "
            "that may be paid, 0 or more."
        )
    return frozen(np.broadcast_to(cap, leader.shape).copy())


def _labels(name: str, given: Any, count: int) -> tuple[str, ...]:
    if given is None:
        return distinct([""] * count)
    if isinstance(given, str) or not hasattr(given, "__len__") or len(given) != count:
        raise InputError(f"{name} must be a list of {count} labels, not {given!r:.60}.")
    return distinct([str(label) for label in given])


def require_incentive_game(game: object) -> None:
    """Refuse any other kind of game."""
    if not isinstance(game, IncentiveGame):
        raise InputError(f"Expected a games.IncentiveGame, not {game!r:.60}.")
