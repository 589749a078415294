"""From a tree to its reduced table, and from a table to a tree.

A reduced strategy says what to do wherever the player's own moves can lead.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from fractions import Fraction
from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError
from regretless._numerics.arrays import Indices
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._strategic import StrategicGame
from regretless.games._trees.draft import NONE, TreeDraft
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.parts import Cutter, Part
from regretless.games._trees.tree import Tree, assemble

MAX_CELLS = 1_000_000
MOST_PLAYERS = 32

_LABELLED_MOVES_PER_CELL = 20
_NOTE = (
    "The tree was converted to its reduced strategic form, in which a strategy names an action "
    "wherever the player's own actions can lead. Its equilibria need not be subgame perfect."
)

Strategy = tuple[int, ...]
"""The moves that a pure strategy makes."""


def to_strategic(game: ExtensiveGame, *, max_cells: int = MAX_CELLS) -> StrategicGame:
    """Write a tree as a table, with exact expected payoffs.

    A strategy names an action at every information set that the player's own earlier actions do
    not rule out. The table can be exponentially larger than the tree.

    Parameters
    ----------
    game
        A tree with perfect recall.
    max_cells
        The most combinations of strategies allowed. They are counted before the table is made.

    Examples
    --------
    >>> from regretless import games
    >>> games.to_strategic(games.kuhn_poker()).shape
    (27, 64)
    """
    if not isinstance(game, ExtensiveGame):
        raise InputError(f"Expected an ExtensiveGame, but found {type(game).__name__}.")
    if isinstance(max_cells, bool) or not isinstance(max_cells, Integral) or max_cells < 1:
        raise InputError(f"max_cells must be a whole number that is 1 or more, not {max_cells!r}.")
    game._require_recall()
    tree = game._tree
    _require_room(tree, max_cells)
    part, _ = exact_cutter(tree).cut(0, {})
    strategies = [list(pure_strategies(part, mover)) for mover in range(len(part.movers))]
    labels = [["no choice"] for _ in game.players]
    texts = [
        f"{tree.decisions.names[here]}: {action}"
        for here in part.infosets
        for action in tree.decisions.action_names[here]
    ]
    for player, own in zip(part.movers, strategies, strict=True):
        labels[player] = [", ".join([texts[move] for move in sorted(moves)]) for moves in own]
    tables = exact_tables(part, strategies, list(map(len, labels)))
    table = StrategicGame(tables, players=game.players, actions=labels, title=game.title)
    table._notes = (*game._notes, _NOTE)
    return table


def exact_cutter(tree: Tree) -> Cutter:
    """Return a cutter whose parts hold Fractions."""
    payoffs = np.column_stack([table.numbers.fractions() for table in tree.payoffs])
    return Cutter(tree, tree.chance.fractions().tolist(), payoffs)


def count_strategies(spans: Sequence[range], priors: Sequence[int]) -> tuple[float, float]:
    """Count one player's strategies, and the moves in all of them. Floats can run to infinity."""
    below: dict[int, tuple[float, float]] = {}
    for span, prior in zip(reversed(spans), reversed(priors), strict=True):
        checkpoint()
        options = [below.pop(move, (1.0, 0.0)) for move in span]
        count = sum(ways for ways, _ in options)
        moves = sum(length for _, length in options) + (count if len(span) > 1 else 0)
        ways, length = below.get(prior, (1.0, 0.0))
        below[prior] = ways * count, ways * moves + (length and length * count)
    return below.get(NONE, (1.0, 0.0))


def _require_room(tree: Tree, max_cells: int) -> None:
    decisions = tree.decisions
    if len(decisions.players) > MOST_PLAYERS:
        raise InputError(
            f"The tree has {len(decisions.players)} players, but a table holds {MOST_PLAYERS}."
        )
    spans = decisions.by_player([range(span.start, span.stop) for span in decisions.spans()])
    priors = decisions.by_player(tree.links.prior_move.tolist())
    counts, moves = zip(*map(count_strategies, spans, priors), strict=True)
    advice = (
        "Solve the tree as it is, or raise the limit with --max-cells "
        "(in Python, pass games.to_strategic(tree, max_cells=...))."
    )
    if math.prod(counts) > max_cells:
        raise InputError(
            f"As a table this tree has {_amount(math.prod(counts))} cells "
            f"({' by '.join(map(_amount, counts))} strategies), and the limit is {max_cells:,}. "
            f"{advice}"
        )
    if sum(moves) > _LABELLED_MOVES_PER_CELL * max_cells:
        raise InputError(
            f"The strategies of this tree name {_amount(sum(moves))} actions in all, and the limit "
            f"is {_LABELLED_MOVES_PER_CELL} for each of {max_cells:,} cells. {advice}"
        )


def _amount(count: float) -> str:
    if count < 1e15:
        return f"{count:,.0f}"
    return f"about {count:.1e}".replace("+", "") if count < math.inf else "over 1e308"


def pure_strategies(part: Part, mover: int) -> Iterator[Strategy]:
    """List a mover's strategies. The action at the first information set changes slowest."""
    following: dict[int, list[range]] = {}
    for span, prior, owner in zip(part.spans, part.priors, part.owners, strict=True):
        if owner == mover:
            following.setdefault(prior, []).append(span)
    # The sets still to be decided form a linked list, which branches of the search can share.
    stack: list[tuple[int, int, Any]] = [(0, NONE, None)]
    chosen: list[int] = []
    while stack:
        depth, move, undecided = stack.pop()
        chosen[depth:] = [move]
        for span in reversed(following.get(move, ())):
            undecided = span, undecided
        if undecided is None:
            checkpoint()
            yield tuple(chosen[1:])
        else:
            span, rest = undecided
            stack += [(depth + 1, option, rest) for option in reversed(span)]


def tabulate(
    part: Part, strategies: Sequence[Sequence[Strategy]], amounts: NDArray[Any]
) -> NDArray[Any]:
    """Add each leaf's row of amounts to the cells that lead to it. There is an axis per mover."""
    playing = [_playing(own, {s[i] for s in part.sequences}) for i, own in enumerate(strategies)]
    merged: dict[tuple[int, ...], NDArray[Any]] = {}
    for sequences, row in zip(part.sequences, amounts, strict=True):
        merged[sequences] = merged.get(sequences, 0) + row
    table = np.zeros((*map(len, strategies), amounts.shape[1]), amounts.dtype)
    for sequences, row in merged.items():
        checkpoint()
        table[np.ix_(*map(dict.__getitem__, playing, sequences))] += row
    return np.moveaxis(table, -1, 0)


def _playing(strategies: Sequence[Strategy], wanted: Iterable[int]) -> dict[int, Indices]:
    """For each wanted sequence, return the positions of the strategies that play it."""
    found: dict[int, list[int]] = {sequence: [] for sequence in wanted}
    for position, moves in enumerate(strategies):
        for move in (NONE, *moves):
            if move in found:
                found[move].append(position)
    return {sequence: np.array(positions) for sequence, positions in found.items()}


def exact_tables(
    part: Part, strategies: Sequence[Sequence[Strategy]], shape: Sequence[int]
) -> Iterator[Numbers]:
    """Yield each player's expected payoffs for the movers' strategies."""
    amounts = [[Fraction(chance * payoff) for payoff in row] for _, chance, row in part.leaves()]
    common = math.lcm(*{amount.denominator for row in amounts for amount in row})
    integers = np.array([[int(amount * common) for amount in row] for row in amounts], object)
    if np.abs(integers).sum() < 2**63:
        integers = integers.astype(np.int64)
    for table in tabulate(part, strategies, integers):
        # Cells repeat few values, and making a Fraction is the slow step.
        values, positions = np.unique(table.ravel(), return_inverse=True)
        distinct = from_fractions([Fraction(value, common) for value in values.tolist()])
        yield distinct[positions.reshape(shape)]


def as_tree(game: StrategicGame) -> Tree:
    """Give each player one information set, so that moves are the table's actions end to end."""
    infoset = np.full(1, NONE, np.int32)
    for player, size in reversed(list(enumerate(game.shape))):
        infoset = np.append(np.int32(player), np.tile(infoset, size))
    leaves = infoset == NONE
    floats = np.stack([table.floats().ravel() for table in game._tables], axis=1)
    source = None
    if any(table.numbers.source is not None for table in game._tables):
        columns = [table.sign * table.numbers.fractions().ravel() for table in game._tables]
        source = np.stack(columns, axis=1)
    draft = TreeDraft(
        players=game.players,
        infoset=infoset,
        outcome=np.where(leaves, np.cumsum(leaves, dtype=np.int32) - 1, np.int32(NONE)),
        outcomes=Numbers(floats, source),
        owners=range(len(game.shape)),
        names=game.players,
        actions=game.actions,
        chances={},
    )
    return assemble(draft)
