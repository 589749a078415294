"""Remove all dominated actions of all players at once, and repeat."""

from collections.abc import Iterator

import numpy as np

from regretless._core.question import Method, Proposer
from regretless.games._checkers.dominance import Standing
from regretless.games._dominance.checker import Stage
from regretless.games._dominated import settle


def examined(stage: Stage) -> list[Standing]:
    """Decide every action that is left."""
    standings = stage.standings()
    for standing, alive in zip(standings, stage.alive, strict=True):
        actions = np.arange(alive.size)
        if stage.rule.pure:
            standing.scan_cells(standing.open(actions))
            standing.scan_rivals(standing.open(actions))
        else:
            settle(standing, actions)
    return standings


def simultaneous(stage: Stage, rng: np.random.Generator) -> Iterator[Stage]:
    """Yield the game after each round."""
    while True:
        before, stage = stage, stage.after(examined(stage))
        yield stage
        if stage.complete or len(stage.steps) == len(before.steps):
            return


METHODS: tuple[Proposer[Stage, Stage], ...] = (
    Method(
        name="simultaneous",
        question="dominance",
        run=simultaneous,
        source="Pearce 1984; Conitzer and Sandholm 2005",
        accepts="tables with any number of players",
        certifies="each removal, and that no more is possible",
    ),
)
