"""`plan_budget`: what each way of voting buys, and how to spend a budget."""

import math
from collections.abc import Callable, Iterable, Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.errors import number, whole
from regretless._core.question import Question
from regretless._core.result import Result, Status
from regretless._core.run import Progress, Run, Seed, seeded
from regretless._io.options import flag
from regretless._io.records import MAX_CHARACTERS
from regretless._numerics.arrays import Floats
from regretless.answers._budget.checker import judge_split
from regretless.answers._budget.methods import METHOD, Replays, folds, held_out, replay
from regretless.answers._budget.model import (
    BudgetPlan,
    BudgetSplit,
    DifficultyBin,
    Performance,
    VotingScheme,
    read_samples,
)
from regretless.answers._budget.proxy import proxy_curve
from regretless.answers._budget.view import view
from regretless.answers._voting import spelling
from regretless.answers._voting.methods import checked_terms
from regretless.answers._voting.model import Normalizer

if TYPE_CHECKING:
    from numpy.random import Generator

_TOLERANCE = 1e-9
_TOTAL_RUNS = 12_000
_FEWEST_RUNS, _MOST_RUNS = 2, 200
_HURRIED_PROBLEMS = 50


def plan_budget(
    samples: str | PathLike[str] | Iterable[Mapping[str, Any]],
    *,
    budget: float | None = None,
    models: Sequence[str] | None = None,
    max_samples: int = 40,
    pilot: int = 3,
    normalize: Normalizer | None = spelling.normalize,
    confidence: float = 0.95,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
    rng: Seed = 0,
    max_characters: int = MAX_CHARACTERS,
) -> Result[BudgetPlan]:
    """Measure accuracy against tokens for each way of voting, and find the best use of a budget.

    The certificate is about the split on the recorded problems. For new ones, expect
    `solution.split.held_out`. If no scheme is cheap enough, the status is "infeasible" and the
    split is the cheapest.

    Parameters
    ----------
    samples
        A JSON Lines file, its records or a DataFrame of them, with `answers` and `gold`, and
        perhaps `tokens`, `scores`, `model` and `problem`. Without `tokens`, a sample costs 1.
    budget
        Mean tokens a problem, the pilot included.
    models
        Use only these. Naming several, strongest first, also tries ModelSwitch over them.
    max_samples
        The largest vote to try, if that many samples are on record.
    pilot
        A problem's bin is how many of its first `pilot` samples agree. With 0 there are no bins.
    normalize
        As for `vote`. It also decides whether an answer equals `gold`.
    confidence
        The level of the intervals. The stopping rules are always replayed at 0.95.
    time_limit
        If it passes, the plan rests on a few replays of at most 50 problems, drawn at random.

    Examples
    --------
    >>> records = [{"answers": ["4", "4", "5"], "gold": 4}, {"answers": ["7"] * 3, "gold": 7}]
    >>> [(one.method, one.max_samples) for one in plan_budget(records).solution.schemes]
    [('majority', 1), ('majority', 3)]
    """
    run = Run("plan_budget", METHOD.name, time_limit=time_limit, progress=progress)
    generator = seeded(rng)
    budget = None if budget is None else number("The budget", budget, 0, above=True)
    most = whole(flag("max-samples"), max_samples, 1, 1000)
    pilot = whole("The pilot", pilot, 0, 100)
    confidence = number("confidence", confidence, 0.5, 1, above=True, below=True)
    models = [models] if isinstance(models, str) else models
    read = checked_terms(normalize=normalize).normalize
    recorded = read_samples(samples, models, read, whole("max_characters", max_characters, 1))
    problems = next(iter(recorded.values()))
    runs = min(max(_TOTAL_RUNS // len(problems), _FEWEST_RUNS), _MOST_RUNS)
    with run.spending():
        replays = replay(recorded, most, pilot, runs, bool(models), generator)
    if run.stopped_by:
        few = generator.permutation(len(problems))[:_HURRIED_PROBLEMS]
        recorded = {model: [own[place] for place in few] for model, own in recorded.items()}
        replays = replay(recorded, most, pilot, _FEWEST_RUNS, bool(models), generator)
    schemes = _schemes(replays, confidence)
    split, certificate = None, Certificate("accuracy on new problems", None, "none")
    status: Status = "solved"
    if budget is not None:
        split, certificate = _split(replays, schemes, budget, pilot, confidence, generator)
        gap = certificate.bound
        status = "infeasible" if gap is None else "solved" if gap <= _TOLERANCE else "limit"
    plan = BudgetPlan(
        len(replays.right),
        confidence,
        "tokens" if problems[0].tokens else "samples",
        tuple(sorted(schemes, key=lambda one: one.performance.tokens)),
        split,
        tuple(proxy_curve(model, own, most) for model, own in recorded.items() if own[0].scores),
    )
    return run.result(plan, certificate, "limit" if run.stopped_by else status)


def performance(accuracy: Floats, cost: Floats, confidence: float) -> Performance:
    """Summarise values by problem, since runs on one problem are no new evidence.

    Two right and two wrong problems are added (after Agresti and Coull 1998), so that the interval
    does not collapse where accuracy is near 0 or 1.
    """
    mean = float(accuracy.mean())
    low, high = _interval(np.append(accuracy, [0.0, 0.0, 1.0, 1.0]), confidence)
    least, most = _interval(cost, confidence)
    around = max(min(low, mean), 0.0), min(max(high, mean), 1.0)
    return Performance(mean, around, float(cost.mean()), (max(least, 0.0), most))


def _interval(values: Floats, confidence: float) -> tuple[float, float]:
    from scipy.special import stdtrit

    quantile = stdtrit(len(values) - 1, (1 + confidence) / 2)
    half = quantile * values.std(ddof=1) / math.sqrt(len(values))
    return float(values.mean() - half), float(values.mean() + half)


def _schemes(replays: Replays, confidence: float) -> list[VotingScheme]:
    by_option = zip(replays.right.mean(axis=1).T, replays.cost.mean(axis=1).T, strict=True)
    seen = [performance(accuracy, cost, confidence) for accuracy, cost in by_option]
    frontier, best = set(), -1.0
    for place in sorted(range(len(seen)), key=lambda i: (seen[i].tokens, -seen[i].accuracy)):
        if seen[place].accuracy > best + _TOLERANCE:
            frontier.add(place)
            best = seen[place].accuracy
    return [
        VotingScheme(*option, seen[i], i in frontier) for i, option in enumerate(replays.options)
    ]


def _split(
    replays: Replays,
    schemes: list[VotingScheme],
    budget: float,
    pilot: int,
    confidence: float,
    rng: "Generator",
) -> tuple[BudgetSplit, Certificate]:
    count = len(replays.right)
    found, groups = METHOD.run(replays, np.arange(count), budget, pilot), folds(count, rng)
    masses, split = found.masses.tolist(), found.split.tolist()
    certificate, upper_bound = judge_split(
        masses, found.accuracy.tolist(), found.cost.tolist(), budget, split, found.price
    )
    pilot_drawn = 0 if found.pilot_model is None else pilot
    bins = [
        DifficultyBin(
            place + 1 if pilot_drawn else 0,
            mass,
            tuple((schemes[i], share) for i, share in enumerate(shares) if share),
        )
        for place, (mass, shares) in enumerate(zip(masses, split, strict=True))
    ]
    votes = [i for i, option in enumerate(replays.options) if option.method == "majority"]
    options = [replays.options[i] for i in votes]
    only_votes = Replays(options, replays.right[..., votes], replays.cost[..., votes], {})
    return BudgetSplit(
        budget=budget,
        pilot_model=found.pilot_model or "",
        pilot=pilot_drawn,
        bins=tuple(reversed(bins)),
        accuracy=found.mean(found.accuracy),
        tokens=found.mean(found.cost),
        upper_bound=upper_bound,
        price=found.price,
        held_out=performance(*held_out(replays, groups, budget, pilot), confidence),
        even=performance(*held_out(replays, groups, budget, 0), confidence),
        plain_vote=performance(*held_out(only_votes, groups, budget, 0), confidence),
    ), certificate


QUESTION = Question(
    methods=(METHOD,),
    view=view,
    meaning="How much more accurate another split over these bins could be, on these problems.",
)
