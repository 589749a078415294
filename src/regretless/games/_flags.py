"""The flags that say which game is meant, and what is asked of it."""

import re
from dataclasses import dataclass
from typing import Annotated, Literal

from cyclopts import Parameter

from regretless import games
from regretless._core.errors import InputError
from regretless._core.index import INDEX
from regretless._io.flags import QUESTION, READING, DecimalMark, MaxCells, given
from regretless._io.labels import key
from regretless.games._game import Game, as_game, as_table
from regretless.games._ranges.game import RangeGame
from regretless.games._trees.conversions import MAX_CELLS

_CONCEPTS = tuple(concept for entry in INDEX for concept in entry.concepts)
Concept = Annotated[str, Parameter(group=QUESTION, choices=_CONCEPTS)]
IF_TARGETS = (
    "If this is a table of targets, use --concept stackelberg and add --resources with the number "
    "of patrols."
)

_TARGET_PAYOFF = re.compile(r"(?=.*(def|att|leader|^[ad]))(?=.*(cov|protected|reward|penalty))")


@Parameter(name="*", group=READING)
@dataclass(frozen=True, kw_only=True)
class GameReading:
    """How to read a game.

    Parameters
    ----------
    cells
        Whether a cell such as 3,1 is a single number or a pair of payoffs.
    layout
        A matrix has a row per action of the first player; a long table has a row per outcome.
    labels
        Which edges of a matrix hold action names.
    sheet
        The worksheet that holds the game.
    max_nodes
        Raise the limit on the size of a tree.
    """

    cells: Literal["single", "pair"] | None = None
    layout: Literal["matrix", "long"] | None = None
    labels: Literal["both", "rows", "columns", "none"] | None = None
    decimal: DecimalMark = None
    sheet: str | None = None
    max_cells: MaxCells = None
    max_nodes: int | None = None

    def any_game(self, path: str) -> Game | RangeGame:
        """Read a game of any kind."""
        game = games.read(path, **given(self))
        if self.layout is None and not path.lower().endswith(".nfg") and _resembles_targets(game):
            raise InputError(f"{path}: {IF_TARGETS} If it is a matrix, add --layout matrix.")
        return game

    def game(self, path: str, as_table: bool = False) -> Game:
        """Read a table or a tree. If a table is needed, a tree is converted to its reduced one."""
        game = as_game(self.any_game(path))
        return self.table(game) if as_table else game

    def table(self, game: Game | RangeGame) -> games.StrategicGame:
        """Return a table as it is, and a tree's reduced table."""
        return as_table(as_game(game), self.max_cells or MAX_CELLS)


AS_DETECTED = GameReading()


def _resembles_targets(game: Game | RangeGame) -> bool:
    if not isinstance(game, games.StrategicGame) or len(game.shape) != 2 or game.shape[1] > 12:
        return False
    return sum(bool(_TARGET_PAYOFF.match(key(name))) for name in game._action_names[1]) == 4
