"""General-sum games: an iteration on the states' own games, and the curve of logit equilibria."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import permutations

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, row_blocks
from regretless._numerics.linear import solve
from regretless._numerics.newton import descent, follow, polish, random_scales
from regretless.games._nash.methods.newton import Derivatives, logit_equations
from regretless.games._stochastic.model import Task
from regretless.games._stochastic.values import Proposal, evaluated, outlook

MOST_TRACED = 2000
_MOST_IN_A_STATE = 1000

_SOLVED = 1e-12
_RESTARTS = 8
_BATCH = 16
_MEMORY = 6
_DAMPING = 0.35
_ROUND, _ROUNDS = 14, 12

_ATTEMPTS = 8
_STEPS = 20_000
_FIRST_FINISH = 30.0
_LAST_RATIONALITY = 1e10


def fits_stages(task: Task) -> bool:
    """Whether each state's square matrix of slopes is small enough."""
    return bool(task.game._sizes.sum(axis=1).max() <= _MOST_IN_A_STATE)


def is_traceable(task: Task) -> bool:
    """Whether that of the whole game is."""
    return len(task.game._mixes) <= MOST_TRACED


class _Stages(Derivatives):
    """Games of one shape, `tables[player, game]`. Each row of profiles is for its own game."""

    def __init__(self, shape: Sequence[int], tables: Floats) -> None:
        self.shape, self.stack = tuple(shape), tables
        super().__init__(())

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        values, slopes = np.empty_like(profiles), np.zeros((len(profiles), self.size, self.size))
        for own, other in permutations(range(len(self.shape)), 2):
            checkpoint()
            table = np.moveaxis(self.stack[own], (own + 1, other + 1), (1, 2))
            for player, part in reversed(list(enumerate(self.parts))):
                if player not in (own, other):
                    table = np.einsum("k...a,ka->k...", table, profiles[:, part])
            rows, columns = self.parts[own], self.parts[other]
            slopes[:, rows, columns] = table
            values[:, rows] = np.einsum("kab,kb->ka", table, profiles[:, columns])
        return values, slopes


def _equilibria(tables: Floats, mixes: Floats, rng: np.random.Generator) -> Floats:
    """Solve each game, if possible near its row of `mixes`, and otherwise from random starts."""
    mixes, least, shape = mixes.copy(), np.full(len(mixes), np.inf), tables.shape[2:]
    for restart in range(-2, _RESTARTS):
        if not (games := np.flatnonzero(least > _SOLVED)).size:
            break
        games = games.repeat(1 if restart < 0 else max(_BATCH // games.size, 1))
        stages, x = _Stages(shape, tables[:, games]), mixes[games]
        even = stages.normalised(np.ones(x.shape))
        smoothing, reach, weight = np.minimum(even, 0.1), np.minimum(even, 0.15), np.ones((1, 1))
        steps = 30 + 2 * max(shape)
        if restart == -2:
            smoothing, reach, steps = 1e-14 * even, np.ones(x.shape), 7
        elif restart >= 0:
            x = stages.normalised(rng.exponential(size=x.shape))
            scales = random_scales(rng, len(x), restart)
            smoothing, weight = smoothing * scales[0], 1.5 * scales[1]
        for points, errors in descent(stages, x, smoothing, reach, weight, steps):
            errors = np.maximum(errors, np.abs(stages.totals(points) - 1).max(axis=1))
            rows = np.flatnonzero(errors < least[games])
            rows = rows[np.argsort(-errors[rows])]  # Of one game's rows, the last is kept.
            mixes[games[rows]], least[games[rows]] = points[rows], errors[rows]
            if least.max() < _SOLVED / 100:
                break
    return mixes


def _respond(task: Task, profile: Floats, values: Floats, rng: np.random.Generator) -> Floats:
    """Return an equilibrium of each state's game, given what the next states are worth."""
    game, count, profile = task.game, len(values), profile.copy()
    cells = np.array([outlook(task, p, own) for p, own in enumerate(values)]) / game._units[:, None]
    shapes, kinds = np.unique(game._sizes, axis=0, return_inverse=True)
    for kind, shape in enumerate(shapes):
        alike = np.flatnonzero(kinds.ravel() == kind)
        for block in row_blocks(alike.size, max(shape.prod(), shape.sum() ** 2), 1 << 18):
            tables = cells[:, game._starts[alike[block], None] + np.arange(shape.prod())]
            tables -= np.median(tables, axis=2, keepdims=True)
            tables /= np.clip(np.ptp(tables, axis=2, keepdims=True), 0.01, 100)
            slots = game._edges[alike[block] * count, None] + np.arange(shape.sum())
            profile[slots] = _equilibria(tables.reshape(count, -1, *shape), profile[slots], rng)
    return profile


def stage_iteration(
    task: Task, rng: np.random.Generator, start: Floats | None = None
) -> Iterator[Proposal]:
    """Solve each state's game, evaluate those strategies, and repeat. This need not converge.

    Each state keeps to its equilibrium while that lasts, so values move smoothly and Anderson's
    extrapolation applies. Where play keeps circling, Newton's method on the whole game starts
    from the mean of the recent profiles, which tends to lie near the centre.
    """
    game, whole = task.game, _Advantages(task) if is_traceable(task) else None
    profile, values = evaluated(task, np.ones(len(game._mixes)) if start is None else start)
    history: list[tuple[Floats, Floats]] = []
    mean, sizes, share = profile, [np.inf], 1.0
    for step in range(_ROUNDS * _ROUND):
        stalled = sizes[-1] > max(sizes[-_ROUND // 2 :]) / 20 if step else start is not None
        if whole and stalled and step % _ROUND == 0:
            yield evaluated(task, polish(whole, mean))
        before = profile
        yield (proposal := evaluated(task, _respond(task, profile, values, rng)))
        profile, change = proposal.profile, proposal.values - values
        mean = mean + (profile - mean) * 2 / _ROUND
        # A shift of all of a player's values changes no state's game.
        error = ((change - change.mean(axis=1, keepdims=True)) / game._units[:, None]).ravel()
        sizes.append(float(np.linalg.norm(error)))
        share = share if sizes[-1] < 0.8 * sizes[-2] else _DAMPING
        if ((before > 0) != (profile > 0)).any():
            history.clear()
        history = [*history[-_MEMORY:], (proposal.values.ravel(), error)]
        if len(history) > 2:
            moves, turns = (np.diff(part, axis=0) for part in zip(*history, strict=True))
            shares = np.linalg.lstsq(turns.T, error, rcond=1e-10)[0]
            values = proposal.values - (shares @ moves).reshape(values.shape)
        else:
            values = values + share * change


class _Advantages(Derivatives):
    """The whole game, with a mix for each player in each state as the players of one table.

    An action's value is its advantage over the player's value of the state. Those values are
    solved for at every point, and the slopes include the effect through them.
    """

    def __init__(self, task: Task) -> None:
        self.shape, self.task = tuple(task.game._sizes.ravel().tolist()), task
        super().__init__(())
        self.payoffs = task.game._payoffs / task.game._units[:, None]
        self.moves = task.game._moves.tocoo()

    def at(self, profiles: Floats) -> tuple[Floats, Floats]:
        game, (x,), size, moves = self.task.game, profiles, self.size, self.moves
        count, states = len(game.players), len(game.states)
        homes, everyone = game._mixes // count, np.arange(size)
        others = [game._chances(x, player) for player in range(count)]
        # How each action's advantage changes with each state's value.
        ahead = np.zeros((size, states))
        for slots, chances in zip(game._slots, others, strict=True):
            places, amounts = slots[moves.row] * states + moves.col, chances[moves.row] * moves.data
            ahead += self.task.discount * np.bincount(places, amounts, ahead.size).reshape(size, -1)
            ahead[everyone, homes] -= np.bincount(slots, chances, size)
        leaks = -np.add.reduceat(x[:, None] * ahead, game._edges[:-1])[::count]
        if (visits := solve(leaks, np.eye(states))) is None:
            return np.full((1, size), np.nan), np.full((1, size, size), np.nan)
        stage = np.add.reduceat(self.payoffs * others[0] * x[game._slots[0]], game._starts[:-1], 1)
        worth = visits @ stage.T
        cells = self.payoffs + (self.task.discount * (game._moves @ worth)).T
        cells -= worth[game._cell_states].T
        effects = np.array(
            [sum(game._by_action(p, others[p] * own) for p in range(count)) for own in cells]
        )
        players = game._mixes % count
        slopes = (ahead @ visits)[:, homes] * effects[players]
        for own, other in permutations(range(count), 2):
            amounts = game._chances(x, own, other) * cells[own]
            np.add.at(slopes.reshape(-1), game._slots[own] * size + game._slots[other], amounts)
        return effects[players, everyone][None], slopes[None]


def logit(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    """Follow the logit equilibria as rationality grows, and finish from each doubling by Newton.

    Symmetries can make the curve branch, so later attempts start from random mixes.
    """
    game = _Advantages(task)
    for attempt in range(_ATTEMPTS):
        prior = np.log(game.normalised(1 + min(attempt, 1) * 3 * rng.random(game.size)))
        start, due = np.r_[prior, np.zeros(len(game.shape) + 1)], _FIRST_FINISH
        for point in follow(partial(logit_equations, game, prior), start, _STEPS):
            if not -1 < (rationality := point[-1]) < _LAST_RATIONALITY:
                break
            if rationality >= due:
                due, profile = 2 * rationality, np.exp(point[: game.size])
                yield evaluated(task, polish(game, profile))
                yield evaluated(task, profile)
