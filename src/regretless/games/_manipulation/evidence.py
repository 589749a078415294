"""What the follower's answers prove: a region of weights, a bound, or a conflict."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from regretless._core.certificate import Certificate
from regretless.games._checkers import offers
from regretless.games._checkers.offers import Dual, Preference
from regretless.games._incentive_game import NOBODY, IncentiveGame, Move
from regretless.games._manipulation.knapsack import cheapest
from regretless.games._manipulation.region import Region


@dataclass(frozen=True)
class Evidence:
    """The preferences that narrowed the region, one for each of its rows, and their rounds."""

    game: IncentiveGame
    region: Region
    preferences: tuple[Preference, ...] = ()
    rounds: tuple[int, ...] = ()
    _gaps: dict[tuple[int, int], Dual] = field(default_factory=dict)

    def after(self, move: Move, response: int, round_: int) -> "Evidence":
        """Add an answer. One that rules out nothing returns the same object."""
        rivals = (rival for rival in range(len(self.game.responses)) if rival != response)
        shown = (Preference(move, response, rival) for rival in rivals)
        rows = {one: offers.implied(self.game, one) for one in shown}
        news = {one: row for one, row in rows.items() if self.region.cuts(row)}
        if not news:
            return self
        region = Region(np.vstack([self.region.rows, *news.values()]), self.region.seed)
        rounds = self.rounds + (round_,) * len(news)
        return Evidence(self.game, region, (*self.preferences, *news), rounds)

    def conflict(self) -> tuple[int, ...]:
        """Return rounds that no weights explain together, with none to spare; or nothing."""
        needed = self._refuted(self.rounds) if self.region.seems_empty() else ()
        for round_ in needed:
            needed = self._refuted([other for other in needed if other != round_]) or needed
        return needed

    def _refuted(self, rounds: Sequence[int]) -> tuple[int, ...]:
        """Return those of the rounds that a checked proof of conflict uses."""
        places = np.flatnonzero(np.isin(self.rounds, rounds))
        if not places.size:
            return ()
        mix = Region(self.region.rows[places], 0).deepest.dual.mix
        if not offers.impossible(self.game, [self.preferences[at] for at in places], mix):
            return ()
        return tuple(sorted({self.rounds[at] for at in places[mix > 0]}))

    def certificate(self, move: Move, accepted_before: bool) -> Certificate:
        """Find the witnesses for an offer's regret, and have the checker judge them."""
        game, region = self.game, self.region
        # A pair that pays less than the best offer at one corner cannot set the bound.
        matters = game._values > cheapest(game, region.corners[:1], 0.0)[1].max()
        matters[move.action] = True
        for action, response in np.argwhere(matters).tolist():
            if (action, response) not in self._gaps:
                found = region.lowest(offers.gaps(game, action, response))
                self._gaps[action, response] = found.dual
        leads = () if accepted_before or move.target == NOBODY else offers.leads(game, move)
        witness = offers.Witness(
            self._gaps,
            [one.dual for one in region.extremes[region.size :]],
            [region.lowest(lead[None]).dual for lead in leads],
        )
        return offers.learned_regret(game, move, self.preferences, witness, accepted_before)
