"""`regretless experiment`: the commands that keep a store."""

import json as json_format
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from regretless._cli.experiment.inputs import (
    arm_names,
    read_rewards,
    read_units,
    window_seconds,
)
from regretless._cli.experiment.size import size
from regretless._cli.runner import deliver
from regretless._cli.terminal import say, show_table
from regretless._core.errors import InputError
from regretless._io.display import percent, visible
from regretless._io.flags import File, Output, Reading, complain, given
from regretless._io.labels import counted, listed
from regretless._io.writing import csv_text
from regretless.experiments import Experiment, Receipt, StoreError
from regretless.experiments._analysis.command import Looking, Repeated
from regretless.experiments._live.view import window_text

Store = Annotated[str, Parameter(help="A SQLite file, or postgresql://USER@HOST/DATABASE.")]
Name = Annotated[str | None, Parameter(help="The experiment, if the store holds several.")]
Json = Annotated[bool, Parameter(help="Print JSON.")]
Range = Annotated[
    tuple[float, float] | None,
    Parameter(
        allow_leading_hyphen=True,
        help="The least and the most that a unit can count for, as in 0 500. Rewards "
        "outside 0 to 1 need it.",
    ),
]
Confidence = Annotated[
    float, Parameter(help="The probability that no verdict is ever wrong; 0.95 by default.")
]


def new(
    store: Store,
    /,
    *,
    arms: Annotated[list[str], Parameter(consume_multiple=True)],
    goal: Literal["decide", "earn"] = "decide",
    control: str | None = None,
    reward_range: Range = None,
    window: str = "1d",
    default: float | None = None,
    metric: Repeated = None,
    per: str | None = None,
    guardrail: Repeated = None,
    covariate: Repeated = None,
    segment: str | None = None,
    cap: float | None = None,
    looking: Looking = Looking(),
    name: str = "default",
    tol: float = 0.0,
    confidence: Confidence = 0.95,
    seed: int | None = None,
    json: Json = False,
) -> None:
    """Start an experiment. An existing one is never replaced.

    Parameters
    ----------
    arms
        The variants' names, as in A,B,C.
    goal
        decide (the default) reaches a verdict soonest; earn collects the most reward meanwhile,
        and personalises if units come with contexts.
    control
        The arm that lift is shown against.
    window
        How long after its assignment a unit's rewards count, as in 30m or 7d; 1d by default.
    default
        What a unit without a reward counts for; 0 by default.
    metric
        A further outcome to record and compare: a name, clicks/views, any(C), mean(C) or p95(C).
        Repeatable.
    per
        Something to record, by which the reward is divided.
    guardrail
        A metric that must not get worse: C:min if lower is better, C:max if higher is. A margin may
        follow, as in errors:min:2%. Repeatable.
    covariate
        A feature of the contexts, to narrow the intervals (CUPED). Repeatable.
    segment
        A feature of the contexts, within whose values to show the reward too.
    cap
        Cut each unit's total to this percentile, such as 99, of those that are not 0.
    tol
        A loss, in units of reward, small enough to ship with. At 0, the default, a tie never ends.
    name
        Tells apart the experiments in one store.
    seed
        Makes the draws repeatable.
    """
    with (
        _store_errors(),
        Experiment.create(
            store,
            arm_names(arms),
            goal=goal,
            name=name,
            control=control,
            reward_range=reward_range,
            window=window_seconds(window),
            default=default,
            metrics=metric,
            per=per,
            guardrails=guardrail,
            covariates=covariate,
            segment=segment,
            cap=cap,
            **given(looking),
            tol=tol,
            confidence=confidence,
            rng=seed,
        ) as experiment,
    ):
        settings, names = experiment.settings, experiment.arms
    if json:
        _print_json([{"name": name, "arms": names, **settings.to_dict()}])
        return
    low, high = settings.reward_range
    say(f"Started an experiment to {goal}, with the arms {listed(names)}.")
    say(
        f"A unit counts for {low:g} to {high:g}, and for {settings.default:g} if it has no reward "
        f"within {window_text(settings.window)}."
    )
    if reward_range is None:
        say("Other rewards are refused. For amounts, such as revenue, give --reward-range.")
    if settings.measured:
        say(f"Within that time it also waits for its {listed(settings.measured)}.")


def assign(
    store: Store,
    /,
    *units: str,
    file: File | None = None,
    context: Repeated = None,
    available: str | None = None,
    name: Name = None,
    json: Json = False,
    reading: Reading = Reading(),
) -> None:
    """Print a unit's arm, or for several units a table as CSV.

    A unit keeps its arm for good.

    Parameters
    ----------
    units
        Ids of users, sessions or whatever is being split.
    file
        Take them from the column "unit" of this table; - is standard input.
    context
        What is known of the units beforehand, as in device=phone, or a column of the file.
        Repeatable.
    available
        The only arms that these units can be given, as in A,C.
    """
    if bool(units) == (file is not None):
        raise InputError("Name the units, or else give --file.")
    with _opened(store, name) as experiment:
        wanted, contexts = read_units(units, file, context or (), reading, experiment.features)
        found = experiment.assign_many(
            wanted,
            contexts=contexts,
            available=None if available is None else arm_names([available]),
        )
    if json:
        _print_json(one.to_dict() for one in found)
    elif len(units) == 1:
        sys.stdout.write(visible(found[0].arm) + "\n")
    else:
        shown = visible if sys.stdout.isatty() else str
        rows = [(shown(one.unit), shown(one.arm), one.probability) for one in found]
        sys.stdout.write(csv_text([("unit", "arm", "probability"), *rows]))


def record(
    store: Store,
    unit: str | None = None,
    /,
    reward: float | None = None,
    *,
    reward_id: str | None = None,
    metric: str | None = None,
    file: File | None = None,
    column: str | None = None,
    name: Name = None,
    json: Json = False,
    reading: Reading = Reading(),
) -> None:
    """Record a reward. An exact repeat changes nothing, so it is safe to send one again.

    Parameters
    ----------
    unit
        A unit that was assigned.
    reward
        Its reward; 1 by default.
    reward_id
        Such as an order number. Rewards with ids add up; one without is the whole outcome.
    metric
        The declared metric of which this is a value, if it is not the reward.
    file
        Record all of a table, or none of it: columns unit, reward, perhaps reward_id and metric.
    column
        The file's column of rewards, if it has another name or several would do.
    """
    alone = file is None and column is None and unit is not None
    if not alone and (file is None or (unit, reward, reward_id) != (None, None, None)):
        raise InputError("Name a unit and its reward, or else give --file.")
    with _opened(store, name) as experiment:
        units, rewards = [unit or ""], [1.0 if reward is None else reward]
        ids, metrics = [reward_id], [experiment.settings.checked_metric(metric)]
        if file is not None:
            declared = experiment.settings.measured
            units, rewards, ids, metrics = read_rewards(file, column, metric, declared, reading)
        receipts = experiment.record_many(units, rewards, reward_ids=ids, metric=metrics)
    if json:
        _print_json(one.to_dict() for one in receipts)
    else:
        say(_summary(receipts, "value" if any(metrics) else "reward"))


def status(store: Store, /, *, name: Name = None, output: Output = Output()) -> None:
    """Show each arm's effect and whether there is a verdict. Look as often as you like."""
    output.prepare(store)
    with _opened(store, name) as experiment:
        result = experiment.status()
    deliver(result, result.to_dict, "", output)


def arms(
    store: Store,
    /,
    *,
    add: str | None = None,
    pause: str | None = None,
    resume: str | None = None,
    name: Name = None,
    json: Json = False,
) -> None:
    """List the arms with their units and shares, after one change if you ask for it.

    Parameters
    ----------
    add
        A new arm. It is compared with the others from the next unit on.
    pause
        An arm to give no new units. Its units keep it.
    resume
        A paused arm to run again.
    """
    changes = {Experiment.add_arm: add, Experiment.pause_arm: pause, Experiment.resume_arm: resume}
    asked = [(change, arm) for change, arm in changes.items() if arm is not None]
    if len(asked) > 1:
        raise InputError("Give only one of --add, --pause and --resume.")
    with _opened(store, name) as experiment:
        for change, arm in asked:
            change(experiment, arm)
        totals = experiment.totals()
    if json:
        _print_json([totals.to_dict()])
        return
    rows = [
        (arm, "paused" if arm in totals.paused else "", f"{totals.assigned[arm]:,}", percent(share))
        for arm, share in totals.probabilities.items()
    ]
    show_table(("Arm", "", "Units", "Share now"), rows, labels=2)


def export(
    store: Store,
    /,
    output: Path | None = None,
    *,
    final: bool = False,
    rewards: bool = False,
    name: Name = None,
) -> None:
    """Write a row per unit: its arm, its reward and every arm's probability.

    Parameters
    ----------
    output
        A .csv or .jsonl file. Without one, CSV goes to standard output.
    final
        Only the units that status counts. Use this for analysis.
    rewards
        Write a row per reward instead, late ones too.
    """
    with _opened(store, name) as experiment:
        pending = 0 if final or rewards else experiment.totals().n_pending
        experiment.export(output or sys.stdout, rewards=rewards, final=final)
    if pending:
        units = counted(pending, "unit")
        complain(f"The rewards of the last {units} are pending. --final leaves those out.", "note")


def policy(store: Store, output: Path, /, *, name: Name = None) -> None:
    """Save the best arm for each context, as learnt so far.

    Parameters
    ----------
    output
        A .json file, for Policy.load or analyze --target.
    """
    if output.suffix.lower() != ".json":
        raise InputError(f"{output}: the name must end in .json.")
    with _opened(store, name) as experiment:
        if experiment._ledger.database.is_in(output):
            raise InputError(f"{output} is the store itself. Choose another name.")
        learnt = experiment.policy()
    learnt.save(output)
    features, units = listed(learnt.features) or "none", counted(learnt.n_units, "unit")
    say(f"Saved the policy that was learnt from the first {units}. Its features: {features}.")


def rebuild(store: Store, /, *, name: Name = None) -> None:
    """Work out all totals again from the log, and replace any that differ. Writers wait."""
    with _opened(store, name) as experiment:
        agreed = experiment.rebuild()
    say("The totals match the log." if agreed else "The totals differed, and now match the log.")


COMMANDS = (size, new, assign, record, status, arms, export, policy, rebuild)


@contextmanager
def _store_errors() -> Iterator[None]:
    """Report a store that cannot be used in one line, as for any other file."""
    try:
        yield
    except StoreError as error:
        raise InputError(str(error)) from None


@contextmanager
def _opened(store: str, name: str | None) -> Iterator[Experiment]:
    with _store_errors(), Experiment.open(store, name=name) as experiment:
        yield experiment


def _summary(receipts: list[Receipt], noun: str) -> str:
    new = [one for one in receipts if one.new]
    remarks = {
        "Already recorded": len(receipts) - len(new),
        "Too late to count": sum(one.late for one in new),
        "Capped at the declared range": len({one.unit for one in new if one.capped}),
    }
    rest = "".join(f" {words}: {count:,}." for words, count in remarks.items() if count)
    return f"Recorded {counted(len(new), noun)}.{rest}"


def _print_json(objects: Iterable[dict[str, Any]]) -> None:
    sys.stdout.writelines(json_format.dumps(one, allow_nan=False) + "\n" for one in objects)
