"""`regretless analyze`, which with a target asks `evaluate_policy`."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from cyclopts import Group, Parameter

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.answers import audit
from regretless._io.flags import QUESTION, Amount, File, Job, Reading, given
from regretless._io.labels import quoted
from regretless._io.spelling import BadNumber, parse_number
from regretless.experiments._analysis import analyze
from regretless.experiments._offpolicy import evaluate_policy
from regretless.experiments._standings import checked_confidence

VERIFY = """Audit a claimed winner: how much can shipping it lose, going by this log?

The answer is the JSON or CSV that analyze writes, or a table with the winner under "arm". With
--target it is an estimate of that policy's value. --tol is the largest bound that passes.
"""

Repeated = Annotated[list[str] | None, Parameter(negative="")]
_Text = Annotated[str | None, Parameter(group=QUESTION)]


@Parameter(name="*", group=Group('Columns (found if left out; "" means none)', sort_key=0))
@dataclass(frozen=True, kw_only=True)
class Columns:
    """Which column holds what.

    Parameters
    ----------
    arm
        The arm that was shown; "" if each column of numbers is an arm.
    reward
        What it earned: 1 or 0, yes or no, or an amount. Repeat it for more metrics; the first
        decides. Also clicks/views, sum(C), any(C), mean(C), median(C) and p95(C).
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
    reward: Repeated = None
    period: str | None = None
    probability: str | None = None
    count: str | None = None
    squares: str | None = None
    unit: str | None = None
    cumulative: Annotated[bool | None, Parameter(negative="--no-cumulative")] = None


@Parameter(name="*", group=Group("The scorecard", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Wishes:
    """What else to measure.

    Parameters
    ----------
    per
        Divide the metrics by this column, as clicks by views. The unit's own gives its totals.
    covariate
        A column from before the experiment, to narrow the intervals (CUPED). Repeatable.
    guardrail
        A metric that must not get worse: C:min if lower is better, C:max if higher is. A margin may
        follow, as in errors:min:0.01 or revenue:max:2%. Repeatable.
    segment
        Show the deciding metric within each value of this column too.
    cap
        Cut each unit's total to this percentile, such as 99, of those that are not 0.
    """

    per: str | None = None
    covariate: Repeated = None
    guardrail: Repeated = None
    segment: str | None = None
    cap: float | None = None


@Parameter(name="*", group=Group("Looking more than once", sort_key=1))
@dataclass(frozen=True, kw_only=True)
class Looking:
    """Any of these gives approximate intervals that hold however often you look.

    Parameters
    ----------
    expected_size
        Look at any time, with the intervals narrowest near so many units.
    least_effect
        Likewise, narrowest where an effect of this size shows.
    planned_end
        Look at any time until there are so many units, and then once more. This is the cheapest.
    """

    expected_size: int | None = None
    least_effect: Amount = None
    planned_end: int | None = None


@Parameter(name="*", group=Group("What another policy would have earned", sort_key=2))
@dataclass(frozen=True, kw_only=True)
class Policy:
    """The policy to evaluate.

    Parameters
    ----------
    target
        uniform, an arm, shares such as A=0.8,B=0.2, a file of arm and probability, or a saved
        policy.json.
    context
        With a saved policy: a column for the reward model, repeatable. By default, all spare ones.
    target_column
        Instead: the column with the target's probability of each logged arm.
    method
        The estimate to report: snips, ips or doubly-robust; by default the first, or for a saved
        policy the last.
    prior_mean
        What the reward model expects of an arm with few rows; by default the log's mean.
    """

    target: str | None = None
    context: Annotated[list[str] | None, Parameter(negative="")] = None
    target_column: str | None = None
    method: str | None = None
    prior_mean: float | None = None


def command(
    log: File,
    /,
    *,
    columns: Columns = Columns(),
    wishes: Wishes = Wishes(),
    any_time: Annotated[bool, Parameter(group=QUESTION, negative="")] = False,
    looking: Looking = Looking(),
    minimize: Annotated[bool | None, Parameter(group=QUESTION, negative="--maximize")] = None,
    control: _Text = None,
    plan: _Text = None,
    reward_range: Annotated[
        tuple[float, float] | None, Parameter(group=QUESTION, allow_leading_hyphen=True)
    ] = None,
    tol: Amount = None,
    confidence: Amount = None,
    policy: Policy = Policy(),
    reading: Reading = Reading(),
) -> Job:
    """Compare the arms of a test run elsewhere, or try another policy on its log.

    Give a row per unit, or totals per arm and period:

        arm,reward,probability      day,arm,users,conversions
        A,0,0.5                     1,A,900,31
        B,1,0.5                     1,B,100,5

    Parameters
    ----------
    log
        A .csv, .tsv, .xlsx or .parquet file, or - for standard input.
    any_time
        Give approximate intervals that hold however often you look.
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
    terms: dict[str, Any] = given(columns) | given(reading) | {"reward_range": reward_range}
    more = given(wishes) | given(looking) | {"any_time": any_time or None}
    if confidence is not None:
        terms["confidence"] = checked_confidence(confidence, "--confidence")
    if policy.target is None and policy.target_column is None:
        method = None if policy.method == "auto" else policy.method
        _refuse(
            "needs --target", method=method, prior_mean=policy.prior_mean, context=policy.context
        )
        terms |= {"minimize": minimize, "plan": _shares("--plan", plan), "tol": tol}
        terms |= more | {"control": control}
        return Job(partial(analyze, log, **terms), partial(audit, "analyze", log, **terms))
    others = {"control": control, "plan": plan, "minimize": minimize, "period": columns.period}
    _refuse("does not go with --target", **others, **more)
    if len(rewards := terms.pop("reward", None) or [None]) > 1:
        raise InputError("--target takes one --reward.")
    terms["reward"] = rewards[0]
    terms |= given(policy) | {"target": _shares("--target", policy.target)}

    def evaluate(**limits: Any) -> Result[Any]:
        _refuse("does not go with --target", tol=tol)
        return evaluate_policy(log, **terms, **limits)

    return Job(evaluate, partial(audit, "evaluate_policy", log, tol=tol, **terms))


def _refuse(why: str, **flags: object) -> None:
    for name, value in flags.items():
        if value is not None:
            raise InputError(f"--{name.replace('_', '-')} {why}.")


def _shares(flag: str, text: str | None) -> str | dict[str, float] | None:
    if (
        text is None
        or "=" not in text
        or text.lower().endswith((".csv", ".xlsx", ".parquet", ".json"))
    ):
        return text
    pairs = [part.rpartition("=") for part in text.split(",")]
    try:
        shares = {name.strip(): parse_number(share).value for name, _, share in pairs}
    except BadNumber:
        shares = {}
    if len(shares) < len(pairs) or "" in shares:
        raise InputError(f"{flag} {quoted(text)}: name each arm once, as in A=0.8,B=0.2.")
    return shares
