"""`regretless analyze`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._cli.exits import Exit
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.errors import InputError, number
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output, Reading
from regretless._io.labels import quoted
from regretless._io.spelling import BadNumber, parse_number
from regretless._report.experiments import analysis, words
from regretless.experiments import _analysis, _offpolicy

_Text = Annotated[str | None, Parameter(group=options.QUESTION)]
_MOST_ARMS = 40


@Parameter(name="*", group=Group('Columns (found if left out; "" means none)', sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column holds what.

    Parameters
    ----------
    arm
        The arm that was shown; "" if each column of numbers is an arm.
    reward
        What it earned: 1 or 0, yes or no, or an amount.
    period
        The day, week or phase. Arms are then compared within periods.
    probability
        The chosen arm's probability. Columns such as p_A and p_B give every arm's.
    count
        The number of units that a row totals.
    squares
        With --count and amounts: the sum of the squared rewards.
    unit
        The id of the user or other unit, if one can have several rows.
    cumulative
        Whether totals are running ones. By default the numbers decide.
    """

    arm: str | None = None
    reward: str | None = None
    period: str | None = None
    probability: str | None = None
    count: str | None = None
    squares: str | None = None
    unit: str | None = None
    cumulative: Annotated[bool | None, Parameter(negative="--no-cumulative")] = None


@Parameter(name="*", group=Group("What another policy would have earned", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Policy:
    """The policy to evaluate.

    Parameters
    ----------
    target
        uniform, an arm, shares such as A=0.8,B=0.2, or a file of arm and probability.
    target_column
        Instead: the column with the target's probability of each logged arm.
    method
        The estimate to report: snips (the default), ips or doubly_robust.
    prior_mean
        What the reward model expects of an arm with few rows; by default the log's mean.
    """

    target: str | None = None
    target_column: str | None = None
    method: str | None = None
    prior_mean: float | None = None


def analyze(
    log: File,
    /,
    *,
    columns: Columns = Columns(),
    minimize: Annotated[
        bool | None, Parameter(group=options.QUESTION, negative="--maximize")
    ] = None,
    control: _Text = None,
    plan: _Text = None,
    reward_range: Annotated[
        tuple[float, float] | None, Parameter(group=options.QUESTION, allow_leading_hyphen=True)
    ] = None,
    tol: Amount = None,
    confidence: Annotated[float, Parameter(group=options.QUESTION)] = 0.95,
    policy: Policy = Policy(),
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Compare the arms of a test run elsewhere, or try another policy on its log.

    Give a row per unit, or totals per arm and period:

        arm,reward,probability      day,arm,users,conversions
        A,0,0.5                     1,A,900,31
        B,1,0.5                     1,B,100,5

    Parameters
    ----------
    log
        A .csv, .tsv, .xlsx or .parquet file, or - for standard input.
    minimize
        Whether lower rewards are better. By default they are if named cost, loss, errors or so.
    control
        The arm to measure effects and lift against.
    plan
        The intended split, to test the actual one against: even, or shares such as A=90,B=10.
    reward_range
        The lowest and the highest possible reward. Others are capped, and counted.
    tol
        The loss that a verdict may leave, in units of reward; 0 by default.
    confidence
        The probability with which the intervals and the verdict hold; 0.95 by default.
    """
    options.require_amounts(tol=tol)
    number("--confidence", confidence, 0, 1, above=True, below=True)
    output.prepare(log, policy.target or log)
    shared = {**options.given(columns), **options.given(reading)}
    shared |= {"reward_range": reward_range, "confidence": confidence}
    if policy.target is None and policy.target_column is None:
        method = None if policy.method == "auto" else policy.method
        _refuse("needs --target", method=method, prior_mean=policy.prior_mean)
        split = _shares("--plan", plan)
        shared |= {"minimize": minimize, "control": control, "plan": split, "tol": tol}
        result = _analysis.analyze(log, **shared)
        page = partial(analysis.analysis_page, result, log)
        output.deliver(partial(_data, result), result.solution._rows, lambda: _show(result), page)
    else:
        others = {"control": control, "plan": plan, "tol": tol, "minimize": minimize}
        _refuse("does not go with --target", **others, period=columns.period)
        _evaluate(log, policy, shared, output)
    return Exit.ANSWERED


def _data(result: Result[Any]) -> dict[str, Any]:
    return result.to_dict() | {"read_as": list(result.solution.notes)}


def _refuse(why: str, **flags: object) -> None:
    for name, value in flags.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} {why}.")


def _shares(flag: str, text: str | None) -> str | dict[str, float] | None:
    if text is None or "=" not in text or text.lower().endswith((".csv", ".xlsx", ".parquet")):
        return text
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        shares = {name.strip(): parse_number(share).value for name, _, share in pairs}
    except BadNumber:
        shares = {}
    if len(shares) < len(pairs) or "" in shares:
        raise InputError(f"{flag} {quoted(text)}: name each arm once, as in A=0.8,B=0.2.")
    return shares


def _show(result: Result[_analysis.Analysis]) -> None:
    found = result.solution
    header, rows = words.table(found)
    show_table(header, rows[:_MOST_ARMS], words.LABEL_COLUMNS)
    if len(rows) > _MOST_ARMS:
        say(f"... and {len(rows) - _MOST_ARMS:,} more. {SEE_ALL}")
    say()
    explained = analysis.meaning(result), *analysis.assumptions(result)
    for line in (*found.notes, *explained, *map(str, found.alarms), found.sentence):
        say(line)


def _evaluate(log: str, policy: Policy, shared: dict[str, Any], output: Output) -> None:
    asked = options.given(policy)
    asked["target"] = _shares("--target", policy.target)
    result = _offpolicy.evaluate_policy(log, **asked, **shared)
    value = result.solution

    def show() -> None:
        header, *rows = analysis.estimates(value)
        show_table(header, rows, labels=1)
        say()
        facts = (f"{f.term}: {f.value}. {f.meaning}".strip() for f in analysis.weights(value))
        for line in (*value.notes, *facts, *analysis.assumptions(result), value.sentence):
            say(line)

    page = partial(analysis.value_page, result, log)
    output.deliver(partial(_data, result), value._rows, show, page)
