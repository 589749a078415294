"""The flags that `plan` and its `verify` share."""

from dataclasses import dataclass

from cyclopts import Parameter

from regretless import planning
from regretless._core.errors import InputError
from regretless._io import flags as options
from regretless.planning._optimal.question import MAX_DECISIONS


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Goal:
    """What to optimise.

    Parameters
    ----------
    discount
        What a unit is worth one step later, such as 0.95.
    horizon
        The number of steps to plan for.
    average
        Optimise the long-run reward per step.
    total
        Optimise the total over all time, with no discount. This is the default.
    cost
        The rewards are costs. A column named cost needs no flag.
    terminal
        A state in which the process ends. Repeat the flag for each.
    max_decisions
        Raise the limit on the horizon times the number of states.
    """

    discount: float | None = None
    horizon: int | None = None
    average: bool = False
    total: bool = False
    cost: bool = False
    terminal: tuple[str, ...] = ()
    max_decisions: int = MAX_DECISIONS

    def read(self, path: str, reading: options.Reading) -> planning.MDP:
        """Read the model."""
        if self.total and (self.average or self.horizon is not None or self.discount is not None):
            raise InputError("--total takes no --discount, --horizon or --average. Choose one.")
        return planning.read(
            path,
            discount=self.discount,
            horizon=self.horizon,
            average=self.average,
            cost=self.cost,
            terminal=self.terminal,
            **options.given(reading),
        )
