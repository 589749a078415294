"""A game is a table (normal form) or a tree (extensive form). Some questions take ranges too."""

from regretless._core.errors import InputError
from regretless._io.source import Frame, PathName, is_readable
from regretless.games._ranges.game import RangeGame
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import MAX_CELLS, to_strategic
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.openspiel import from_openspiel

Game = StrategicGame | ExtensiveGame
GameLike = Game | PathName | Frame


def any_game(game: GameLike | RangeGame) -> Game | RangeGame:
    """Read a file or a DataFrame. A bare array is refused: it could mean several games."""
    if isinstance(game, Game | RangeGame):
        return game
    if hasattr(game, "new_initial_state"):
        return from_openspiel(game)
    if not is_readable(game):
        raise InputError(
            f"Expected a game, but found {type(game).__name__}. Give a file or a DataFrame, "
            "StrategicGame(payoffs), StrategicGame.zero_sum(table) or ExtensiveGame(rules)."
        )
    from regretless.games._formats.files import read

    return read(game)


def as_game(game: GameLike | RangeGame) -> Game:
    """Likewise, for a question that needs every deal listed."""
    if isinstance(found := any_game(game), RangeGame):
        raise InputError(
            "A range game, such as a hold'em spot, is solved only for one Nash equilibrium or a "
            "best response. This question needs a table or a tree."
        )
    return found


def as_table(game: GameLike, max_cells: int = MAX_CELLS) -> StrategicGame:
    """Return a table as it is, and a tree's reduced table."""
    game = as_game(game)
    return game if isinstance(game, StrategicGame) else to_strategic(game, max_cells=max_cells)
