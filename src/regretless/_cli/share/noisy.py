"""The flags of `regretless share` for a file whose rows are noisy samples."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.errors import InputError, whole
from regretless._io import flags as options
from regretless.sharing import Split
from regretless.sharing._coalitions.rows import MOST_PLAYERS, Rows
from regretless.sharing._coalitions.tables import read_rows


@Parameter(name="*", group=Group("Noisy samples", sort_key=1.5))
@dataclass(frozen=True, kw_only=True)
class Noisy:
    """How to treat repeated rows.

    Parameters
    ----------
    noisy
        The rows are samples, many per coalition. Find a split that is stable in expectation.
    reward_range
        LO HI: the least and the most that any sample could be. Needed with --noisy.
    total
        The exact value of everyone together. By default it comes from the file.
    """

    noisy: bool = False
    reward_range: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None
    total: float | None = None

    def read(
        self, path: str, max_players: int, reading: options.Reading
    ) -> tuple[Rows, dict[str, Any]] | None:
        """Return the samples, and these flags as keyword arguments; None if not noisy."""
        terms = options.given(self)
        terms.pop("noisy", None)
        if not self.noisy:
            if terms:
                stray = next(iter(terms)).replace("_", "-")
                raise InputError(f"--{stray} is for noisy samples. Add --noisy, or leave it out.")
            return None
        if self.reward_range is None:
            raise InputError(
                "--noisy needs --reward-range LO HI, the least and the most that any sample could "
                "be. A range taken from the file would miss rare values and void the guarantee."
            )
        most = whole("--max-players", max_players, 1, MOST_PLAYERS)
        return read_rows(path, max_players=most, **options.given(reading)), terms

    def notes(self, rows: Rows, split: Split) -> tuple[str, ...]:
        """Say how the file was read."""
        notes = (*rows.notes, f"Values are means of {split.n_samples:,} samples in all.")
        if self.total is not None and (rows.masks == (1 << len(rows.players)) - 1).any():
            return (*notes, "--total replaces the file's value for everyone.")
        return notes
