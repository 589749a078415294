"""The methods for a table, in the order in which `auto` tries them, and huge penalties."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.question import Method, Proposer, always, choose
from regretless._numerics.arrays import ROUNDOFF, Floats, Indices
from regretless._numerics.exact import Numbers
from regretless._numerics.linear import cubic
from regretless._numerics.simplex import SMALL_CELLS
from regretless.games._checkers.regret import judge
from regretless.games._nash.methods.first_order import first_order
from regretless.games._nash.methods.lemke_howson import (
    exact_lemke_howson,
    lemke_howson,
    with_true_payoffs,
)
from regretless.games._nash.methods.newton import (
    MOST_ACTIONS,
    Derivatives,
    Profile,
    Proposal,
    logit,
    newton,
)
from regretless.games._nash.methods.simplex import double_oracle, highs, simplex
from regretless.games._softening import softened, softer_first, without_traces
from regretless.games._strategic import StrategicGame

_TRIED = 20


def pure(game: StrategicGame, rng: np.random.Generator) -> Iterator[Profile]:
    """Yield cells in which every player's action is a best reply."""
    for cell in stable_cells(game)[:_TRIED]:
        actions = np.unravel_index(cell, game.shape)
        yield tuple(1.0 * (np.arange(n) == a) for n, a in zip(game.shape, actions, strict=True))


def stable_cells(game: StrategicGame) -> Indices:
    """Return the flat indices of the cells from which no player gains, in floating point.

    Rounding can turn a difference into a tie but never reverses it, so every pure equilibrium
    is among them.
    """
    stable = np.ones(game.shape, dtype=bool)
    for player, table in enumerate(game._tables):
        checkpoint()
        best = np.max if table.sign > 0 else np.min
        stable &= table.centred == best(table.centred, axis=player, keepdims=True)
    return np.flatnonzero(stable)


Test = Callable[[StrategicGame], bool]

# Exact pivoting is quick up to here, and gets right the probabilities that lie below any tolerance.
_TINY_CELLS = 64

_ZERO_SUM = "two-player zero-sum or constant-sum tables"
_TWO_PLAYERS = "two-player tables"
_ANY = "tables with any number of players"
_FEW_ACTIONS = f"tables with any number of players and up to {MOST_ACTIONS:,} actions in all"
_ACCEPTS: dict[str, Test] = {
    _ZERO_SUM: lambda game: game._is_zero_sum,
    _TWO_PLAYERS: lambda game: len(game.shape) == 2,
    _ANY: always,
    _FEW_ACTIONS: lambda game: sum(game.shape) <= MOST_ACTIONS,
}


def _row(
    propose: Callable[[StrategicGame, np.random.Generator], Iterator[Proposal]],
    accepts: str,
    source: str,
    auto: Test = always,
) -> Proposer[StrategicGame, Proposal]:
    return Method(
        name=propose.__name__,
        question="nash",
        run=propose,
        source=source,
        accepts=accepts,
        certifies="total regret",
        applies=_ACCEPTS[accepts],
        auto=auto,
    )


def _large(game: StrategicGame) -> bool:
    return game._cells > 0.9 * SMALL_CELLS


def _not_tiny(game: StrategicGame) -> bool:
    return game._cells > _TINY_CELLS


def _not_two(game: StrategicGame) -> bool:
    return len(game.shape) != 2


METHODS = (
    _row(with_true_payoffs(double_oracle), _ZERO_SUM, "McMahan, Gordon and Blum 2003", _large),
    _row(with_true_payoffs(first_order), _ZERO_SUM, "Lu and Yang 2024", _large),
    _row(with_true_payoffs(simplex), _ZERO_SUM, "Goldfarb and Reid 1977", _not_tiny),
    _row(with_true_payoffs(highs), _ZERO_SUM, "Huangfu and Hall 2018", _not_tiny),
    _row(lemke_howson, _TWO_PLAYERS, "Lemke and Howson 1964; Codenotti et al. 2008", _not_tiny),
    _row(exact_lemke_howson, _TWO_PLAYERS, "Lemke and Howson 1964"),
    _row(pure, _ANY, "Nash 1951", _not_two),
    _row(newton, _FEW_ACTIONS, "Chen and Harker 1993", _not_two),
    _row(logit, _FEW_ACTIONS, "Turocy 2005", _not_two),
)


_NEWTON_STEPS = 12
_USED = 1e-11


def methods_for(game: StrategicGame, name: str) -> Iterator[Proposer[StrategicGame, Proposal]]:
    """Return the methods to try. They meet a huge penalty in softer games first."""

    def methods(posed: StrategicGame) -> Iterator[Proposer[StrategicGame, Proposal]]:
        if posed is game or name == "auto":
            return choose(METHODS, name, posed)
        return (row for row in METHODS if row.name == name and row.applies(posed))

    def sequel(soft: StrategicGame, proposal: Proposal) -> Iterator[Profile] | None:
        verdict = judge(soft, in_floats(proposal), None)
        return hardened(game, verdict.solution.strategies) if verdict.passed else None

    return softer_first(game, map(game._paying, softened(game._tables)), methods, sequel)


def in_floats(proposal: Proposal) -> Profile:
    """Round a proposal in fractions."""
    return tuple(own.floats if isinstance(own, Numbers) else own for own in proposal)


def hardened(game: StrategicGame, profile: Profile) -> Iterator[Profile]:
    """Yield what an equilibrium of a softer game may become under the true payoffs."""
    for weights in without_traces(np.concatenate(profile)):
        yield tuple(np.split(weights, np.cumsum(game.shape)[:-1]))
    supports = [np.flatnonzero(mix > _USED) for mix in profile]
    if sum(map(len, supports)) > MOST_ACTIONS:
        return
    tables = [table.sign * table.centred[np.ix_(*supports)] for table in game._tables]
    part = Derivatives([table - table.max(axis=i, keepdims=True) for i, table in enumerate(tables)])
    start = np.concatenate([mix[used] for mix, used in zip(profile, supports, strict=True)])
    mixes = tuple(map(np.zeros, game.shape))
    for mix, used, found in zip(
        mixes, supports, part.split(_indifferent(part, start)), strict=True
    ):
        mix[used] = found
    yield mixes


def _indifferent(game: Derivatives, weights: Floats) -> Floats:
    """Make each player indifferent among all actions, by Newton's method.

    A threat of the penalty needs a weight as small as the penalty is large. So steps are relative
    to each weight, and each equation is scaled by its own largest term.
    """
    for _ in range(_NEWTON_STEPS):
        with np.errstate(all="ignore"):
            (values,), (slopes,) = game.at(weights[None])
            heaviest = [part.start + weights[part].argmax() for part in game.parts]
            compared = np.array(heaviest)[game.owner]
            jacobian, residuals = (slopes - slopes[compared]) * weights, values - values[compared]
            jacobian[heaviest] = game.constraints * weights
            residuals[heaviest] = game.totals(weights) - 1
            sizes = np.abs(jacobian).max(axis=1)
            sizes[sizes == 0] = 1.0
            system = jacobian / sizes[:, None], residuals / sizes
        if not all(np.isfinite(own).all() for own in system):
            break
        if np.abs(system[1]).max() <= 4 * ROUNDOFF * weights.size:
            break
        step = cubic(weights.size, partial(np.linalg.lstsq, *system))[0]
        weights = weights * np.where(step == 1, ROUNDOFF, 1 - step)
    return weights
