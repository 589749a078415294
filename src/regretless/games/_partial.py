"""Play that is known for part of a game: an opponent's strategy, or a lock.

A table is treated as if each player had one information set, so that in either kind of game a
profile is one flat vector with a weight per move.
"""

from collections.abc import Container, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import quoted
from regretless._io.source import name_of
from regretless._numerics.arrays import Flags, Indices, Objects
from regretless._numerics.exact import Numbers
from regretless.games._formats.answers import read_answer
from regretless.games._game import Game
from regretless.games._nash.checker.deviations import faults_in, without_negatives
from regretless.games._payoffs import Payoffs, centre
from regretless.games._strategic import StrategicGame
from regretless.games._trees.tree import Decisions

_WORTH_A_NOTE = 1e-6


@dataclass(frozen=True, eq=False)
class PartialProfile:
    """Weights at the information sets that are `given`. As ever, each is divided by its sum."""

    game: Game
    decisions: Decisions
    weights: Numbers
    given: Flags
    source: str
    """What messages call it."""
    radius: float = 0.0
    """How far printing may have moved a probability."""
    notes: tuple[str, ...] = ()

    @property
    def moves(self) -> Flags:
        """Whether each move's weight is given."""
        return np.repeat(self.given, self.decisions.sizes)

    @property
    def owners(self) -> Indices:
        """The player at each information set."""
        first = self.decisions.first_infoset
        return np.repeat(np.arange(len(first) - 1), np.diff(first))

    @property
    def open(self) -> Flags:
        """Whether each information set has a choice that is not given."""
        return ~self.given & (self.decisions.sizes > 1)

    def where(self, infoset: int) -> str:
        """Name an information set, or in a table its player."""
        if isinstance(self.game, StrategicGame):
            return quoted(self.decisions.player_names[infoset])
        return self.decisions.describe(infoset)

    def over(self, others: Numbers) -> Numbers:
        """Return a whole profile, with `others` wherever nothing is given."""
        floats = np.where(self.moves, self.weights.floats, others.floats)
        if self.weights.source is None and others.source is None:
            return Numbers(floats)
        return Numbers(floats, np.where(self.moves, _items(self.weights), _items(others)))

    def whole(self) -> Numbers:
        """Return a whole profile that plays evenly wherever nothing is given."""
        return self.over(Numbers(self.decisions.normalised(np.ones(self.decisions.moves))))

    def validated(self) -> "PartialProfile":
        """Refuse weights that are not probabilities, and note those that had to be rescaled."""
        weights, named = self.whole(), not isinstance(self.game, StrategicGame)
        if faults := faults_in(self.decisions, weights, self.radius, named):
            raise InputError(f"{self.source}: {faults[0]}")
        notes = self.notes
        if (np.abs(self.decisions.totals(weights.floats) - 1) > _WORTH_A_NOTE).any():
            notes += (f"{self.source}: rounded probabilities were rescaled to add up to 1.",)
        return replace(self, weights=without_negatives(weights), notes=notes)

    def probabilities(self, infoset: int) -> Objects:
        """Return the exact probabilities at an information set."""
        weights = self.weights[self.decisions.span(infoset)].fractions()
        exact: Objects = weights / weights.sum()
        return exact


def read_partial(game: Game, given: Any, noun: str, decimal: str | None = None) -> PartialProfile:
    """Read one profile, in any form that `check` takes, of which any part may be absent."""
    answer = given if isinstance(given, Answer) else Answer(given)
    source = name_of(answer.path) if answer.path else f"The {noun}"
    try:
        found = read_answer(answer, game, decimal=decimal, partial=True)
    except InputError as error:
        reworded = str(error).replace("he answer", f"he {noun}")
        raise type(error)(reworded) from None
    if len(found) != 1:
        raise InputError(f"{source} holds {len(found):,} profiles. Give one.")
    decisions, (one,) = decisions_of(game), found
    known = np.ones(len(decisions.labels), dtype=bool)
    known[list(one.absent)] = False
    radius = rounding_radius(one.decimals, None)
    return PartialProfile(game, decisions, joined(one.strategies), known, source, radius)


def decisions_of(game: Game) -> Decisions:
    """Return the layout of a game's flat profiles."""
    if not isinstance(game, StrategicGame):
        return game._tree.decisions
    first = tuple(range(len(game.shape) + 1))
    return Decisions(game.players, first, np.cumsum([0, *game.shape]), game.players, game.actions)


def joined(vectors: Sequence[Numbers]) -> Numbers:
    """Put vectors end to end."""
    floats = np.concatenate([own.floats for own in vectors])
    if all(own.source is None for own in vectors):
        return Numbers(floats)
    return Numbers(floats, np.concatenate(list(map(_items, vectors))))


def _items(numbers: Numbers) -> Objects:
    return (numbers.floats if numbers.source is None else numbers.source).astype(object)


def only_for(players: Container[int], tables: Sequence[Payoffs]) -> tuple[Payoffs, ...]:
    """Pay all but some players nothing, so that a checker counts only the regret of those."""
    nothing = centre(Numbers(np.zeros(tables[0].centred.shape)), 0.0, 0.0, "")
    return tuple(table if at in players else nothing for at, table in enumerate(tables))
