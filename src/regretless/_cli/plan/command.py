"""The best policy for a table of transitions."""

from typing import Annotated, Any

from cyclopts import Parameter

from regretless import planning
from regretless._cli import stopwatch
from regretless._cli.exits import Exit
from regretless._cli.plan.flags import Goal
from regretless._cli.terminal import SEE_ALL, progress_bar, say, show_table
from regretless._core.result import Result
from regretless._core.run import Interrupted
from regretless._io import flags as options
from regretless._io.flags import File, Output, Reading, complain
from regretless._report.planning import words

_MOST_STATES = 40


def plan(
    file: File,
    /,
    *,
    goal: Goal = Goal(),
    method: Annotated[str, Parameter(group=options.SEARCH)] = "auto",
    tol: Annotated[float | None, Parameter(group=options.SEARCH)] = None,
    time_limit: Annotated[float | None, Parameter(group=options.SEARCH)] = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Find the best action in each state of a process, and bound what it can lose.

    Parameters
    ----------
    file
        A table of state, action, next_state, probability and reward (or cost). "-" is
        standard input.
    method
        value_iteration, policy_iteration, modified_policy_iteration or linear_program.
    tol
        The largest acceptable loss, in units of reward. By default 1e-6; less for tiny rewards.
    time_limit
        Stop after this many seconds with the best policy so far.
    """
    options.require_amounts(tol=tol, time_limit=time_limit)
    output.prepare(file)
    mdp = goal.read(file, reading)
    for note in mdp.notes:
        complain(note, "note")
    result: Result[Any]
    try:
        with progress_bar("loss", time_limit) as progress:
            result = planning.optimal_policy(
                mdp,
                method=method.replace("-", "_"),
                tol=tol,
                time_limit=stopwatch.remaining(time_limit),
                progress=progress,
                max_decisions=goal.max_decisions,
            )
    except Interrupted as stop:
        result = stop.result

    def page() -> str:
        from regretless._report.planning.page import policy_page

        return policy_page(file, result)

    output.deliver(
        lambda: result.to_dict() | {"read_as": list(mdp.notes)},
        result.solution._rows,
        lambda: _show(result),
        page,
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _show(result: Result[planning.Policy]) -> None:
    policy = result.solution
    say(words.about(policy.mdp))
    say()
    if result.status != "unbounded":
        show_table(*words.table(policy, _MOST_STATES), labels=2)
        if policy.mdp.n_states > _MOST_STATES:
            say(f"... and {policy.mdp.n_states - _MOST_STATES:,} more. {SEE_ALL}")
        say()
    for line in (*words.gain(policy), words.promise(result)):
        say(line)
