"""The rules for a game whose coalitions can all be gone through, and every rule's row."""

import math
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._core.question import Method, Proposer
from regretless._numerics.arrays import Floats, row_blocks
from regretless.sharing._checkers.excess import Level, is_stable, largest_excess
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.masks import column_bits, membership, player_count
from regretless.sharing._splits.checker import size_weights
from regretless.sharing._splits.checker.intervals import Tally
from regretless.sharing._splits.methods import structured
from regretless.sharing._splits.methods.levels import exact_shares, settle_levels
from regretless.sharing._splits.methods.sampling import Sampling, random_orders
from regretless.sharing._splits.model import Airport, Bankruptcy, Structured, WeightedVoting

_MOST_CELLS = 20_000_000
_MOST_COUNTED = 1000
"""With more players than this, the checker's counts of coalitions would overflow."""
_QUICK_CELLS = 1_000_000
_QUICKLY_LISTED = 20


@dataclass(frozen=True)
class Task:
    """A game and the name of the question. All amounts are gains."""

    game: CoalitionGame
    question: str
    executor: Executor | None = None

    @property
    def gains(self) -> Floats:
        """Every coalition's gain. For a function, the first use takes the time."""
        return self.game._table(self.executor)


class Proposal(NamedTuple):
    """Shares, with the witnesses that have been found so far."""

    shares: Floats
    levels: Sequence[Level] = ()
    """For the nucleolus."""
    least_core: tuple[Floats, Level] | None = None
    """Shares with the least largest excess, and the level that shows it."""
    unscaled: Floats | None = None


def average_marginals(gains: Floats, weights: Floats) -> Floats:
    """Return `sum of weights[|S|] * (v(S + i) - v(S))` for each player i.

    With the game as a matrix, the sums of its rows and columns hold all that is needed.
    """
    players = player_count(gains)
    low = column_bits(players)
    matrix = gains.reshape(-1, 1 << low)
    in_row, in_column = (membership(np.arange(1 << bits), bits) for bits in (players - low, low))
    sizes = np.arange(players - low + 1)[:, None] + in_column.sum(axis=1)
    outside, inside = np.append(weights, 0.0)[sizes], np.append(0.0, weights)[sizes]
    by_size = np.eye(len(sizes))[in_row.sum(axis=1)]
    columns, rows = np.zeros(sizes.shape), np.zeros(len(matrix))
    for block in row_blocks(*matrix.shape, 1 << 20):
        checkpoint()
        columns += by_size[block].T @ matrix[block]
        rows[block] = ((matrix[block] @ (inside + outside).T) * by_size[block]).sum(axis=1)
    own = np.append((columns * (inside + outside)).sum(axis=0) @ in_column, rows @ in_row)
    return np.asarray(own - (columns * outside).sum())


def _sequential_lp(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    gains, found = task.gains, []
    for shares, level in settle_levels(gains, floors=task.question == "nucleolus"):
        found.append((shares, level))
        if len(found) == 1 and gains.size > 1 << 22:  # Worth having, should a limit come.
            yield Proposal(shares, (), found[0])
    levels = [level for _, level in found]
    yield Proposal(exact_shares(gains, levels), levels, found[0] if found else None)


def _enumeration(task: Task, rng: np.random.Generator) -> Iterator[Proposal]:
    gains = task.gains
    values = average_marginals(gains, size_weights(task.question, len(task.game.players)))
    shares, unscaled = values, None
    if task.question == "banzhaf":
        shares, unscaled = _scaled(values, gains[-1]), values
    least_core = None
    if not is_stable(shares, largest_excess(gains, shares)[0]):
        if gains.size > 1 << 22:
            yield Proposal(shares, unscaled=unscaled)
        least_core = next(settle_levels(gains, floors=False))
    yield Proposal(shares, (), least_core, unscaled)


def _scaled(values: Floats, total: float) -> Floats:
    if not values.any() and not total:
        return values
    if abs(values.sum()) <= 1e-9 * abs(values).sum():
        raise InputError(
            "The Banzhaf values add up to 0, so they cannot be scaled to shares. Use Shapley's."
        )
    return np.asarray(values * (total / values.sum()))


def _cells(game: Structured, rule: str) -> float:
    """Return the size of the table of weights. It is infinite for a game that has none."""
    if not isinstance(game, WeightedVoting | Bankruptcy) or len(game.players) > _MOST_COUNTED:
        return math.inf
    width = max(sum(game._units) // 2, game._needed * isinstance(game, Bankruptcy))
    return width * (len(game.players) + 1 if rule == "shapley" else 2)


def _counting(rule: str) -> Method[Any]:
    return _shortcut(
        name="dynamic_programming",
        question=rule,
        run=partial(structured.mean_contributions, rule=rule),
        source="Owen 1972",
        accepts="weighted voting and bankruptcy, if the table of weights fits",
        applies=lambda game: _cells(game, rule) <= _MOST_CELLS,
        auto=lambda game: len(game.players) > _QUICKLY_LISTED or _cells(game, rule) <= _QUICK_CELLS,
    )


_EACH_SHARE, _KOHLBERG = "the error of each share", "Kohlberg's criterion"
_listing = partial(Method, accepts="any game of up to 25 players", certifies=_EACH_SHARE)
_by_levels = partial(
    _listing, name="sequential_lp", run=_sequential_lp, source="Maschler, Peleg and Shapley 1979"
)
_shortcut = partial(Method, certifies=_EACH_SHARE)
_airport = partial(
    _shortcut, name="airport", accepts="airport costs", applies=lambda g: isinstance(g, Airport)
)
_veto = partial(
    _shortcut,
    name="veto",
    run=structured.veto_shares,
    source="Schmeidler 1969",
    accepts="weighted voting with a veto player",
    applies=lambda game: isinstance(game, WeightedVoting) and bool(game._vetoes.any()),
)
_talmud = partial(
    _shortcut,
    name="talmud",
    run=structured.talmud,
    source="Aumann and Maschler 1985",
    accepts="bankruptcy",
    applies=lambda game: isinstance(game, Bankruptcy),
)
_pooled = partial(_airport, run=structured.pooled_fees, source="Littlechild 1974")

LISTING: tuple[Proposer[Task, Proposal], ...] = (
    _by_levels(question="nucleolus", certifies=_KOHLBERG),
    _by_levels(question="prenucleolus", certifies=_KOHLBERG),
    _by_levels(question="least_core", certifies="the largest excess"),
    _listing(name="enumeration", question="shapley", run=_enumeration, source="Shapley 1953"),
    _listing(name="enumeration", question="banzhaf", run=_enumeration, source="Banzhaf 1965"),
)
SHORTCUTS: tuple[Method[Callable[[Any], Any]], ...] = (
    _counting("shapley"),
    _counting("banzhaf"),
    _airport(
        question="shapley", run=structured.equal_increments, source="Littlechild and Owen 1973"
    ),
    # These games have a core, so one point answers all three questions.
    *(
        row(question=question)
        for question in ("nucleolus", "prenucleolus", "least_core")
        for row in (_veto, _talmud, _pooled)
    ),
)
SAMPLING: Proposer[Sampling, tuple[Tally, int] | None] = Method(
    name="sampling",
    question="shapley",
    run=random_orders,
    source="Castro, Gomez and Tejada 2009",
    accepts="any game",
    certifies="confidence intervals for all shares at once",
)
