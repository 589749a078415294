"""`regretless plan`."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError
from regretless._io.answers import Answer, audit
from regretless._io.flags import QUESTION, SEARCH, File, Job, MethodName, Reading, given
from regretless._io.reading import table_of
from regretless.planning._model.mdp import MDP
from regretless.planning._model.reading import read
from regretless.planning._optimal.solving import MAX_DECISIONS, optimal_policy

VERIFY = """Audit a policy from anywhere: how much does it lose, and in which states?

The answer is the JSON or CSV that plan writes, or a table of state and action, with a column step
or probability if needed. The numbers in a column named value must be right too.
"""


@Parameter(name="*", group=QUESTION)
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

    def model(self, table: Any, decimal: str | None) -> MDP:
        """Read the table of transitions as a model with this goal."""
        if self.total and (self.average or self.horizon is not None or self.discount is not None):
            raise InputError("--total takes no --discount, --horizon or --average. Choose one.")
        names = "discount", "horizon", "average", "cost", "terminal"
        return read(table, decimal=decimal, **{name: getattr(self, name) for name in names})

    def for_answer(self, answer: Answer) -> "Goal":
        """With no flag for the criterion, take the one that our own JSON records."""
        if self.total or self.average or self.discount is not None or self.horizon is not None:
            return self
        saved = answer.stated("solution")
        if not isinstance(saved, dict) or "criterion" not in saved:
            raise InputError(
                "Say what the policy is for: --discount, --horizon, --average or --total."
            )
        average = saved["criterion"] == "average"
        return replace(
            self,
            discount=None if average else saved.get("discount"),
            horizon=saved.get("horizon"),
            average=average,
            cost=self.cost or saved.get("cost") is True,
        )


def command(
    file: File,
    /,
    *,
    goal: Goal = Goal(),
    method: MethodName = "auto",
    tol: Annotated[float | None, Parameter(group=SEARCH)] = None,
    reading: Reading = Reading(),
) -> Job:
    """Find the best action in each state of a process, and bound what it can lose.

    Parameters
    ----------
    file
        A table of state, action, next_state, probability and reward (or cost). "-" is
        standard input.
    tol
        The largest acceptable loss, in units of reward. By default 1e-6; less for tiny rewards.
    """
    table = table_of(file, **given(replace(reading, decimal=None)))
    mdp = goal.model(table, reading.decimal)
    terms: dict[str, Any] = {"tol": tol, "max_decisions": goal.max_decisions}
    notes = list(mdp.notes)

    def check(answer: Answer, time_limit: float | None) -> Audit:
        meant = goal.for_answer(answer)
        model = mdp if meant is goal else meant.model(table, reading.decimal)
        notes.insert(0, model._about())  # The goal may have come from the answer, so say it.
        return audit(
            "optimal_policy", model, answer, time_limit=time_limit, decimal=reading.decimal, **terms
        )

    return Job(partial(optimal_policy, mdp, method=method, **terms), check, notes)
