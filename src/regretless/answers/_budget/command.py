"""`regretless pick budget`."""

from functools import partial
from typing import Annotated

from cyclopts import Parameter

from regretless._io.flags import QUESTION, Amount, File, Flag, Job, MaxCharacters, Seed
from regretless._io.records import MAX_CHARACTERS
from regretless.answers import normalize, plan_budget


def command(
    file: File,
    /,
    *,
    budget: Amount = None,
    models: Annotated[tuple[str, ...], Parameter(group=QUESTION)] = (),
    max_samples: Annotated[int, Parameter(group=QUESTION)] = 40,
    pilot: Annotated[int, Parameter(group=QUESTION)] = 3,
    verbatim: Flag = False,
    confidence: Annotated[float, Parameter(group=QUESTION)] = 0.95,
    seed: Seed = 0,
    max_characters: MaxCharacters = MAX_CHARACTERS,
) -> Job:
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
    ask = partial(
        plan_budget,
        file,
        budget=budget,
        models=models,
        max_samples=max_samples,
        pilot=pilot,
        normalize=None if verbatim else normalize,
        confidence=confidence,
        rng=seed,
        max_characters=max_characters,
    )
    return Job(ask)
