"""Search for an equilibrium of a tree of which a printed answer could be the rounding.

Limits on a probability are linear in a plan, and so is each player's regret once payoffs are
linearised, which with two players they already are. The search is therefore a linear program.
"""

from collections.abc import Iterator
from itertools import permutations
from typing import Any

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.highs import minimise
from regretless.games._tree_nash.linear_program import payoff_matrix, plan_constraints
from regretless.games._tree_nash.sequence_form import SequenceForm, sequence_form
from regretless.games._trees.tree import Tree

_MOST_MOVES = 100_000
_LINEARISATIONS = 4


def nearby_equilibria(tree: Tree, printed: Floats, radius: Floats) -> Iterator[Floats]:
    """Yield candidate witnesses. The caller verifies both their regret and their distance."""
    if tree.decisions.moves > _MOST_MOVES:
        return
    form, decisions = sequence_form(tree), tree.decisions
    limits = np.maximum(printed - radius, 0), np.where(printed > 0, printed + radius, 0)
    profile = even = decisions.normalised(printed)
    for _ in range(1 if len(tree.payoffs) <= 2 else _LINEARISATIONS):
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
