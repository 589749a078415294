"""Double oracle (McMahan, Gordon and Blum 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from regretless._numerics.arrays import Floats
from regretless.games import _nash
from regretless.games._checkers.oracle_gap import OracleGame
from regretless.games._strategic import StrategicGame

if TYPE_CHECKING:
    from numpy.random import Generator


@dataclass(frozen=True)
class Task:
    """The game, and how often it may be solved."""

    game: OracleGame
    rounds: int


def double_oracle(task: Task, rng: "Generator") -> Iterator[tuple[Floats, ...]]:
    """Solve the game among the known actions. Judging the answer makes both replies known."""
    for _ in range(task.rounds):
        shape = task.game.table.shape
        yield _nash.nash(StrategicGame.zero_sum(task.game.table), rng=rng).solution.strategies
        if task.game.table.shape == shape:
            return
