"""A table as a tree in which each player moves without seeing the earlier moves."""

import numpy as np

from regretless._numerics.exact import Numbers
from regretless.games._strategic import StrategicGame
from regretless.games._trees.draft import NONE, Draft
from regretless.games._trees.tree import Tree, assemble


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
    draft = Draft(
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
