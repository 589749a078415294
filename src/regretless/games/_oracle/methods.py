"""Double oracle (McMahan, Gordon and Blum 2003)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats
from regretless.games import _nash
from regretless.games._oracle.checker import OracleGame
from regretless.games._strategic import StrategicGame


@dataclass(frozen=True)
class Task:
    """The game, and how often it may be solved."""

    game: OracleGame
    rounds: int


def double_oracle(task: Task, rng: np.random.Generator) -> Iterator[tuple[Floats, ...]]:
    """Solve the game among the known actions. Judging the answer makes both replies known."""
    for _ in range(task.rounds):
        shape = task.game.table.shape
        table = StrategicGame.zero_sum(task.game.table)
        yield _nash.nash(table, select="any", rng=rng).solution.strategies
        if task.game.table.shape == shape:
            return


METHODS: tuple[Proposer[Task, tuple[Floats, ...]]] = (
    Method(
        name="double_oracle",
        question="oracle_nash",
        run=double_oracle,
        source="McMahan, Gordon and Blum 2003",
        accepts="two-player zero-sum games given by best-response functions",
        certifies="total regret, on the oracles' word",
    ),
)
