"""The flags of `regretless share` for a file whose rows are noisy samples."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated

from cyclopts import Group, Parameter

from regretless._cli import options
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, whole
from regretless._core.result import Result

if TYPE_CHECKING:
    from regretless.sharing._coalitions.rows import Rows
    from regretless.sharing._split import Split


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

    def solve(
        self,
        path: str,
        *,
        cost: bool,
        method: str,
        tol: float | None,
        time_limit: float | None,
        max_players: int | None,
        reading: options.Reading,
    ) -> "tuple[Result[Split], tuple[str, ...], str] | None":
        """Return the result, how the file was read and what is guaranteed; None if not noisy."""
        if not self.noisy:
            if stray := [name for name in options.given(self) if name != "noisy"]:
                raise InputError(
                    f"--{stray[0]} is for noisy samples. Add --noisy, or leave it out."
                )
            return None
        if self.range is None:
            raise InputError(
                "--noisy needs --range LO HI, the least and the most that any sample could be. "
                "A range taken from the file would miss rare values and void the guarantee."
            )
        from regretless.sharing._coalitions.rows import MAX_PLAYERS, MOST_PLAYERS
        from regretless.sharing._coalitions.tables import read_rows
        from regretless.sharing._expected import expected_core

        limit = MAX_PLAYERS if max_players is None else max_players
        most = whole("--max-players", limit, 1, MOST_PLAYERS)
        rows = read_rows(path, max_players=most, **options.given(reading))
        result = expected_core(
            rows,
            reward_range=self.range,
            total=self.total,
            cost=cost,
            confidence=0.95 if self.confidence is None else self.confidence,
            method=method,
            tol=tol,
            time_limit=time_limit,
            max_players=most,
        )
        return result, (*rows.notes, *self._notes(rows, result.solution)), _guarantee(result)

    def _notes(self, rows: "Rows", split: "Split") -> tuple[str, ...]:
        used = f"Values are means of {split.samples:,} samples in all."
        count = int((rows.masks == (1 << len(rows.players)) - 1).sum())
        if self.total is not None and count:
            return used, "--total replaces the file's value for everyone."
        return (used,)


def _guarantee(result: "Result[Split]") -> str:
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
