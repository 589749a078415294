"""The flags that define a leader's problem."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from pathlib import Path
from typing import Any

from cyclopts import Parameter

from regretless import games
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.labels import Names, quoted
from regretless.games._flags import IF_TARGETS, GameReading


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Terms:
    """Who leads whom.

    Parameters
    ----------
    leader
        The player who commits: a name, or 1 or 2. By default the first.
    prior
        With a file for each type of follower, their probabilities, as in 0.7,0.3 or 2/3,1/3.
    margin
        Rely on no tie: the follower's reply must beat its other actions by this much.
    resources
        Read a table of targets, of which the defender can cover this many at once.
    """

    leader: str | None = None
    prior: str | None = None
    margin: float | None = None
    resources: int | None = None

    def read(
        self, files: Sequence[str], reading: GameReading
    ) -> tuple[Any, dict[str, Any], list[str]]:
        """Return the game, the other terms as keyword arguments, and how each file was read."""
        options.require_amounts(margin=self.margin, resources=self.resources)
        if not files:
            raise InputError("Name the game's file, or one for each type of follower.")
        if self.resources is not None and len(files) > 1:
            raise InputError("A security game has one table of targets. Name only that file.")
        found = [self._game(file, reading) for file in files]
        notes = [
            " ".join([f"{'Standard input' if file == '-' else file}:", *game._notes])
            for file, game in zip(files, found, strict=True)
        ]
        terms: dict[str, Any] = {"leader": self.leader, "margin": self.margin}
        players = getattr(found[0], "players", ())
        if self.leader in ("1", "2") and Names(players).find(self.leader) is None:
            terms["leader"] = int(self.leader) - 1
        if self.prior is not None:
            terms["prior"] = _chances(self.prior)
        terms = {name: value for name, value in terms.items() if value is not None}
        if len(found) == 1:
            return found[0], terms, notes
        types = {Path(file).stem: game for file, game in zip(files, found, strict=True)}
        return types if len(types) == len(found) else found, terms, notes

    def _game(self, file: str, reading: GameReading) -> Any:
        if self.resources is not None:
            flags = options.given(reading)
            if odd := sorted(set(flags) - {"decimal", "sheet", "max_cells"}):
                raise InputError(f"--{odd[0].replace('_', '-')} does not apply to targets.")
            return games.read_targets(file, resources=self.resources, **flags)
        try:
            return reading.game(file, as_table=True)
        except InputError as error:
            if IF_TARGETS in str(error):
                raise
            raise InputError(f"{error}\n{IF_TARGETS}") from None


def _chances(text: str) -> list[Fraction]:
    words = text.replace(",", ".").split(";") if ";" in text else text.replace(",", " ").split()
    try:
        return [Fraction(word.strip(" %")) / (100 if "%" in word else 1) for word in words]
    except (ValueError, ZeroDivisionError):
        raise InputError(f"--prior {quoted(text)}: write numbers, as in 0.7,0.3.") from None
