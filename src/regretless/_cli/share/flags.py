"""The flags that say what a file of values means."""

from dataclasses import dataclass
from typing import Any, Literal

from cyclopts import Parameter

from regretless import sharing
from regretless._cli.share.structured import Structured
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.labels import counted
from regretless.sharing._coalitions.rows import MAX_PLAYERS


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Values:
    """What the values are.

    Parameters
    ----------
    cost
        The values are costs, and the shares payments.
    missing
        Count coalitions that are not listed as 0.
    max_players
        Raise the limit on the number of players, from 25 up to 30.
    """

    cost: bool = False
    missing: Literal["zero"] | None = None
    max_players: int = MAX_PLAYERS

    def game(self, path: str, structured: Structured, reading: options.Reading) -> Any:
        """Read the game, of whichever kind the flags say."""
        game = structured.game(path, reading)
        if game is None:
            return sharing.read(path, **vars(self), **options.given(reading))
        if self.missing or (self.cost and not game.cost):
            raise InputError("--cost and --missing apply only to a table of coalitions.")
        return game


def confidence_terms(confidence: float | None, sampled: bool) -> dict[str, Any]:
    """Return --confidence as a keyword argument, if it was given."""
    if confidence is not None and not sampled:
        raise InputError(
            "--confidence is for samples. Add --noisy, or --rule shapley --method sampling."
        )
    return {} if confidence is None else {"confidence": confidence}


def read_as(path: str, game: Any) -> list[str]:
    """Say how the file was read."""
    notes = list(game._notes)
    if isinstance(game, sharing.CoalitionGame):
        kind = "costs" if game.cost else "gains"
        notes.insert(0, f"Read the {kind} of the groups of {counted(len(game.players), 'player')}.")
    notes = notes or [f"Read {counted(len(game.players), 'player')}."]
    return [f"{'Standard input' if path == '-' else path}: {' '.join(notes)}"]
