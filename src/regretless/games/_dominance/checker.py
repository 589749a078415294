"""Follow an elimination round by round. Nothing counts until its witness has been checked."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.run import Verdict
from regretless._numerics.arrays import Indices
from regretless.games._checkers.dominance import Choices, Standing, Weights
from regretless.games._dominance.model import Dominance, Elimination, Rule
from regretless.games._strategic import StrategicGame

MEASURE = "the number of actions still to be removed"


@dataclass(frozen=True, eq=False)
class Stage:
    """The game as some rounds have left it."""

    game: StrategicGame
    rule: Rule
    choices: Sequence[Choices]
    alive: Sequence[Indices]
    faced: Sequence[Indices]
    """What was alive a round earlier."""
    beliefs: Sequence[dict[int, Weights]]
    """Those that cleared actions in that round, numbered as in the whole game."""
    steps: tuple[Elimination, ...] = ()
    rounds: int = 0
    complete: bool = False

    @staticmethod
    def first(game: StrategicGame, rule: Rule) -> "Stage":
        """Return the whole game."""
        alive = list(map(np.arange, game.shape))
        choices = [Choices(game, player) for player in range(len(alive))]
        return Stage(game, rule, choices, alive, alive, [{} for _ in alive])

    def cells(self, player: int) -> Indices:
        """Return the columns of a player's `Choices` that the others can still play."""
        cells = np.zeros(1, np.int64)
        for other, (size, alive) in enumerate(zip(self.game.shape, self.alive, strict=True)):
            if other != player:
                cells = np.add.outer(cells * size, alive).ravel()
        return cells

    def standings(self) -> list[Standing]:
        """Open a round. A belief still holds if none of the cells that it weighs has gone."""
        opened = []
        for player, (choices, alive) in enumerate(zip(self.choices, self.alive, strict=True)):
            cells = self.cells(player)
            opened.append(standing := Standing(choices, self.rule.weak, (alive, cells)))
            place = np.full(choices.floats.shape[1], -1)
            place[cells] = np.arange(cells.size)
            for at, action in enumerate(alive.tolist()):
                belief = self.beliefs[player].get(action)
                if belief and not belief.floor and (kept := place[belief.at]).min() >= 0:
                    standing.safe[at] = Weights(kept, belief.weights)
        return opened

    def after(self, standings: Sequence[Standing]) -> "Stage":
        """Close a round: remove what was proved to be dominated in it."""
        number, steps = self.rounds + 1, list[Elimination]()
        left, beliefs, settled = [], [], True
        for player, (standing, alive) in enumerate(zip(standings, self.alive, strict=True)):
            undecided = standing.open(np.arange(alive.size)).tolist()
            settled &= (
                standing.unrivalled.issuperset(undecided) if self.rule.pure else not undecided
            )
            who, names = self.game._player_names[player], self.game._action_names[player]
            for action, mix in sorted(standing.beaten.items()):
                total, shares = mix.weights.sum(), zip(alive[mix.at], mix.weights, strict=True)
                by = {names[rival]: Fraction(weight, total) for rival, weight in sorted(shares)}
                steps.append(Elimination(number, who, names[alive[action]], by))
            left.append(np.delete(alive, list(standing.beaten)))
            cells, safe = self.cells(player), standing.safe.items()
            beliefs.append(
                {int(alive[a]): Weights(cells[b.at], b.weights, b.floor) for a, b in safe}
            )
        return replace(
            self,
            alive=left,
            faced=self.alive,
            beliefs=beliefs,
            steps=(*self.steps, *steps),
            rounds=number,
            complete=settled and (not steps or number >= (self.rule.rounds or math.inf)),
        )

    @property
    def certificate(self) -> Certificate:
        """Until the end is proved, all but one of each player's actions may yet go."""
        doubtful = 0 if self.complete else sum(own.size - 1 for own in self.alive)
        return Certificate(MEASURE, float(doubtful), "exact")

    def verdict(self) -> Verdict[Dominance]:
        """Return the answer as it stands."""
        names = self.game._action_names

        def named(kept: Sequence[Indices]) -> tuple[tuple[str, ...], ...]:
            pairs = zip(names, kept, strict=True)
            return tuple(tuple(map(own.__getitem__, at.tolist())) for own, at in pairs)

        solution = Dominance(
            self.game._player_names,
            names,
            named(self.alive),
            self.steps,
            self.rule.weak,
            self.rule.pure,
            self.rule.rounds,
            self.complete,
            tuple(self.beliefs) if self.complete and not self.rule.pure else (),
            named(self.faced),
        )
        return Verdict(solution, self.certificate, self.complete, -len(self.steps))
