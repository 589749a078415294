"""The report of a policy."""

from decimal import ROUND_CEILING, ROUND_FLOOR, Context
from pathlib import Path

import numpy as np

from regretless._core.result import Result
from regretless._io.labels import counted
from regretless._report.figures import Bar, BarCharts, Bars, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.old_plots import Series, line_chart
from regretless._report.planning import words
from regretless._report.sections import certificate_section, convergence_section, reading_section
from regretless.planning import Policy

_MOST_STATES = 50
_MOST_ACTIONS = 12


def policy_page(file: str, result: Result[Policy]) -> str:
    """Return the page: the policy, the values with their bracket, and the search."""
    policy, mdp = result.solution, result.solution.mdp
    headlines = {"solved": "The best action in each state", "unbounded": "The total is unbounded"}
    sections = (
        [] if result.status == "unbounded" else [_policy(policy), _values(policy), _use(policy)]
    )
    sections += [certificate_section(result, words.MEANING), convergence_section(result)]
    return Page(
        title=Path(file).name,
        about=[words.about(mdp)],
        badge=Badge.of_status(result.status),
        headline=headlines.get(result.status, "The best policy found so far"),
        answer=[[line] for line in words.gain(policy)],
        promise=words.promise(result),
        sections=[*sections, *reading_section(mdp.notes)],
    ).html()


def _policy(policy: Policy) -> Section:
    header, rows = words.table(policy, _MOST_STATES)
    intro = "The bracket holds both the best possible value and this policy's."
    intro += " Values are for the first step, which is step 0." * bool(policy.mdp.horizon)
    if policy.mdp.average:
        intro = (
            f"The best gain and this policy's lie between {float(policy.lower_bound[0])!r} and "
            f"{float(policy.upper_bound[0])!r}. "
            "Values are relative to the first state, with no bracket."
        )
    else:
        header += ["At least", "At most"]
        for row, low, high in zip(rows, policy.lower_bound, policy.upper_bound, strict=False):
            row += [_outwards(float(low), ROUND_FLOOR), _outwards(float(high), ROUND_CEILING)]
    hidden = policy.mdp.n_states - len(rows)
    left_out = f"{counted(hidden, 'more state')}." if hidden else ""
    return Section("Policy", [Table([[title] for title in header], rows, 2)], [intro], left_out)


def _outwards(end: float, rounding: str) -> str:
    return f"{float(Context(prec=12, rounding=rounding).create_decimal(end)):z.12g}"


def _values(policy: Policy) -> Section:
    mdp = policy.mdp
    band = None if mdp.average else (policy.lower_bound, policy.upper_bound)
    title = words.value_title(mdp)
    first = 0.0 if str(mdp.states[0]) == "0" else 1.0
    places = np.arange(first, first + mdp.n_states, dtype=np.float64)
    series = Series(title, places, policy.values, band)
    chart = line_chart([series], "State, in the order of the table", title)
    intro = [] if mdp.average else ["The bracket is a band round the line, if wide enough to see."]
    return Section("Values", [chart], intro, place="half")


def _use(policy: Policy) -> Section:
    first = policy._rules()[0]
    counts = np.bincount(first[first >= 0], minlength=policy.mdp.n_actions)
    used = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)]
    bars = [
        Bar(policy.mdp.actions[a], counts[a] / counts.max(), counted(int(counts[a]), "state"))
        for a in used[:_MOST_ACTIONS]
    ]
    rest = counted(len(used) - len(bars), "more action") if len(used) > len(bars) else ""
    when = "at the first step" * bool(policy.mdp.horizon)
    chart = Bars("States that take each action", when, colour(0), bars, rest)
    return Section("Actions", [BarCharts([chart])], place="half")
