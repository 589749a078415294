"""Recorded samples, with a line per problem or per model and problem, and the plan for them."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

from regretless._core.errors import InputError, naming
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io import records
from regretless._io.labels import listed, position_of, quoted
from regretless._io.options import flag
from regretless.answers._tasks import located
from regretless.answers._voting.model import Normalizer, Reader, answers_of
from regretless.answers._voting.spelling import figure

_LARGEST = 1e15


@dataclass
class Samples:
    """One model's samples for one problem. `tokens` and `scores` are empty if not recorded."""

    gold: Hashable
    ballots: list[Hashable | None] = field(default_factory=list)
    tokens: list[float] = field(default_factory=list)
    scores: list[float] = field(default_factory=list)


Recorded = dict[str, list[Samples]]
"""Each model's samples, with the problems in the same order for all."""


def read_samples(
    source: Any, models: Sequence[str] | None, read: Normalizer, most: int
) -> Recorded:
    """Lines with the same model, problem and right answer are joined, so none is in two folds."""
    found: dict[str, dict[tuple[str, Hashable], Samples]] = {}
    unnamed: Counter[str] = Counter()
    for where, record in located(source, "Record", most):
        if not isinstance(record, Mapping):
            raise InputError(f'{where} must have "answers" and "gold": {record!r:.60}')
        with naming(where):
            name = records.field(record, "problem", "id", "task_id", "question")
            for model, samples in _by_model(record, read):
                unnamed[model] += name is None
                problem = f"number {unnamed[model]}" if name is None else str(name)
                own = found.setdefault(model, {})
                held = own.setdefault((problem, samples.gold), Samples(samples.gold))
                held.ballots += samples.ballots
                held.tokens += samples.tokens
                held.scores += samples.scores
    if unknown := [model for model in models or () if model not in found]:
        raise InputError(f"There is no model {listed(unknown)}. There are: {listed(found, 30)}.")
    return _aligned({model: found[model] for model in models or found})


def _by_model(record: Mapping[str, Any], own_rule: Normalizer) -> Iterator[tuple[str, Samples]]:
    read = Reader(own_rule)
    gold = read(records.field(record, "gold"))
    if gold is None:
        raise InputError('There is no "gold". Add the right answer.')
    columns = [answers_of(record), *(records.field(record, name) for name in ("tokens", "scores"))]
    if not isinstance(columns[0], Mapping):
        model = records.field(record, "model")
        yield "" if model is None else str(model), _samples(gold, read, *columns)
        return
    for model in columns[0]:
        own = [each.get(model) if isinstance(each, Mapping) else each for each in columns]
        yield str(model), _samples(gold, read, own[0] if _is_list(own[0]) else [own[0]], *own[1:])


def _is_list(value: object) -> bool:
    return isinstance(value, Iterable) and not isinstance(value, str | Mapping)


def _samples(gold: Hashable, read: Reader, answers: Any, tokens: Any, scores: Any) -> Samples:
    drawn = list(answers) if _is_list(answers) else []
    read.survey(drawn)
    ballots = list(map(read, drawn))
    if not ballots:
        raise InputError(f'"answers" must list at least one sample, not be {answers!r:.60}.')
    costs = [
        figure("A count of tokens", x, 0, _LARGEST) for x in _column("tokens", tokens, ballots)
    ]
    marks = [
        0.0 if ballot is None else figure("A score", score, -_LARGEST, _LARGEST)
        for score, ballot in zip(_column("scores", scores, ballots), ballots, strict=False)
    ]
    return Samples(gold, ballots, costs, marks)


def _column(name: str, values: Any, ballots: Sequence[object]) -> list[Any]:
    if values is None:
        return []
    column = list(values) if _is_list(values) else [values]
    if len(column) != len(ballots):
        raise InputError(f'"{name}" has {len(column):,} entries for {len(ballots):,} answers.')
    return column


def _aligned(found: dict[str, dict[tuple[str, Hashable], Samples]]) -> Recorded:
    problems = list(dict.fromkeys(problem for own in found.values() for problem in own))
    if len(problems) < 2:
        raise InputError("Planning needs the samples of at least 2 problems.")
    costed = any(samples.tokens for own in found.values() for samples in own.values())
    for model, own in found.items():
        scored = any(samples.scores for samples in own.values())
        for problem in problems:
            where = f"Problem {quoted(problem[0])}" + f" of model {quoted(model)}" * bool(model)
            if problem not in own:
                raise InputError(
                    f"{where}, with the right answer {quoted(str(problem[1]))}, has no samples. "
                    f"Add them, or choose models that share their problems with {flag('models')}."
                )
            one = own[problem]
            for name, wanted in ("tokens", costed), ("scores", scored):
                if wanted and len(getattr(one, name)) != len(one.ballots):
                    raise InputError(f'{where} lacks "{name}". Give them everywhere or nowhere.')
    return {model: [own[problem] for problem in problems] for model, own in found.items()}


@dataclass(frozen=True)
class Performance:
    """Accuracy and mean tokens a problem, each with an approximate interval over problems."""

    accuracy: float
    accuracy_interval: tuple[float, float]
    tokens: float
    tokens_interval: tuple[float, float]


@dataclass(frozen=True)
class VotingScheme:
    """A method of `vote` on a model's samples. None beats one on the frontier for its cost."""

    model: str
    method: str
    max_samples: int
    performance: Performance
    on_frontier: bool


@dataclass(frozen=True)
class DifficultyBin:
    """Problems on which `n_agreeing` pilot samples agree, and the share of them for each scheme."""

    n_agreeing: int
    mass: float
    schemes: tuple[tuple[VotingScheme, float], ...]


@dataclass(frozen=True)
class BudgetSplit:
    """How to spend a budget.

    Attributes
    ----------
    pilot_model, pilot
        Draw this many samples first, to find a problem's bin. With 0 there is a single bin.
    accuracy, tokens
        Of the split on the problems that it was fitted to, so the accuracy is optimistic.
    upper_bound, price
        The dual bound on that accuracy, and its witness: the accuracy that one more token buys.
    held_out
        The whole procedure, scored on problems that it was not fitted to.
    even, plain_vote
        Baselines scored in the same way, with no pilot and no bins: the best mixture of all
        schemes, and of majority votes alone.
    """

    budget: float
    pilot_model: str
    pilot: int
    bins: tuple[DifficultyBin, ...]
    accuracy: float
    tokens: float
    upper_bound: float
    price: float
    held_out: Performance
    even: Performance
    plain_vote: Performance


@dataclass(frozen=True)
class ProxyCurve:
    """Best-of-n by a model's recorded scores, exactly, for each n from 1.

    Attributes
    ----------
    peak
        The n with the best accuracy, after which the scores hurt. None if the last n is as good.
    alpha, beta
        A fit of the accuracy gained to d (alpha - beta d), with d the square root of the KL
        divergence (after Gao et al. 2022). It does not carry over to other data.
    fitted_peak
        The n at which that fit peaks, even beyond the recorded samples. None if it never does.
    """

    model: str
    accuracy: tuple[float, ...]
    win_rate: tuple[float, ...]
    kl: tuple[float, ...]
    peak: int | None
    alpha: float
    beta: float
    fitted_peak: int | None


@dataclass(frozen=True, repr=False)
class BudgetPlan(ByLabel):
    """What each scheme buys, and how to spend a budget.

    Attributes
    ----------
    confidence
        The level of each interval on its own.
    unit
        "tokens", or "samples" if no tokens were recorded.
    schemes
        From the cheapest to the dearest.
    split
        None if no budget was given.
    proxies
        One for each model that has scores.
    """

    n_problems: int
    confidence: float
    unit: str
    schemes: tuple[VotingScheme, ...]
    split: BudgetSplit | None
    proxies: tuple[ProxyCurve, ...]

    def __getitem__(self, model: str) -> tuple[VotingScheme, ...]:
        """Return a model's schemes."""
        models = list(dict.fromkeys(one.model for one in self.schemes))
        model = models[position_of(model, models, "model")]
        return tuple(one for one in self.schemes if one.model == model)

    def __repr__(self) -> str:
        held_out = f", held-out accuracy {self.split.held_out.accuracy:.4f}" if self.split else ""
        return f"BudgetPlan({len(self.schemes)} schemes, {self.n_problems} problems{held_out})"

    def to_dict(self) -> dict[str, Any]:
        """Return the plan as JSON-ready data."""
        data: dict[str, Any] = _listed(asdict(self))
        return data

    def _rows(self) -> Iterator[Row]:
        figures = [name + end for name in ("accuracy", self.unit) for end in ("", "_low", "_high")]
        yield "model", "method", "max_samples", *figures, "on_frontier"
        for one in self.schemes:
            seen = one.performance
            values = seen.accuracy, *seen.accuracy_interval, seen.tokens, *seen.tokens_interval
            yield one.model, one.method, one.max_samples, *values, "yes" * one.on_frontier


def _listed(value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _listed(each) for name, each in value.items()}
    return list(map(_listed, value)) if isinstance(value, tuple) else value
