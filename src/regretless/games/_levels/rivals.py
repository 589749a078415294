"""Other accounts of the same play, to compare the levels with. Their searches prove no best."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from regretless._core.clock import checkpoint, seconds_left
from regretless._numerics.arrays import Floats, row_blocks
from regretless.games._formats.observed import Plays
from regretless.games._levels.checker import Sample, blurred
from regretless.games._levels.model import ModelFit, Terms
from regretless.games._nash import all_nash, nash
from regretless.games._quantal import quantal
from regretless.games._strategic import StrategicGame

MOST_ACTIONS = 1000
"""In all. Beyond this, the equilibria would take far longer than the levels themselves."""

_LEAST_TOP = 6
_GRID = 500
_ZOOMS = 3
_TIE = 1e-13
_MOST_TO_LIST = 12
_NEARLY_NASH = 1e6
_ALIKE = 1e-9


def baselines(plays: Plays, sample: Sample) -> dict[str, ModelFit]:
    """Return the fits of random play, and of the observed frequencies, which no model can beat."""
    sizes, counts = np.array(plays.shape), sample.counts * sample.sizes[sample.units]
    players = np.repeat(np.arange(sizes.size), sizes)[sample.moves]
    whose = players + sizes.size * sample.units * sample.repeated
    free = int((sizes[np.unique(whose) % sizes.size] - 1).sum())
    best = float(counts @ np.log(counts / np.bincount(whose, counts)[whose]))
    remark = "each subject's own frequencies" if sample.repeated else "the observed frequencies"
    return {
        "uniform": ModelFit(-float(counts @ np.log(sizes[players])), 0),
        "saturated": ModelFit(best, free, remark=remark),
    }


def _fits(sample: Sample, types: Floats, weights: Floats) -> Iterator[Floats]:
    """Yield the log-likelihoods of many mixtures. Neighbours mostly share their types."""
    changes = 1 + np.flatnonzero((types[1:] != types[:-1]).any(axis=(1, 2)))
    for own, shares in zip(np.split(types, changes), np.split(weights, changes), strict=True):
        checkpoint()
        logs = sample.logs(own[0])
        top = np.nan_to_num(logs.max(axis=0), neginf=0.0)
        with np.errstate(divide="ignore"):
            fits = np.log(shares @ np.exp(logs - top)) @ sample.sizes
        yield fits + top @ sample.sizes


class Rivals:
    """Fits the other models to any part of the observations. `zero` is the play of level 0."""

    def __init__(self, game: StrategicGame, terms: Terms, zero: Floats, anonymous: bool) -> None:
        self._game, self._terms, self._zero, self._anonymous = game, terms, zero, anonymous
        self._top = max(terms.depth, _LEAST_TOP)

    def fits(self, plays: Plays, sample: Sample) -> Iterator[tuple[str, ModelFit]]:
        """Yield each model that could be fitted, by name."""
        yield "cognitive_hierarchy", self._hierarchy(sample)
        if sum(self._game.shape) > MOST_ACTIONS:
            return
        found = quantal(self._game, observed=plays, time_limit=seconds_left())
        checkpoint()
        if found.status != "limit" and (fit := found.solution.log_likelihood) is not None:
            if found.status == "unbounded":
                yield "logit", ModelFit(fit, 1, None, "rationality without limit")
            else:
                level = found.solution.rationality
                yield "logit", ModelFit(fit, 1, level, f"rationality {level:.4g}")
        mixes, which = self._equilibria
        if mixes:
            types = blurred(plays.shape, np.array(mixes), self._terms.noise)
            fit = max(float(sample.logs(own) @ sample.sizes) for own in types)
            yield "nash", ModelFit(fit, 0, remark=f"{which}, with the same noise")

    def _hierarchy(self, sample: Sample) -> ModelFit:
        """Replies jump as the mean moves, so a grid is searched, and refined around its best."""
        game, means = self._game, np.linspace(0, 2 * self._top, _GRID * 2 + 1)
        cost = max(game._cells // min(game.shape), self._top * sum(game.shape), sample.sizes.size)
        for _ in range(_ZOOMS + 1):
            blocks = row_blocks(means.size, cost, 1 << 20)
            fits = np.concatenate(
                [own for b in blocks for own in _fits(sample, *self._types(means[b]))]
            )
            at = int(fits.argmax())
            mean, around = float(means[at]), means[max(at - 1, 0) : at + 2]
            means = np.union1d(np.linspace(around[0], around[-1], 20), [mean])
        if fits[at] == -np.inf:
            return ModelFit(-np.inf, 1, None, f"levels 0 to {self._top}")
        edge = ", the highest tried" * (mean == 2 * self._top)
        return ModelFit(float(fits[at]), 1, mean, f"levels 0 to {self._top}, tau {mean:.3g}{edge}")

    def _types(self, means: Floats) -> tuple[Floats, Floats]:
        """Return each level's play and its Poisson weight (after Camerer, Ho and Chong 2004)."""
        game, edges = self._game, np.cumsum(self._game.shape)[:-1]
        ratios = np.column_stack(
            [np.ones(means.size), means[:, None] / np.arange(1, self._top + 1)]
        )
        weights = ratios.cumprod(axis=1)
        types, lower = [np.tile(self._zero, (means.size, 1))], np.zeros((means.size, 1))
        for level in range(self._top):
            checkpoint()
            lower = lower + weights[:, [level]] * types[-1]
            mixes = np.split(lower / weights[:, : level + 1].sum(axis=1)[:, None], edges, axis=1)
            types.append(np.hstack([self._replies(mixes, own) for own in range(len(mixes))]))
        played = blurred(game.shape, np.stack(types, axis=1), self._terms.noise)
        return played, weights / weights.sum(axis=1)[:, None]

    def _replies(self, mixes: list[Floats], player: int) -> Floats:
        """Split each row's weight evenly among the actions that are best but for rounding."""
        table, count = self._game._tables[player], len(mixes[0])
        values: Floats = np.moveaxis(table.centred, player, -1).reshape(1, -1)
        for mix in mixes[:player] + mixes[player + 1 :]:
            values = values.reshape(len(values), mix.shape[1], -1)
            values = mix @ values[0] if len(values) == 1 else (mix[:, None] @ values)[:, 0]
        values = table.sign * np.broadcast_to(values, (count, values.shape[1]))
        top = values.max(axis=1, keepdims=True)
        best = values >= top - _TIE * (np.abs(top) + table.ordinary)
        return np.asarray(best / best.sum(axis=1, keepdims=True))

    @cached_property
    def _equilibria(self) -> tuple[list[Floats], str]:
        """Return the equilibria to try, and words for them. Unnamed players must play alike."""
        game = self._game
        listable = len(game.shape) == 2 and max(game.shape) <= _MOST_TO_LIST
        if listable:
            found = list(all_nash(game, time_limit=seconds_left()).solution)
        else:
            one = nash(game, time_limit=seconds_left())
            found = [one.solution] * (one.status == "solved")
        checkpoint()
        mixes = [own.strategies for own in found]
        if self._anonymous:
            mixes = [own for own in mixes if np.ptp(own, axis=0).max() <= _ALIKE]
        kind = "symmetric " * self._anonymous
        if mixes or not self._anonymous:
            likeliest = f"the likeliest of {len(mixes):,} {kind}equilibria"
            which = likeliest if len(mixes) > 1 else f"one {kind}equilibrium"
            return list(map(np.concatenate, mixes)), which
        level = _NEARLY_NASH / (game._tables[0].ordinary or 1.0)
        limit = quantal(game, rationality=level, time_limit=seconds_left())
        checkpoint()
        near = [np.concatenate(limit.solution.strategies)] * (limit.status == "solved")
        return near, "near the logit limit"
