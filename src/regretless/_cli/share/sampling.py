"""The flags of `regretless share` for Shapley values from random orders."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, fields
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless._io.flags import Jobs, Scheduler

_Sampled = Parameter(group=Group("With --rule shapley --method sampling", sort_key=2.5))


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How to sample.

    Parameters
    ----------
    marginal_range
        LO HI: the least and the most that a player can add. Only a table of coalitions needs it.
    max_calls
        The most coalitions to evaluate. By default a million.
    seed
        Fixes the random orders.
    """

    marginal_range: Annotated[
        tuple[float, float] | None, _Sampled, Parameter(allow_leading_hyphen=True)
    ] = None
    max_calls: Annotated[int | None, _Sampled] = None
    seed: Annotated[int, _Sampled] = 0
    jobs: Annotated[Jobs, _Sampled] = 1
    scheduler: Annotated[Scheduler, _Sampled] = None

    def refuse(self) -> None:
        """Refuse these flags where nothing is sampled. A seed does no harm there."""
        for field in fields(self):
            if field.name != "seed" and getattr(self, field.name) != field.default:
                raise InputError(
                    f"--{field.name.replace('_', '-')} is for sampled Shapley values. "
                    "Add --rule shapley --method sampling, or leave it out."
                )

    @contextmanager
    def terms(self) -> Iterator[dict[str, Any]]:
        """Give the keyword arguments of `shapley`, while any workers run."""
        from regretless._io.workers import workers

        options.require_amounts(seed=self.seed)
        limits = {"marginal_range": self.marginal_range, "max_calls": self.max_calls}
        with workers(self.jobs, self.scheduler) as executor:
            yield limits | {"rng": self.seed, "executor": executor}
