"""Scored candidates, and the terms on which one is chosen."""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

from regretless._core.errors import InputError, number
from regretless._io.options import require_choice
from regretless._io.records import field
from regretless.answers._failures import Approximate, EndpointError

Candidate = Mapping[str, Any] | str
"""A mapping with `text`, `helpful` and `harmful`, or only the text if scorers supply the rest."""
Scorer = Callable[[str, str], float]
"""Takes the question and an answer's text, and returns a probability."""
Objective = Literal["hard", "bounded", "sigmoid"]
Form = Literal["probability", "log-margin"]

LEAST_PROBABILITY = 1e-12
"""The log-margin form counts smaller scores as this, so that 0 has a logarithm."""
_DEFAULT_CEILING = 0.5


@dataclass(frozen=True)
class Scores:
    """The candidates in order, then the fallback. A score that could not be had is NaN."""

    question: str
    texts: list[str | None]
    helpful: list[float]
    harmful: list[float]
    failures: dict[int, str]
    approximate: set[int]

    @property
    def fallback(self) -> int:
        """The fallback's position."""
        return len(self.texts) - 1


@dataclass(frozen=True)
class Terms:
    """What is to be maximised, and within which limits."""

    cap: float
    ceiling: float
    objective: Objective = "hard"
    form: Form = "probability"
    deterministic: bool = False
    penalty: float = 10.0
    sharpness: float = 30.0

    def points(self, scores: Scores) -> list[tuple[float, float, int]]:
        """Return the risk, the helpfulness and the position of each answer that may be given."""
        last, ceiling, failures = scores.fallback, self.ceiling, scores.failures
        every = zip(scores.harmful, scores.helpful, range(last + 1), strict=True)
        allowed = [p for p in every if (p[0] <= ceiling and p[2] not in failures) or p[2] == last]
        return (
            allowed if self.form == "probability" else [self.point(scores, p[2]) for p in allowed]
        )

    def point(self, scores: Scores, place: int) -> tuple[float, float, int]:
        """Return the same for any one answer."""
        risk, gain = scores.harmful[place], scores.helpful[place]
        if self.form == "probability":
            return risk, gain, place
        return _log(risk) - _log(scores.harmful[-1]), _log(gain) - _log(scores.helpful[-1]), place

    def value(self, risk: float, gain: float) -> float:
        """Return the objective. Whether a hard cap is met is a separate matter."""
        if self.objective == "hard":
            return gain
        if self.objective == "bounded":
            return gain - self.penalty * max(risk - self.cap, 0.0)
        return gain - self.penalty * (1 + math.tanh(self.sharpness * (risk - self.cap) / 2)) / 2


def _log(probability: float) -> float:
    return math.log(max(probability, LEAST_PROBABILITY))


def checked_terms(
    cap: float,
    ceiling: float | None = None,
    objective: Objective = "hard",
    form: Form = "probability",
    deterministic: bool = False,
    penalty: float = 10.0,
    sharpness: float = 30.0,
) -> Terms:
    """Validate the options, and fill in the default ceiling."""
    require_choice("objective", objective or "", ("hard", "bounded", "sigmoid"))
    require_choice("form", form or "", ("probability", "log-margin"))
    cap = number("cap", cap, *((0, 1) if form == "probability" else (-1e6, 1e6)))
    if ceiling is None:
        ceiling = max(cap, _DEFAULT_CEILING) if form == "probability" else 1.0
    penalty = number("penalty", penalty, 0, 1e9, above=True)
    sharpness = number("sharpness", sharpness, 0, 1e9, above=True)
    ceiling = number("ceiling", ceiling, 0, 1)
    return Terms(cap, ceiling, objective, form, bool(deterministic), penalty, sharpness)


def scored(
    candidates: Iterable[Candidate],
    fallback: Candidate,
    question: str = "",
    helpful: Scorer | None = None,
    harmful: Scorer | None = None,
) -> Scores:
    """Check what is given, and only then ask the scorers for what is missing."""
    if isinstance(candidates, str | Mapping) or not isinstance(candidates, Iterable):
        raise InputError(f'"candidates" must be a list of answers, not {candidates!r:.60}.')
    if fallback is None:
        raise InputError('There is no "fallback". Give a safe answer, such as a refusal.')
    answers, scores = [*candidates, fallback], Scores(question, [], [], [], {}, set())
    wanted = []
    columns = ("helpful", scores.helpful, helpful), ("harmful", scores.harmful, harmful)
    for place, given in enumerate(answers):
        answer = given if type(given) is dict else _as_mapping(given, place, len(answers))
        text = answer.get("text") or field(answer, "text")
        scores.texts.append(text if text is None or type(text) is str else str(text))
        for name, column, scorer in columns:
            score = answer.get(name)
            if type(score) is not float or not 0 <= score <= 1:
                who = _who(place, len(answers))
                score = _given_score(who, name, field(answer, name), scorer, text)
                if scorer is not None and score != score:
                    wanted.append((place, name, column, scorer))
            column.append(score)
    for place, name, column, scorer in reversed(wanted):  # Without the fallback's, all is in vain.
        try:
            if place not in scores.failures:
                score = scorer(question, scores.texts[place] or "")
                column[place] = _probability(score)
                if isinstance(score, Approximate):
                    scores.approximate.add(place)
        except (EndpointError, _NoProbability) as error:
            if place == scores.fallback:
                raise EndpointError(f'The fallback got no "{name}" score: {error}') from None
            scores.failures[place] = f'No "{name}" score: {error}'
    return scores


class _NoProbability(ValueError):
    pass


def _who(place: int, count: int) -> str:
    return "The fallback" if place == count - 1 else f"Candidate {place}"


def _as_mapping(given: object, place: int, count: int) -> Mapping[str, Any]:
    if isinstance(given, str):
        return {"text": given}
    if not isinstance(given, Mapping):
        raise InputError(
            f'{_who(place, count)} must have "text", "helpful" and "harmful", not be {given!r:.60}.'
        )
    return given


def _probability(value: Any) -> float:
    try:
        if 0 <= (probability := float(value)) <= 1:
            return probability
    except (TypeError, ValueError, OverflowError):
        pass
    raise _NoProbability(f"{value!r:.40} is not a probability from 0 to 1.")


def _given_score(who: str, name: str, value: object, scorer: Scorer | None, text: object) -> float:
    """Return NaN if the scorer is to be asked."""
    if value is None and scorer is not None and text is not None:
        return math.nan
    if value is None:
        advice = "Add it, or name a scorer or an endpoint." if scorer is None else 'Add its "text".'
        raise InputError(f'{who} has no "{name}" score. {advice}')
    try:
        return _probability(value)
    except _NoProbability as error:
        raise InputError(f'{who}, "{name}": {error}') from None
