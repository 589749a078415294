"""The methods for a table that may hold huge penalties."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from regretless._core.question import Proposer, choose
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import Numbers
from regretless._numerics.linear import cubic
from regretless.games._checkers.verdict import judge
from regretless.games._nash.catalogue import METHODS
from regretless.games._nash.derivatives import MOST_ACTIONS, Derivatives
from regretless.games._nash.proposal import Profile, Proposal
from regretless.games._softening import softened, softer_first, without_traces
from regretless.games._strategic import StrategicGame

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
