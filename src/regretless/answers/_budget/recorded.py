"""Read recorded samples: a line per problem, or per model and problem."""

import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from regretless._core.errors import InputError
from regretless._io import records
from regretless._io.labels import listed, quoted
from regretless._io.options import flag
from regretless._io.source import name_of
from regretless.answers._voting.ballots import Normalizer, Reader, answers_of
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
    for where, record in _records(source, most):
        try:
            name = records.field(record, "problem", "id", "task_id", "question")
            for model, samples in _by_model(record, read):
                unnamed[model] += name is None
                problem = f"number {unnamed[model]}" if name is None else str(name)
                own = found.setdefault(model, {})
                held = own.setdefault((problem, samples.gold), Samples(samples.gold))
                held.ballots += samples.ballots
                held.tokens += samples.tokens
                held.scores += samples.scores
        except InputError as error:
            raise InputError(f"{where}: {error}") from None
    if unknown := [model for model in models or () if model not in found]:
        raise InputError(f"There is no model {listed(unknown)}. There are: {listed(found, 30)}.")
    return _aligned({model: found[model] for model in models or found})


def _records(source: Any, most: int) -> Iterator[tuple[str, Mapping[str, Any]]]:
    if isinstance(source, str | os.PathLike):
        name = name_of(source)
        for line, value in records.read_records(source, most):
            if isinstance(value, InputError):
                raise InputError(f"{name}, line {line}: {value}")
            yield f"{name}, line {line}", value
        return
    for place, record in enumerate(source if isinstance(source, Iterable) else [source]):
        if not isinstance(record, Mapping):
            raise InputError(f'Record {place} must have "answers" and "gold": {record!r:.60}')
        yield f"Record {place}", record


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
