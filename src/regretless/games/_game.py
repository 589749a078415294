"""A game is a table (normal form) or a tree (extensive form). Questions take either."""

from regretless._core.errors import InputError
from regretless._io.source import Frame, PathName, is_readable
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import to_strategic
from regretless.games._trees.game import ExtensiveGame

Game = StrategicGame | ExtensiveGame
GameLike = Game | PathName | Frame


def as_game(game: GameLike) -> Game:
    """Read a file or a DataFrame. A bare array is refused: it could mean several games."""
    if isinstance(game, Game):
        return game
    if not is_readable(game):
        raise InputError(
            f"Expected a game, but found {type(game).__name__}. Give a file or a DataFrame, "
            "StrategicGame(payoffs), StrategicGame.zero_sum(table) or ExtensiveGame(rules)."
        )
    from regretless.games._formats.files import read

    return read(game)


def as_table(game: GameLike) -> StrategicGame:
    """Return a table as it is, and a tree's reduced table."""
    game = as_game(game)
    return game if isinstance(game, StrategicGame) else to_strategic(game)
