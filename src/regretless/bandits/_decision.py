"""What a policy hands out, and later takes back with its reward."""

from typing import Protocol

from regretless._numerics.arrays import Floats
from regretless.bandits._arms import Arm


class Chances(Protocol):
    """The probabilities of a draw that has been made, to be worked out if anyone asks."""

    @property
    def error(self) -> float:
        """How far each can be off."""

    def vector(self) -> Floats:
        """Return one probability per arm."""


class Decision:
    """One choice of an arm. Give it, or its `id`, to `update` when the reward is known."""

    __slots__ = ("_arm", "_chance", "_error", "_id", "_memo", "_place")

    def __init__(self, id: int, arm: Arm, place: int, chance: float | Chances, memo: Floats, /):
        self._id = id
        self._arm = arm
        self._place = place
        self._chance = chance
        self._memo = memo
        self._error = 0.0

    @property
    def id(self) -> int:
        """The decision's number. A policy counts its decisions from 0."""
        return self._id

    @property
    def arm(self) -> Arm:
        """The chosen arm's name."""
        return self._arm

    @property
    def probability(self) -> float:
        """The chance that this arm had when it was drawn, whenever it is asked for."""
        chance = self._chance
        if not isinstance(chance, float):
            self._error = chance.error
            chance = self._chance = float(chance.vector()[self._place])
        return chance

    @property
    def probability_error(self) -> float:
        """How far `probability` can be off: 0 unless it has to be integrated or sampled."""
        chance = self._chance
        return self._error if isinstance(chance, float) else chance.error

    def __repr__(self) -> str:
        known = f", probability={self._chance:.6g}" if isinstance(self._chance, float) else ""
        return f"Decision(id={self._id}, arm={self._arm!r}{known})"
