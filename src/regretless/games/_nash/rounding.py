"""Search for an equilibrium of which a printed answer could be the rounding.

In a tree, limits on a probability are linear in a plan, and so is each player's regret once payoffs
are linearised, which with two players they already are. That search is therefore a linear program.
"""

from collections.abc import Iterator, Sequence
from decimal import Decimal
from itertools import permutations
from typing import Any

import numpy as np

from regretless._numerics.arrays import Flags, Floats
from regretless._numerics.exact import Numbers
from regretless._numerics.highs import minimise
from regretless.games._nash.methods.newton import MOST_ACTIONS, Derivatives, Profile, finish
from regretless.games._nash.methods.trees.sequence_form import SequenceForm, sequence_form
from regretless.games._nash.methods.trees.sequence_lp import payoff_matrix, plan_constraints
from regretless.games._strategic import StrategicGame
from regretless.games._trees.tree import Tree

# To one decimal place almost anything would pass, so such numbers are taken as they stand.
_FEWEST_DECIMALS = 2


def radii(profile: Sequence[Numbers], decimals: int | None, as_written: bool) -> list[Floats]:
    """Return half a unit in the last place for every weight.

    `decimals` is the most places anywhere. If the weights still hold their text, each strategy
    may have fewer, or a fixed number of significant digits instead.
    """
    if decimals is None or decimals < _FEWEST_DECIMALS:
        return [np.zeros(strategy.floats.size) for strategy in profile]
    places = (
        _places(own, decimals) if as_written else np.full(own.floats.size, decimals)
        for own in profile
    )
    return [0.5 * 0.1**own for own in places]


def _places(strategy: Numbers, most: int) -> Floats:
    texts = [] if strategy.source is None else strategy.source.tolist()
    numbers = [Decimal(0 if "/" in str(text) else text) for text in texts]
    decimals = max((-int(number.as_tuple().exponent) for number in numbers), default=0)
    if decimals < _FEWEST_DECIMALS:
        return np.full(strategy.floats.size, float(most))
    digits = max(len(number.as_tuple().digits) for number in numbers)
    places = [digits - 1 - number.adjusted() if number else decimals for number in numbers]
    return np.clip(np.array(places, dtype=np.float64), _FEWEST_DECIMALS, decimals)


_LINEARISATIONS = 3
_HIDDEN_ACTIONS = 6


def near_in_table(game: StrategicGame, printed: Floats, radius: Floats) -> Iterator[Profile]:
    """Yield candidate witnesses. The caller verifies both their regret and their distance."""
    if printed.size > MOST_ACTIONS:
        return
    derivatives, distance = Derivatives.of(game), radius.max() / 100
    yield finish(derivatives, derivatives.normalised(printed), distance)
    # Newton's method can slide along a continuum and out of reach; a linear program cannot.
    least, used = np.maximum(printed - radius, 0), printed > 0
    for most in (np.where(used, printed + radius, 0), printed + radius):
        point = printed
        for _ in range(_LINEARISATIONS):
            if (moved := _best_within(derivatives, point, used | (point > 0), least, most)) is None:
                break
            yield derivatives.split(point := moved)
        yield finish(derivatives, point, 1e-9)
    # A weight that was printed as 0 may be all that keeps another player indifferent.
    (values,), _ = derivatives.at(printed[None])
    shortfall = np.maximum.reduceat(values, derivatives.starts)[derivatives.owner] - values
    for action in np.flatnonzero(~used)[np.argsort(shortfall[~used])][:_HIDDEN_ACTIONS]:
        wider = used | (np.arange(used.size) == action)
        moved = _best_within(
            derivatives, printed, wider, least, np.where(wider, printed + radius, 0)
        )
        if moved is not None:
            yield finish(derivatives, moved, 1e-12)


def _best_within(
    game: Derivatives, point: Floats, used: Flags, least: Floats, most: Floats
) -> Floats | None:
    """Minimise the largest shortfall of a used action, with values linearised at `point`."""
    (values,), (slopes,) = game.at(point[None])
    players = len(game.shape)
    owns = np.eye(players)[game.owner]
    constant = values - slopes @ point
    # The unknowns are the weights, each player's best value, and the shortfall.
    above_best = np.column_stack([slopes, -owns, np.zeros(game.size)])
    near_best = np.column_stack([-slopes, owns, -np.ones(game.size)])[used]
    sums = np.column_stack([owns.T, np.zeros((players, players + 1))])
    upper = np.concatenate([-constant, constant[used], np.ones(players)])
    lower = np.append(np.full(upper.size - players, -np.inf), np.ones(players))
    free = np.full(players + 1, np.inf)
    optimum = minimise(
        np.append(np.zeros(game.size + players), 1.0),
        np.vstack([above_best, near_best, sums]),
        (lower, upper),
        (np.append(least, -free), np.append(most, free)),
    )
    return None if optimum is None else optimum.primal[: game.size]


_MOST_MOVES = 100_000
_TREE_LINEARISATIONS = 4


def near_in_tree(tree: Tree, printed: Floats, radius: Floats) -> Iterator[Floats]:
    """Yield candidate witnesses. The caller verifies both their regret and their distance."""
    if tree.decisions.moves > _MOST_MOVES:
        return
    form, decisions = sequence_form(tree), tree.decisions
    limits = np.maximum(printed - radius, 0), np.where(printed > 0, printed + radius, 0)
    profile = even = decisions.normalised(printed)
    for _ in range(1 if len(tree.payoffs) <= 2 else _TREE_LINEARISATIONS):
        if (plan := _least_regret(form, form.plan(profile), limits)) is None:
            return
        reached = np.repeat(decisions.totals(plan) > 1e-9, decisions.sizes)
        profile = np.where(reached, decisions.normalised(plan), even)
        yield profile


def _least_regret(form: SequenceForm, plan: Floats, limits: tuple[Floats, Floats]) -> Floats | None:
    """The unknowns are each player's plan, then each player's best value at each set."""
    from scipy import sparse

    players = range(len(form.tree.payoffs))
    rules = [plan_constraints(form, i) for i in players]
    here = np.concatenate([np.append(plan[form.span(i)], 1.0) for i in players])
    values, slopes = _linearised(form, plan)
    all_rules = sparse.block_diag(rules)
    roots = np.concatenate([np.eye(1, rule.shape[0], rule.shape[0] - 1)[0] for rule in rules])
    least, most = (_within(form, limit) for limit in limits)
    blocks = [[all_rules, None], [-slopes, all_rules.T], [least, None], [-most, None]]
    lower = np.concatenate([roots, values - slopes @ here, np.zeros(2 * here.size)])
    upper = np.append(roots, np.full(3 * here.size, np.inf))
    free = np.append(np.zeros(here.size), np.full(roots.size, -np.inf))
    optimum = minimise(
        np.append(-(here @ slopes), roots),
        sparse.block_array(blocks),
        (lower, upper),
        (free, np.full(free.size, np.inf)),
    )
    if optimum is None:
        return None
    return np.delete(optimum.primal[: here.size], [form.span(i).stop + i for i in players])


def _linearised(form: SequenceForm, plan: Floats) -> tuple[Floats, Any]:
    """Return what each sequence earns, and how that changes with the other players' plans."""
    from scipy import sparse

    count = len(form.tree.payoffs)
    weights = plan[form.sequences]

    def matrix(i: int, j: int) -> Any:
        rest = np.delete(weights, [i, j], axis=0).prod(axis=0)
        return payoff_matrix(form, i, j, form.terms(i) * rest)

    own = [matrix(i, i) for i in range(count)]
    blocks: list[list[Any]] = [
        [0 * own[i] if i == j else None for j in range(count)] for i in range(count)
    ]
    for i, j in permutations(range(count), 2):
        blocks[i][j] = matrix(i, j)
    return np.concatenate([block.diagonal() for block in own]), sparse.block_array(blocks).tocsr()


def _within(form: SequenceForm, limit: Floats) -> Any:
    """Return the matrix that gives each sequence's weight less `limit` times its parent's."""
    from scipy import sparse

    parents = np.repeat(form.before, form.tree.decisions.sizes)
    blocks = []
    for span in map(form.span, range(len(form.tree.payoffs))):
        moves = np.arange(span.stop - span.start)
        columns = np.append(moves, np.minimum(parents[span] - span.start, moves.size))
        entries = np.append(np.ones(moves.size), -limit[span]), (np.tile(moves, 2), columns)
        blocks.append(sparse.coo_array(entries, shape=(moves.size + 1,) * 2))
    return sparse.block_diag(blocks)
