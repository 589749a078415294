"""`regretless pick route`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from regretless._io.flags import (
    QUESTION,
    READING,
    Amount,
    File,
    Flag,
    Job,
    MethodName,
    Reading,
    Seed,
    budgeted,
    given,
)
from regretless.answers._routing import route
from regretless.answers._routing.reading import read_outcomes

VERIFY = """Audit a routing: does it keep to the budget, and does it score what it could?

The answer is the JSON that pick route writes, whose rule is then tried on this table; or a table
with the columns request (or group), option and perhaps probability. Give requests that the rule did
not learn from. With no --budget, it is the one that the JSON records.
"""


def command(
    table: File,
    /,
    *,
    budget: Amount = None,
    embed: Flag = False,
    embedder: Annotated[str | None, Parameter(group=QUESTION)] = None,
    confidence: Annotated[float, Parameter(group=QUESTION)] = 0.95,
    method: MethodName = "auto",
    seed: Seed = 0,
    features: Annotated[str | None, Parameter(group=READING)] = None,
    option: Annotated[str | None, Parameter(group=READING)] = None,
    cost: Annotated[str | None, Parameter(group=READING)] = None,
    reading: Reading = Reading(),
) -> Job:
    """Learn which model or prompt each request should get, within a mean cost.

    Give a row for each request and option, with its group, its text or columns of numbers:

        request,group,option,score,cost
        17,billing,small,0,1.2
        17,billing,large,1,9.5

    For known means, give group,option,score,cost,share. `--output rule.json` saves the rule, and
    `regretless verify NEW.csv rule.json` tries it on other requests.

    Parameters
    ----------
    table
        A .csv, .tsv, .xlsx, .parquet or .jsonl file, or - for standard input.
    budget
        The most that a request may cost on average.
    embed
        Read text with a small sentence-embedding model, which is downloaded once.
    embedder
        Read text with this model instead: a name on Hugging Face, or a folder.
    confidence
        The level of the intervals.
    seed
        The seed of the split into folds.
    features
        The columns of numbers to go by, with commas between. By default, all that are the same for
        a request's options.
    option
        The columns that together name an option, with commas between.
    cost
        The column of costs.
    """
    data = read_outcomes(table, _names(features), _names(option), cost, **given(reading))
    ask = partial(route, embedder=embedder or embed, method=method, confidence=confidence, rng=seed)
    return budgeted("route", ask, data, {"budget": budget}, data.notes, reading.decimal)


def _names(text: str | None) -> list[str] | None:
    return None if text is None else [name for name in text.split(",") if name.strip()]
