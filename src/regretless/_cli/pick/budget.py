"""`regretless pick budget`."""

from typing import Annotated

from cyclopts import Parameter

from regretless import answers
from regretless._cli.exits import Exit
from regretless._cli.pick.old_batch import MaxCharacters
from regretless._cli.terminal import say, show_table
from regretless._core.result import Result
from regretless._io import flags as options
from regretless._io.flags import Amount, File, Flag, Output
from regretless._io.records import MAX_CHARACTERS
from regretless._report.answers import budget as words


def budget(
    file: File,
    /,
    *,
    budget: Amount = None,
    models: Annotated[tuple[str, ...], Parameter(group=options.QUESTION)] = (),
    max_samples: Annotated[int, Parameter(group=options.QUESTION)] = 40,
    pilot: Annotated[int, Parameter(group=options.QUESTION)] = 3,
    verbatim: Flag = False,
    confidence: Annotated[float, Parameter(group=options.QUESTION)] = 0.95,
    seed: Annotated[int, Parameter(group=options.SEARCH)] = 0,
    output: Output = Output(),
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> int:
    """Plan how to spend tokens, from recorded samples.

    Each line holds one problem's samples, perhaps with "model", "problem" and "scores":

        {"answers": ["12", "12", "15"], "gold": "12", "tokens": [310, 280, 655]}

    Example:

        regretless pick budget samples.jsonl --budget 2000 --report frontier.html

    Parameters
    ----------
    file
        JSON Lines, gzipped or not, or - for standard input.
    budget
        Mean tokens a problem, to be split over bins of difficulty.
    models
        Use only this model. Repeat it, strongest first, to try ModelSwitch too.
    max_samples
        The largest vote to try.
    pilot
        How many samples are drawn, and paid for, to judge difficulty. 0 means no bins.
    verbatim
        Compare answers exactly as they are written.
    confidence
        The level of the intervals.
    seed
        The seed of the resampling and of the folds.
    """
    output.prepare(file)
    result = answers.plan_budget(
        file,
        budget=budget,
        models=models,
        max_samples=max_samples,
        pilot=pilot,
        normalize=None if verbatim else answers.normalize,
        confidence=confidence,
        rng=seed,
        max_characters=max_characters,
    )
    output.deliver(
        result.to_dict, result.solution._rows, lambda: _show(result), lambda: words.page(result)
    )
    return Exit.LIMIT if result.status == "limit" else Exit.ANSWERED


def _show(result: Result[answers.BudgetPlan]) -> None:
    for table in words.tables(result.solution):
        say(table.intro)
        show_table(table.header, table.rows, table.labels)
        say()
    for sentence in [*words.advice(result), words.promise(result)]:
        say(sentence)
