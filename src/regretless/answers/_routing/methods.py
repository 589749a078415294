"""Predictors of each option's score and cost from a request's vector."""

from collections.abc import Callable, Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, require_extra
from regretless._core.question import Method
from regretless._numerics.arrays import Floats, row_blocks
from regretless.answers._routing.reading import JOINT

_CUTS = (0.1, 0.5)
_HIDDEN, _EPOCHS, _PATIENCE = 768, 100, 5
_ROUNDS = 10


class Predictor(NamedTuple):
    """A formula's name and its arrays. It gives a row of all the scores and then all the costs."""

    form: str
    arrays: Sequence[Floats]

    def __call__(self, x: Floats) -> Floats:
        """Predict."""
        return np.vstack(
            [FORMS[self.form](x[rows], *self.arrays) for rows in row_blocks(len(x), 1, 512)]
        )


def _linear(x: Floats, weights: Floats, level: Floats) -> Floats:
    return np.asarray(x @ weights + level)


def _binned(x: Floats, weights: Floats, level: Floats, means: Floats) -> Floats:
    return np.asarray(means[np.digitize((x @ weights + level)[:, 0], _CUTS)])


def _nearest(x: Floats, known: Floats, outcomes: Floats) -> Floats:
    """Of n known requests, average the sqrt(n) nearest, and any that tie with them."""
    checkpoint()
    distances = ((known**2).sum(axis=1) - 2 * x @ known.T).round(9)
    count = min(int(len(known) ** 0.5), len(known) - 1)
    near = distances <= np.partition(distances, count, axis=1)[:, count, None]
    return np.asarray(near @ outcomes / near.sum(axis=1, keepdims=True))


def _network(x: Floats, first: Floats, options: Floats, last: Floats, ends: Floats) -> Floats:
    """Each array holds the network for scores and then that for costs. `ends` has each one's bias,
    and the offset and scale of its output.
    """
    hidden = x @ first
    outputs = [(hidden + own[:, None]).clip(0) @ last[..., None] for own in options.swapaxes(0, 1)]
    score, cost = np.concatenate(outputs, axis=2) + ends[:, :1, None]
    shaped = (1 + np.tanh(score / 2)) / 2, np.logaddexp(0, cost)
    return np.hstack([low + scale * own for own, (_, low, scale) in zip(shaped, ends, strict=True)])


FORMS: dict[str, Callable[..., Floats]] = {
    "linear": _linear,
    "binned": _binned,
    "nearest": _nearest,
    "network": _network,
}


class Sample(NamedTuple):
    """Requests to learn from. `y` has all the scores and then all the costs."""

    x: Floats
    y: Floats
    options: Sequence[str]
    rng: np.random.Generator


def blind(sample: Sample) -> Predictor:
    """Predict each option's means for every request."""
    level = sample.y.mean(axis=0)
    return Predictor("linear", [np.zeros((sample.x.shape[1], len(level))), level])


def _regress(x: Floats, *targets: Floats) -> Predictor:
    """Each principal component of each target gets the ridge penalty of least cross-validated error
    (Golub, Heath and Wahba 1979). So what all options share cannot hide noise in their differences.
    """
    count, centre = len(x), x.mean(axis=0)
    sizes, axes = np.linalg.eigh(x.T @ x - count * np.outer(centre, centre))
    sizes = sizes.clip(0)
    penalties = np.append((sizes.max(initial=0) + 1e-9) * np.logspace(-7, 2, 37), np.inf)
    inverses = 1 / (sizes + penalties[:, None])
    kept, weights = inverses * sizes, []
    leverage = (1 + kept.sum(axis=1)) / count
    for target in targets:
        checkpoint()
        y = target - target.mean(axis=0)
        turn = np.linalg.eigh(y.T @ y)[1]
        y = y @ turn
        pulls = axes.T @ (x.T @ y)
        errors = ((y**2).sum(axis=0) - (inverses * (2 - kept)) @ pulls**2).clip(0)
        scores = errors / np.maximum(1 - leverage, 1e-9)[:, None] ** 2
        best = np.where(leverage[:, None] < 0.9, scores, np.inf)[::-1].argmin(axis=0)
        best = len(penalties) - 1 - best
        weights.append(axes @ (inverses[best].T * pulls) @ turn.T)
    level = np.hstack([target.mean(axis=0) for target in targets]) - centre @ np.hstack(weights)
    return Predictor("linear", [np.hstack(weights), level])


def ridge(sample: Sample) -> Predictor:
    """Regress scores and costs on the request."""
    return _regress(sample.x, *np.hsplit(sample.y, 2))


def neighbours(sample: Sample) -> Predictor:
    """Average the outcomes of similar requests."""
    return Predictor("nearest", [sample.x, sample.y])


def difficulty_bins(sample: Sample) -> Predictor:
    """Predict a request's mean score, cut that at 10% and 50%, and take each bin's means."""
    score = np.hsplit(sample.y, 2)[0]
    if not 0 <= score.mean() <= 1:
        raise InputError('"difficulty_bins" needs scores from 0 to 1.')
    found = _regress(sample.x, score.mean(axis=1, keepdims=True))
    bins = np.digitize(found(sample.x)[:, 0], _CUTS)
    means = np.array([sample.y[(bins == at) | (at not in bins)].mean(axis=0) for at in range(3)])
    return Predictor("binned", [*found.arrays, means])


def threshold(sample: Sample) -> Predictor:
    """Of two options, take the dearer where the cheaper one's predicted score is below a level."""
    if len(sample.options) != 2:
        raise InputError(
            '"threshold" needs two options, such as answering with retrieval or without.'
        )
    cheap, level = int(sample.y[:, 2:].mean(axis=0).argmin()), sample.y.mean(axis=0)
    slopes, start = _regress(sample.x, sample.y[:, [cheap]]).arrays
    levels, places = np.unique(
        _linear(sample.x, slopes, start)[:, 0].round(12), return_inverse=True
    )
    gains = np.append(0, np.bincount(places, sample.y[:, 1 - cheap] - sample.y[:, cheap]).cumsum())
    cuts = np.r_[levels[0] - 1, (levels[:-1] + levels[1:]) / 2, levels[-1] + 1]
    level[cheap], level[1 - cheap] = start[0], cuts[gains.argmax()]
    return Predictor("linear", [slopes * (np.arange(4) == cheap), level])


def smart(sample: Sample) -> Predictor:
    """Try options by the policy until one is right, fit a softmax to those winners, and repeat.

    The policy's logits stand in for scores.
    """
    from scipy.optimize import minimize
    from scipy.special import log_softmax

    (score, cost), centre = np.hsplit(sample.y, 2), sample.x.mean(axis=0)
    x, size = np.column_stack([sample.x - centre, np.ones(len(score))]), score.shape[1]
    right = (score == score.max(axis=1, keepdims=True)) & (score > score.min())
    x, right, weights = x[right.any(axis=1)], right[right.any(axis=1)], np.zeros(x.shape[1] * size)

    def loss(flat: Floats) -> tuple[float, Floats]:
        checkpoint()
        logs = log_softmax(x @ flat.reshape(-1, size), axis=1)
        slope = x.T @ (np.exp(logs) - winners)
        return flat @ flat / 2 - (logs * winners).sum(), slope.ravel() + flat

    for _ in range(_ROUNDS * bool(len(x))):
        draws = x @ weights.reshape(-1, size) + sample.rng.gumbel(size=right.shape)
        winners = np.eye(size)[np.where(right, draws, -np.inf).argmax(axis=1)]
        weights = minimize(loss, weights, jac=True, method="L-BFGS-B", options={"maxiter": 50}).x
    slopes, start = weights.reshape(-1, size)[:-1], weights[-size:]
    level = np.r_[start - centre @ slopes, cost.mean(axis=0)]
    return Predictor("linear", [np.hstack([slopes, 0 * slopes]), level])


def route_to_reason(sample: Sample) -> Predictor:
    """Train two networks on the request joined with a learnt vector for each part of the option.

    A joined vector adds a row to the hidden layer, so that row is learnt directly. A tenth of the
    sample stops the training.
    """
    require_extra("training", "torch")
    torch, rng, (score, cost) = import_module("torch"), sample.rng, np.hsplit(sample.y, 2)
    losses, parts = (
        torch.nn.functional,
        [set(enumerate(own.split(JOINT))) for own in sample.options],
    )
    has = np.array([[part in own for part in sorted(set().union(*parts))] for own in parts], float)
    ends = np.array([[0, score.min(), np.ptp(score) or 1], [0, 0, cost.mean() or 1]])
    centre, width = sample.x.mean(axis=0), sample.x.shape[1]
    data = sample.x - centre, has, (score - ends[0, 1]) / ends[0, 2], cost / ends[1, 2]
    x, members, right, spent = (torch.tensor(own, dtype=torch.float32) for own in data)
    shapes = (2, width, _HIDDEN), (2, has.shape[1], _HIDDEN), (2, _HIDDEN), (2,)
    starts = (rng.uniform(-1, 1, shape) / max(width, _HIDDEN) ** 0.5 for shape in shapes)
    learnt = [torch.tensor(own, dtype=torch.float32, requires_grad=True) for own in starts]

    def loss(rows: object) -> "torch.Tensor":  # type: ignore[name-defined]
        hidden = ((x[rows] @ learnt[0])[:, :, None] + (members @ learnt[1])[:, None]).relu()
        logits, lengths = torch.einsum("nqoh,nh->nqo", hidden, learnt[2]) + learnt[3][:, None, None]
        guessed = losses.binary_cross_entropy_with_logits(logits, right[rows])
        return guessed + losses.mse_loss(losses.softplus(lengths), spent[rows])

    held, training = np.split(rng.permutation(len(x)), [min(1 + len(x) // 10, 1000)])
    optimiser, best = torch.optim.Adam(learnt, 1e-3), (np.inf, 0, list[Floats]())
    for epoch in range(_EPOCHS):
        for rows in np.array_split(rng.permutation(training), 1 + len(training) // 32):
            checkpoint()
            optimiser.zero_grad()
            loss(rows).backward()
            optimiser.step()
        with torch.no_grad():
            if (error := float(loss(held))) < best[0]:
                best = error, epoch, [own.double().numpy() for own in learnt]
        if epoch >= best[1] + _PATIENCE:
            break
    first, vectors, last, ends[:, 0] = best[2]
    return Predictor("network", [first, has @ vectors - (centre @ first)[:, None], last, ends])


RouterRow = Method[Callable[[Sample], Predictor]]


def _row(
    fit: Callable[[Sample], Predictor],
    source: str,
    accepts: str = "requests with a group, numbers or text",
) -> RouterRow:
    certifies = "score short of the best routing"
    return Method(
        name=fit.__name__,
        question="route",
        source=source,
        accepts=accepts,
        certifies=certifies,
        run=fit,
    )


METHODS = (
    _row(ridge, "Hoerl and Kennard 1970"),
    _row(neighbours, "Fix and Hodges 1951"),
    _row(route_to_reason, "Pan et al. 2025"),
    _row(difficulty_bins, "Liu et al. 2025"),
    _row(smart, "Liu et al. 2024"),
    _row(threshold, "Labruna, Campos and Azkune 2024", "the same, with two options"),
    _row(blind, "Hu et al. 2024", "any requests"),
)
