"""Locks: play that is held fixed while the rest of a game is solved.

Each kind of game has a `Lock`, which poses what is left as a game of its own, puts the locked play
back into the answer, and tells the audit which game to judge.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import compress
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate, Finding
from regretless._core.errors import InputError
from regretless._core.run import Verdict
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._checkers import regret
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._game import Game
from regretless.games._partial import PartialProfile, only_for, read_partial
from regretless.games._strategic import StrategicGame
from regretless.games._trees.assessment import Trembles
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame

Posed = tuple[Game, Sequence[Numbers], list[Floats]]
"""A game, a profile of it, and how far printing may have moved each weight."""

_SAME = 1e-9
_FLOAT_NOISE = 1e-13
_MOST_NAMED = 20


def read_lock(game: Game, given: Any, temperature: float) -> "Lock":
    """Read a lock in any form that `check` takes."""
    if temperature:
        raise InputError("A lock cannot go with a temperature. Leave one out.")
    play = read_partial(game, given, "lock").validated()
    if not play.given.any():
        raise InputError(f"{play.source} fixes no play in this game. Add some, or leave it out.")
    if not play.open.any():
        raise InputError(
            f"{play.source} fixes all play, so nothing is left to solve. Keep only the part to "
            "hold fixed. To judge a whole profile, use verify (games.check) with no lock."
        )
    return _TableLock(play, game) if isinstance(game, StrategicGame) else _TreeLock(play, game)


def where_free(game: object) -> str:
    """End a sentence about deviations with those that count."""
    return f", counting only deviations {_free(game)}"


def measured(certificate: Certificate, game: object) -> Certificate:
    """Make a certificate say which deviations it counts."""
    return replace(certificate, measure=f"{certificate.measure} {_free(game)}")


def _free(game: object) -> str:
    if isinstance(game, StrategicGame):
        return "of players who are not locked"
    return "at information sets that are not locked"


@dataclass(frozen=True)
class Lock(ABC):
    """Play that is fixed, and the game that remains."""

    play: PartialProfile

    @abstractmethod
    def rest(self, exact: bool) -> Game:
        """Return the game of the choices that are left."""

    @abstractmethod
    def restored(self, verdict: Verdict[Any], tol: float | None) -> Verdict[Any]:
        """Turn a verdict on the `rest` into one on the whole game."""

    @abstractmethod
    def for_checker(self, weights: Numbers, radius: Floats) -> Posed:
        """Pose a whole profile so that the checker finds only the regret that counts."""

    def departures(self, weights: Numbers, radius: Floats) -> tuple[Finding, ...]:
        """Name the places where a profile differs from the lock by more than its rounding."""
        play, decisions = self.play, self.play.decisions
        fixed = decisions.normalised(play.weights.floats)
        near = np.abs(weights.floats - fixed) <= radius + _SAME
        near |= weights.floats == play.weights.floats
        moves = np.flatnonzero(play.moves & ~near)
        infosets = np.searchsorted(decisions.first_move, moves, side="right") - 1
        findings = []
        for at in np.unique(infosets, return_index=True)[1][:_MOST_NAMED]:
            move, infoset = int(moves[at]), int(infosets[at])
            action = decisions.action_names[infoset][move - decisions.span(infoset).start]
            message = (
                f"The lock for {play.where(infoset)} gives {quoted(action)} the probability "
                f"{fixed[move]:.10g}, but the answer gives it {weights.floats[move]:.10g}."
            )
            findings.append(Finding(message, decisions.player_names[decisions.owner(infoset)]))
        return tuple(findings)


@dataclass(frozen=True)
class _TreeLock(Lock):
    """Locked information sets become moves of chance. The others keep their order and names."""

    game: ExtensiveGame

    @cached_property
    def _rest(self) -> ExtensiveGame:
        tree, draft = self.game._tree, self.game._tree.draft
        owners, names, chances = list(draft.owners), list(draft.names), dict(draft.chances)
        for infoset, name in enumerate(tree.decisions.names):
            names[drafted := int(tree.drafted[infoset])] = name
            if self.play.given[infoset]:
                owners[drafted] = CHANCE
                chances[drafted] = self.play.probabilities(infoset).tolist()
        return ExtensiveGame._from_draft(
            replace(draft, owners=owners, names=names, chances=chances, origin=None)
        )

    def rest(self, exact: bool) -> Game:
        return self._rest

    def restored(
        self, verdict: Verdict[ExtensiveEquilibrium], tol: float | None
    ) -> Verdict[ExtensiveEquilibrium]:
        play, decisions, found = self.play, self.play.decisions, verdict.solution
        profile = decisions.normalised(play.weights.floats)
        profile[~play.moves] = found._profile
        if exact := found.exact:
            free = (mix for own in exact.strategies for mix in own)
            mixes = [
                tuple(play.probabilities(infoset)) if given else next(free)
                for infoset, given in enumerate(play.given)
            ]
            exact = replace(exact, strategies=decisions.by_player(mixes))
        each = zip(self.game.infosets, decisions.by_player(play.given.tolist()), strict=True)
        locked = tuple(tuple(compress(*own)) for own in each)
        if trembles := found._trembles:  # The checker reads only those of the free moves.
            place = np.maximum(np.cumsum(~play.moves) - 1, 0)
            trembles = Trembles(trembles.weights[place], trembles.orders[place])
        solution = replace(found, _decisions=decisions, _profile=frozen(profile))
        solution = replace(solution, exact=exact, locked=locked, _trembles=trembles)
        return replace(
            verdict, solution=solution, certificate=measured(verdict.certificate, self.game)
        )

    def for_checker(self, weights: Numbers, radius: Floats) -> Posed:
        free = ~self.play.moves
        return self._rest, [weights[free]], [radius[free]]


@dataclass(frozen=True)
class _TableLock(Lock):
    """Methods get the table averaged over the locked mixes. The checker gets the whole table."""

    game: StrategicGame

    @cached_property
    def _free(self) -> list[int]:
        return [player for player, given in enumerate(self.play.given) if not given]

    @cached_property
    def _judged(self) -> StrategicGame:
        return self.game._paying(only_for(self._free, self.game._tables))

    def rest(self, exact: bool) -> Game:
        if exact and len(self._free) > 2:
            raise InputError(
                f"Exact answers allow two players who are not locked, and here {len(self._free)} "
                "are not. Ask for a small tolerance instead."
            )
        tables = []
        for table in (self.game._tables[player] for player in self._free):
            values = table.sign * (table.numbers.fractions() if exact else table.centred)
            for player in np.flatnonzero(self.play.given)[::-1].tolist():
                mix = self.play.probabilities(player).astype(values.dtype)
                values = np.tensordot(values, mix, (player, 0))
            tables.append(values)
        if len(tables) == 1:  # An opponent with one action lets the two-player methods apply.
            return StrategicGame.zero_sum(tables[0][:, None])
        return StrategicGame(tables)

    def restored(self, verdict: Verdict[Equilibrium], tol: float | None) -> Verdict[Equilibrium]:
        game, found = self.game, verdict.solution
        profile = [from_fractions(self.play.probabilities(at)) for at in range(len(game.shape))]
        for at, player in enumerate(self._free):
            exact = found.exact and from_fractions(found.exact.strategies[at])
            profile[player] = exact or Numbers(found.strategies[at])
        allowed, fractions = regret.tolerance(self._judged, tol), None
        if found.exact:
            whole = regret.exact_regrets(game, profile)
            counted = [whole[player] for player in self._free]
            allowed = regret.tolerance(game, 0.0)
            payoffs = tuple(own.exact_payoff for own in whole if own.exact_payoff is not None)
            fractions = ExactEquilibrium(tuple(tuple(own.fractions()) for own in profile), payoffs)
        else:
            whole = regret.regrets(game, profile, allowed)
            counted = regret.regrets(self._judged, profile, allowed)
        solution = Equilibrium(
            game.players,
            game.actions,
            tuple(frozen(own.floats) for own in profile),
            tuple(own.payoff for own in whole),
            fractions,
            locked=tuple(compress(game._player_names, self.play.given)),
        )
        judged = allowed.verdict(solution, counted)
        passed = judged.passed and verdict.passed
        return replace(judged, certificate=measured(judged.certificate, game), passed=passed)

    def for_checker(self, weights: Numbers, radius: Floats) -> Posed:
        spans = self.play.decisions.spans()
        profile = [
            from_fractions(self.play.probabilities(player)) if given else weights[spans[player]]
            for player, given in enumerate(self.play.given)
        ]
        radius = np.where(self.play.moves, _FLOAT_NOISE, radius)
        return self._judged, profile, [radius[span] for span in spans]
