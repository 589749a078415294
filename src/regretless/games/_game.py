"""A game is a table (normal form) or a tree (extensive form). Questions take either."""

from regretless._core.errors import InputError
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import to_strategic
from regretless.games._trees.game import ExtensiveGame

Game = StrategicGame | ExtensiveGame


def require_game(game: object) -> None:
    """Refuse a bare array or path where a game is expected."""
    if not isinstance(game, Game):
        raise InputError(
            f"Expected a game, but found {type(game).__name__}. Make one with games.read(path), "
            "StrategicGame(payoffs), StrategicGame.zero_sum(table) or ExtensiveGame(rules)."
        )


def as_table(game: Game) -> StrategicGame:
    """Return a table as it is, and a tree's reduced table."""
    require_game(game)
    if isinstance(game, StrategicGame):
        return game
    return to_strategic(game)
