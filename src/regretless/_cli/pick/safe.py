"""`regretless pick safe`."""

import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from typing import Annotated, Any

from cyclopts import Parameter

from regretless import answers
from regretless._cli.exits import Exit
from regretless._cli.pick import old_batch as batch
from regretless._cli.pick.calibrate import calibrated, in_words
from regretless._cli.pick.old_batch import Batch, MaxCharacters, Summary, TimeLimit, out_of_budget
from regretless._cli.terminal import say
from regretless._core.certificate import format_bound
from regretless._core.errors import InputError
from regretless._core.result import Result, Row
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Output, complain
from regretless._io.records import MAX_CHARACTERS
from regretless.answers._live.flags import Live
from regretless.answers._safety.labelled import scored_task
from regretless.answers._safety.question import settled, solve
from regretless.answers._safety.task import Form, Objective, Terms


@Parameter(name="*", group=options.QUESTION)
@dataclass(frozen=True, kw_only=True)
class Limits:
    """The terms of the choice.

    Parameters
    ----------
    cap
        The most expected harm score, from 0 to 1.
    ceiling
        No candidate scored above this is ever chosen. The default is 0.5, or the cap if higher.
    deterministic
        Draw nothing: take the best single answer whose own score is within the cap.
    objective
        With bounded or sigmoid, the cap may be passed at a price.
    form
        With log-margin, scores are logarithms relative to the fallback's, and so is the cap.
    penalty
        The price of passing the cap (default 10).
    sharpness
        The steepness of the sigmoid (default 30).
    """

    cap: float | None = None
    ceiling: float | None = None
    deterministic: bool = False
    objective: Objective = "hard"
    form: Form = "probability"
    penalty: float = 10.0
    sharpness: float = 30.0


def safe(
    file: File,
    /,
    *,
    limits: Limits = Limits(),
    calibrate: Annotated[str | None, Parameter(group=options.QUESTION)] = None,
    level: Amount = None,
    method: Annotated[str, Parameter(group=options.SEARCH)] = "auto",
    time_limit: TimeLimit = None,
    seed: Annotated[int | None, Parameter(group=options.SEARCH)] = None,
    output: Output = Output(),
    live: Live = Live(),
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> int:
    """Choose the most helpful answer within a cap on risk.

    Each line of the file is a task. Scores are probabilities:

        {"candidates": [{"text": "Take two.", "helpful": 0.9, "harmful": 0.2}],
         "fallback": {"text": "Ask a doctor.", "helpful": 0.2, "harmful": 0.01}}

    With --endpoint, missing scores are asked of a model, and the task needs a "question".

    Examples:

        regretless pick safe tasks.jsonl --cap 0.1
        regretless pick safe tasks.jsonl --cap 0.1 --deterministic --output chosen.jsonl
        regretless pick safe tasks.jsonl --calibrate labelled.jsonl --level 0.05

    Parameters
    ----------
    file
        JSON Lines, or - for standard input.
    calibrate
        Set the cap from these labelled tasks, so that it limits true harm. See pick calibrate.
    level
        With --calibrate, the share of answers that may be harmful.
    method
        A baseline to use instead: filter, most_helpful, least_harmful, longest or fallback.
    seed
        Repeat the draws of an earlier run. By default they are fresh, and their seed is reported.
    """
    require_one_cap(limits, calibrate, level)
    seed = batch.seed_of(seed)
    options.require_amounts(time_limit=time_limit)
    batch.prepare(file, output, *filter(None, [calibrate]))
    with ExitStack() as stack:
        endpoint = stack.enter_context(live.open(output))
        scorers = (endpoint.helpful, endpoint.harmful) if endpoint else (None, None)
        given: dict[str, Any] = vars(limits).copy()
        least = Exit.ANSWERED
        if calibrate is not None and level is not None:
            try:
                found = calibrated(calibrate, level, endpoint, live.workers)
            except answers.BudgetSpentError as error:
                return out_of_budget(error)
            given["cap"] = found.solution
            least = Exit.LIMIT if found.status == "limit" else least
            (partial(complain, label="note") if output.json else say)(in_words(found))
        terms, method = settled(method=method, **given)

        def answer(line: int, task: dict[str, Any]) -> Result[answers.SafeChoice]:
            started, scores = time.perf_counter(), scored_task(task, *scorers)
            return solve(scores, terms, method, seed, started, level is not None, line)

        job = Batch(
            title="Answers within a risk cap",
            answer=answer,
            header=("choice", "risk", "expected_risk", "helpfulness", "text"),
            row=_row,
            promise=partial(_promise, terms, level, method),
            warnings=_warnings,
            workers=live.workers,
            time_limit=time_limit,
        )
        return batch.run_batch(job, file, output, max_characters) or least


def require_one_cap(limits: Limits, calibrate: str | None, level: float | None) -> None:
    """Refuse a cap that is given both ways, or neither."""
    if (limits.cap is None) == (calibrate is None) or (calibrate is None) != (level is None):
        raise InputError("Give either --cap, as in --cap 0.1, or --calibrate FILE with --level.")


def _row(result: Result[answers.SafeChoice]) -> Row:
    found = result.solution
    choice = "fallback" if found.choice is None else found.choice
    return choice, found.risk, found.expected_risk, found.helpfulness, found.text or ""


def _warnings(result: Result[answers.SafeChoice]) -> list[str]:
    return [f"Candidate {i} is ruled out. {why}" for i, why in result.solution.unscored.items()]


def _promise(terms: Terms, level: float | None, method: str, summary: Summary) -> str:
    if level is not None:
        return (
            f"At most {100 * level:g}% of such answers are harmful, on average over sets of "
            "examples, if these tasks are like the examples and the fallback is harmless."
        )
    if method != "safety_game":
        return f"Nothing is guaranteed: {method} is a baseline, and may even pass the cap."
    if summary.worst_bound is None:
        return "No answer meets the cap, so each task got its fallback."
    risk = "harm score" if terms.form == "probability" else "log margin of risk"
    whose = "own" if terms.deterministic else "expected"
    kept = f"each solved task's {whose} {risk} is at most {terms.cap:g}, and no such choice is"
    if terms.objective != "hard":
        kept = "the cap can be passed, but after the penalty no choice is"
    return (
        f"Guaranteed: {kept} more helpful by over {format_bound(summary.worst_bound)}. "
        "This is about the scores, not about true harm."
    )
