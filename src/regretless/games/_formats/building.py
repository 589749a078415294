"""What the readers of all formats share: their options, and making the game."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from regretless._core.errors import InputError
from regretless._io.options import require_choice
from regretless._io.spelling import MARKS
from regretless.games._strategic import MOST_PLAYERS, StrategicGame

CELLS = ("single", "pair")
LAYOUTS = ("matrix", "long")
LABELS = ("both", "rows", "columns", "none")


@dataclass(frozen=True)
class Options:
    """What the user has said about a table. None leaves the matter to the reader."""

    cells: str | None
    layout: str | None
    labels: str | None
    decimal: str | None
    sheet: str | None

    def __post_init__(self) -> None:
        require_choice("cells", self.cells, CELLS)
        require_choice("layout", self.layout, LAYOUTS)
        require_choice("labels", self.labels, LABELS)
        require_choice("decimal", self.decimal, MARKS)


def require_players(place: str, count: int) -> None:
    """Refuse a number of players that no array can have axes for."""
    if not 1 <= count <= MOST_PLAYERS:
        raise InputError(f"{place}: found {count} players, but a game needs 1 to {MOST_PLAYERS}.")


def build(
    name: str, payoffs: Sequence[Any], notes: Iterable[str], *, zero_sum: bool, **labels: Any
) -> StrategicGame:
    """Make a game with its notes, naming the file in any complaint about the payoffs."""
    try:
        if zero_sum:
            game = StrategicGame.zero_sum(payoffs[0], **labels)
        else:
            game = StrategicGame(payoffs, **labels)
    except InputError as error:
        raise InputError(f"{name}: {error}") from None
    game._notes = tuple(notes)
    return game
