"""The flags of `regretless share` for a file whose rows are noisy samples."""

from dataclasses import dataclass
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._cli import options
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless.sharing import Split, expected_core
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
    range
        LO HI: the least and the most that any sample could be. Needed with --noisy.
    confidence
        The probability with which the guarantee holds. By default 0.95.
    total
        The exact value of everyone together. By default it comes from the file.
    """

    noisy: bool = False
    range: Annotated[tuple[float, float] | None, Parameter(allow_leading_hyphen=True)] = None
    confidence: float | None = None
    total: float | None = None

    def read(
        self, path: str, max_players: int, reading: options.Reading
    ) -> tuple[Rows, dict[str, Any]] | None:
        """Return the samples, and these flags as keyword arguments; None if not noisy."""
        terms = options.given(self)
        terms.pop("noisy", None)
        if not self.noisy:
            if terms:
                stray = next(iter(terms))
                raise InputError(f"--{stray} is for noisy samples. Add --noisy, or leave it out.")
            return None
        if self.range is None:
            raise InputError(
                "--noisy needs --range LO HI, the least and the most that any sample could be. "
                "A range taken from the file would miss rare values and void the guarantee."
            )
        most = whole("--max-players", max_players, 1, MOST_PLAYERS)
        terms["reward_range"] = terms.pop("range")
        return read_rows(path, max_players=most, **options.given(reading)), terms

    def solve(
        self,
        path: str,
        *,
        cost: bool,
        method: str,
        tol: float | None,
        time_limit: float | None,
        max_players: int,
        reading: options.Reading,
    ) -> tuple[Result[Split], tuple[str, ...], str] | None:
        """Return the result, how the file was read and what is guaranteed; None if not noisy."""
        if (read := self.read(path, max_players, reading)) is None:
            return None
        rows, terms = read
        result = expected_core(
            rows,
            cost=cost,
            method=method,
            tol=tol,
            time_limit=time_limit,
            max_players=max_players,
            **terms,
        )
        return result, (*rows.notes, *self._notes(rows, result.solution)), _guarantee(result)

    def _notes(self, rows: Rows, split: Split) -> tuple[str, ...]:
        used = f"Values are means of {split.samples:,} samples in all."
        count = int((rows.masks == (1 << len(rows.players)) - 1).sum())
        if self.total is not None and count:
            return used, "--total replaces the file's value for everyone."
        return (used,)


def _guarantee(result: Result[Split]) -> str:
    found = result.certificate
    if found.bound is None or found.confidence is None:
        return (
            "This split is not certified: the samples show that the game is not convex, "
            "as this method needs. Use --method all_coalitions."
        )
    sure = f"{100 * found.confidence:.12g}% confidence"
    claim = f"no group expects to gain more than {format_bound(found.bound)} by leaving"
    if not found.bound:
        claim = "no group expects to gain by leaving"
    if result.solution.core_empty:
        claim = f"no stable split exists, and under this one {claim}"
    lead = "With"
    if result.status == "limit":
        lead = (
            "This split is not certified as stable: that takes more samples, if any split is. With"
        )
    return f"{lead} {sure}, {claim} (assuming {found.assumes})."
