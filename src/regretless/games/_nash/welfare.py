"""Look for the equilibrium with the highest total payoff, and for proof that it is the highest.

Three bounds can give that proof: the best cell; the best of a complete list of equilibria; and the
best correlated equilibrium, since every Nash equilibrium is one. With two players the total is
linear in each player's mix, so it is highest at an extreme equilibrium.
"""

import math
from collections.abc import Iterable, Sequence
from contextlib import suppress
from contextvars import copy_context
from fractions import Fraction
from itertools import islice
from typing import Any, TypeVar

import numpy as np

from regretless._core.clock import checkpoint, seconds_left, time_left
from regretless._core.errors import InputError
from regretless._core.run import Seed, seeded
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers, round_up
from regretless.games._checkers.regret import judge, judge_exactly
from regretless.games._equilibrium import Equilibrium, Welfare
from regretless.games._nash.checker.lists import are_equilibria
from regretless.games._nash.checker.welfare import best_cells, slack, total_payoff
from regretless.games._nash.lists import all_nash
from regretless.games._nash.methods.lemke_howson import lemke_howson, resolve_exactly
from regretless.games._nash.methods.newton import MOST_ACTIONS, newton
from regretless.games._nash.methods.tables import stable_cells
from regretless.games._nash.undominated import Found, profile_of
from regretless.games._strategic import StrategicGame

S = TypeVar("S")

_MOST_TIED = 20
_LISTED_BASES = math.comb(30, 15)
_LISTED_CELLS = 81
_BOUNDED_CELLS = 2500
_SECONDS_PER_PROOF = 10.0
_RESTARTS, _RESTARTS_IF_LARGE, _LARGE_CELLS = 40, 4, 10_000


def richest(solutions: Iterable[S]) -> list[S]:
    """Return those with the highest sum of `payoffs`, going by any fractions they have."""
    owned: list[Any] = list(solutions)
    totals = [sum(map(Fraction, (getattr(one, "exact", None) or one).payoffs)) for one in owned]
    best = max(totals, default=0)
    return [one for one, total in zip(owned, totals, strict=True) if total == best]


class Contest:
    """The best equilibria so far, and the lowest bound. Both hold whenever the search stops."""

    def __init__(self, game: StrategicGame, tol: float | None, exact: bool) -> None:
        self._game, self._tol, self._exact = game, tol, exact
        self.entries: list[tuple[Fraction, Found, str]] = []
        """Each has its total, and the method that found it."""
        self.bound = best_cells(game)[0], "best_cell"
        self.slack = slack(game)

    @property
    def best(self) -> Fraction | None:
        """The highest total so far."""
        return max((total for total, *_ in self.entries), default=None)

    @property
    def settled(self) -> bool:
        """Whether that meets the bound."""
        return (best := self.best) is not None and self.bound[0] <= best + self.slack

    def leaders(self) -> list[tuple[Fraction, Found, str]]:
        """Return the entries that tie for the best total, but for rounding, earliest first."""
        best = self.best or 0
        close = 0 if self._exact else self.slack / 1000
        return [entry for entry in self.entries if entry[0] >= best - close][:_MOST_TIED]

    def welfare(self, total: Fraction) -> Welfare:
        """Say how an entry with this total stands."""
        bound, basis = self.bound
        return Welfare(
            float(total), round_up(max(bound, total)), bound <= total + self.slack, basis
        )

    def enter(self, found: Found | None, method: str) -> None:
        """Keep an equilibrium if the checker passed it."""
        if found and found.passed:
            total = total_payoff(self._game, profile_of(found.solution))
            self.entries.append((total, found, method))

    def hold(self, rng: Seed) -> None:
        """Try ever costlier sources of equilibria and bounds until the two meet."""
        for step in self._pure, self._listed, lambda: self._restarts(rng), self._correlated:
            if self.settled:
                return
            checkpoint()
            step()
        checkpoint()

    def _offer(self, profile: Sequence[Numbers], method: str) -> None:
        if self._exact:
            self.enter(judge_exactly(self._game, profile), method)
        else:
            self.enter(judge(self._game, [own.floats for own in profile], self._tol), method)

    def _pure(self) -> None:
        game, cells = self._game, stable_cells(self._game)
        cells = cells[are_equilibria(game, np.column_stack(np.unravel_index(cells, game.shape)))]
        for cell in best_cells(game, cells)[1][:_MOST_TIED] if cells.size else ():
            chosen = zip(game.shape, np.unravel_index(cell, game.shape), strict=True)
            self._offer([Numbers(np.eye(1, size, a)[0]) for size, a in chosen], "pure")

    def _listed(self) -> None:
        game = self._game
        if len(game.shape) == 2:
            if math.comb(sum(game.shape), min(game.shape)) > _LISTED_BASES:
                return
        elif game._cells > _LISTED_CELLS:
            return
        with suppress(InputError):
            listing = all_nash(game, **_limits())
            leaders: list[Equilibrium] = richest(listing.solution)[:_MOST_TIED]
            for one in leaders:
                self._offer(profile_of(one), listing.method)
            if listing.solution.complete and leaders:
                highest = max(total_payoff(game, profile_of(one)) for one in leaders)
                # Irrational equilibria are listed only to within rounding.
                doubt = 0 if leaders[0].exact else self.slack / 2
                self.bound = min(self.bound, (highest + doubt, "enumeration"))

    def _restarts(self, rng: Seed) -> None:
        game = self._game
        method = lemke_howson if len(game.shape) == 2 else newton
        if method is newton and sum(game.shape) > MOST_ACTIONS:
            return
        count = _RESTARTS if game._cells <= _LARGE_CELLS else _RESTARTS_IF_LARGE
        for profile in islice(method(game, seeded(rng)), count):
            checkpoint()
            found: Found | None = judge(game, profile, self._tol)
            if found and found.passed and self._exact:
                found = self._in_fractions(found.solution.strategies)
            self.enter(found, method.__name__)

    def _in_fractions(self, mixes: tuple[Floats, ...]) -> Found | None:
        fractions = resolve_exactly(self._game, mixes)
        return judge_exactly(self._game, fractions) if fractions else None

    def _correlated(self) -> None:
        from regretless.games._correlated import correlated

        if self._game._cells <= _BOUNDED_CELLS:
            bound = correlated(self._game, **_limits()).solution.upper_bound
            if bound is not None and math.isfinite(bound):
                self.bound = min(self.bound, (Fraction(bound), "correlated"))


def _limits() -> dict[str, Any]:
    """Give another question a part of the time, and keep our own progress reports going."""
    outer, left = copy_context(), seconds_left()
    seconds = _SECONDS_PER_PROOF if left is None else left / 2
    return {"time_limit": seconds, "progress": lambda _: outer.run(time_left)}
