"""Share a budget between bins of difficulty, and score that on held-out problems."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from regretless._numerics.arrays import Floats
from regretless.answers._budget.replay import Integers, Replays

if TYPE_CHECKING:
    from numpy.random import Generator

_FOLDS = 5


def best_split(
    masses: Floats, accuracy: Floats, cost: Floats, budget: float
) -> tuple[Floats, float]:
    """Return each bin's mixture of options, and the price of a token.

    From the cheapest options, keep buying the upgrade that gains most per token. That walks up
    each bin's concave hull, so it solves the linear programme.
    """
    bins = np.arange(len(masses))
    held = np.where(cost == cost.min(axis=1, keepdims=True), accuracy, -np.inf).argmax(axis=1)
    while True:
        split = np.zeros(cost.shape)
        split[bins, held] = 1.0
        gain, extra = accuracy - accuracy[bins, held, None], cost - cost[bins, held, None]
        useful = (gain > 0) & (extra > 0) & (masses[:, None] > 0)
        if not useful.any():
            return split, 0.0
        rates = np.divide(gain, extra, out=np.zeros(cost.shape), where=useful)
        row, option = divmod(int(rates.argmax()), cost.shape[1])
        left = budget - masses @ cost[bins, held]
        part = max(left, 0.0) / (masses[row] * extra[row, option])
        if part < 1:
            split[row, held[row]], split[row, option] = 1 - part, part
            return split, float(rates[row, option])
        held[row] = option


@dataclass(frozen=True)
class Fit:
    """A split, and the estimates that it rests on. Bin b has b + 1 pilot samples that agree."""

    pilot_model: str | None
    masses: Floats
    accuracy: Floats
    cost: Floats
    split: Floats
    price: float

    def mean(self, table: Floats) -> float:
        """Average the accuracy or the cost over the split."""
        return float(self.masses @ (self.split * table).sum(axis=1))


def _binned(replays: Replays, model: str | None, problems: Integers) -> tuple[Integers, Floats]:
    """Return each run's bin, which no label touches, and its costs with the pilot paid for."""
    cost = replays.cost[problems]
    if model is None:
        return np.zeros(cost.shape[:2], dtype=np.int64), cost
    agreeing, paid = replays.pilots[model][0][problems], replays.pilots[model][1][problems]
    reuses = np.array([option.model == model for option in replays.options])
    return agreeing - 1, np.where(reuses, np.maximum(cost, paid[..., None]), cost + paid[..., None])


def _fit(replays: Replays, problems: Integers, budget: float, model: str | None, size: int) -> Fit:
    bins, cost = _binned(replays, model, problems)
    right = replays.right[problems]
    members = [bins == place for place in range(size)]
    masses = np.array([member.mean() for member in members])
    members = [member if member.any() else ~member for member in members]  # Unseen: like the rest.
    accuracy = np.array([right[member].mean(axis=0) for member in members])
    wasteful = [one.model == model and one.max_samples < size for one in replays.options]
    accuracy[:, wasteful] = -1.0  # These would pay for the pilot and then ignore part of it.
    costs = np.array([cost[member].mean(axis=0) for member in members])
    return Fit(model, masses, accuracy, costs, *best_split(masses, accuracy, costs, budget))


def fit(replays: Replays, problems: Integers, budget: float, pilot: int) -> Fit:
    """The pilot is drawn from the model that does best without bins, if the budget covers it."""
    even = _fit(replays, problems, budget, None, 1)
    used = np.argsort(-even.split[0], kind="stable")[: np.count_nonzero(even.split)]
    for model in (replays.options[place].model for place in used):
        if pilot and model in replays.pilots:
            binned = _fit(replays, problems, budget, model, pilot)
            if binned.masses @ binned.cost.min(axis=1) <= budget:
                return binned
    return even


def folds(count: int, rng: "Generator") -> list[Integers]:
    """Deal the problems into groups that are held out in turn."""
    return np.array_split(rng.permutation(count), min(_FOLDS, count))


def held_out(
    replays: Replays, groups: list[Integers], budget: float, pilot: int
) -> tuple[Floats, Floats]:
    """Return each problem's accuracy and cost under a split fitted to the other groups."""
    count = len(replays.right)
    accuracy, spent = np.empty(count), np.empty(count)
    for group in groups:
        found = fit(replays, np.setdiff1d(np.arange(count), group), budget, pilot)
        bins, cost = _binned(replays, found.pilot_model, group)
        shares = found.split[bins]
        accuracy[group] = (shares * replays.right[group]).sum(axis=2).mean(axis=1)
        spent[group] = (shares * cost).sum(axis=2).mean(axis=1)
    return accuracy, spent
