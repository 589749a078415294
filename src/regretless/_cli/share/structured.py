"""The flags that turn a table with a row per player into a game."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from cyclopts import Group, Parameter

from regretless._core.errors import InputError
from regretless._io import flags as options

if TYPE_CHECKING:
    from regretless.sharing import Airport, Bankruptcy, WeightedVoting

_GROUP = Group("Games with a row per player", sort_key=1.5)
_PER_USER = "Each share is the fee for one user of that type."


@Parameter(name="*", group=_GROUP)
@dataclass(frozen=True, kw_only=True)
class Structured:
    """Games that need no list of coalitions.

    Parameters
    ----------
    quota
        The table is player,weight, and a vote passes with at least this weight.
    estate
        The table is player,claim, and this is all there is to pay the claims.
    airport
        The table is player,cost or player,cost,count, and a group pays its highest cost.
    keep_all
        Take a row that may be a total as a player.
    """

    quota: float | None = None
    estate: float | None = None
    airport: bool = False
    keep_all: bool = False

    def game(
        self, path: str, reading: options.Reading
    ) -> "WeightedVoting | Bankruptcy | Airport | None":
        """Read the game, or return None if no flag asks for one."""
        asked = [self.quota is not None, self.estate is not None, self.airport]
        if not any(asked):
            return None
        if sum(asked) > 1:
            raise InputError("Give only one of --quota, --estate and --airport.")
        options.require_amounts(quota=self.quota, estate=self.estate)
        from regretless.sharing import Airport, Bankruptcy, WeightedVoting
        from regretless.sharing._structured.tables import read_players

        noun = ("weight", "claim", "cost")[asked.index(True)]
        amounts, counts, notes = read_players(
            path, noun, keep_all=self.keep_all, **options.given(reading)
        )
        game: WeightedVoting | Bankruptcy | Airport
        if self.quota is not None:
            game = WeightedVoting(amounts, quota=self.quota)
        elif self.estate is not None:
            game = Bankruptcy(amounts, estate=self.estate)
        else:
            game = Airport(amounts, counts=counts)
        game._notes = notes if counts is None else (*notes, _PER_USER)
        return game
