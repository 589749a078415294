"""Draw samples, no more than the method needs, and turn them into ballots."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sized
from dataclasses import dataclass, field, replace
from itertools import islice
from typing import Any

from regretless._core.errors import InputError, number, whole
from regretless._io.labels import listed, quoted
from regretless._io.options import flag, require_choice
from regretless.answers._voting.ballots import Normalizer, Reader, from_frame, verbatim
from regretless.answers._voting.catalogue import RULES
from regretless.answers._voting.spelling import figure, normalize
from regretless.answers._voting.stopping import ADAPTIVE, is_convincing

DEFAULT_SAMPLES = 40
_LARGEST_SCORE = 1e150


@dataclass(frozen=True)
class Terms:
    """How a vote is held."""

    method: str
    max_samples: int | None
    confidence: float
    weights: Mapping[str, float] | None
    normalize: Normalizer

    def to_dict(self) -> dict[str, Any]:
        """Return what an audit needs in order to hold the vote again."""
        terms: dict[str, Any] = {"method": self.method, "max_samples": self.max_samples}
        if self.method in ("beta", "sequential"):
            terms["confidence"] = self.confidence
        if self.weights is not None:
            terms["weights"] = dict(self.weights)
        return terms | {"verbatim": True} if self.normalize is verbatim else terms


@dataclass(slots=True)
class Poll:
    """The samples drawn. `scores` is None where each counts once."""

    terms: Terms
    read: Reader
    answers: list[Any] = field(default_factory=list)
    ballots: list[Hashable | None] = field(default_factory=list)
    scores: list[float] | None = None
    undrawn: int = 0
    settled: bool = True
    cut_short: bool = False


def checked_terms(
    method: str = "auto",
    max_samples: int | None = None,
    confidence: float = 0.95,
    weights: Mapping[str, float] | None = None,
    normalize: Normalizer | None = normalize,
) -> Terms:
    """Validate the options of `vote`."""
    require_choice("method", method or "", ("auto", *RULES))
    if weights is not None:
        if not isinstance(weights, Mapping):
            raise InputError('"weights" has a number per model. For one per sample, use "scores".')
        if method not in ("auto", "weighted", "model_switch"):
            raise InputError(f"Weights apply to weighted and model_switch, not to {method}.")
        weights = {
            str(model): number(f"The weight of {quoted(str(model))}", weight, 0, _LARGEST_SCORE)
            for model, weight in weights.items()
        }
    if normalize is not None and not callable(normalize):
        raise InputError(f"normalize must be a function or None, not {normalize!r:.60}.")
    return Terms(
        method,
        None if max_samples is None else whole(flag("max-samples"), max_samples, 1, 10**9),
        number("The confidence", confidence, 0.5, 1, above=True, below=True),
        weights,
        normalize or verbatim,
    )


def take_poll(answers: Any, scores: Any, terms: Terms) -> Poll:
    """Draw from one model's answers, or from a mapping with each model's."""
    if hasattr(answers, "columns"):
        by_model = terms.method == "model_switch" or terms.weights is not None
        answers, scores = from_frame(answers, scores, by_model)
    read = Reader(terms.normalize)
    if terms.method == "auto":
        plain = scores is None and terms.weights is None
        terms = _resolved(terms, "majority" if plain else "weighted")
    if terms.method in ("weighted", "best_of_n") and scores is None and terms.weights is None:
        raise InputError(f'The method {terms.method} needs "scores", one for each answer.')
    if not isinstance(answers, list) and isinstance(answers, Mapping):
        return _poll_models(answers, scores, terms, read)
    if terms.method == "model_switch" or terms.weights is not None:
        raise InputError('This needs "answers" by model, as in {"small": [...], "large": [...]}.')
    if isinstance(answers, str | bytes) or not isinstance(answers, Iterable):
        raise InputError(f'"answers" must be a list, or one per model, not {answers!r:.60}.')
    if terms.method in ADAPTIVE:
        return _poll_until_settled(answers, terms, read)
    return _poll_all(answers, scores, terms, terms.max_samples, read)


def _resolved(terms: Terms, method: str) -> Terms:
    return Terms(method, terms.max_samples, terms.confidence, terms.weights, terms.normalize)


def _limit(answers: Iterable[Any], most: int | None) -> int:
    if isinstance(answers, Sized):
        return min(len(answers), most or len(answers))
    return most or DEFAULT_SAMPLES


def _at_hand(answers: Iterable[Any], most: int | None) -> Iterable[Any]:
    """The samples that can be looked at without being paid for."""
    return islice(answers, most) if isinstance(answers, Sized) else ()


def _poll_all(
    answers: Iterable[Any], scores: Any, terms: Terms, most: int | None, read: Reader
) -> Poll:
    drawn = list(islice(answers, _limit(answers, most)))
    read.survey(drawn)
    poll = Poll(terms, read, drawn, list(map(read, drawn)))
    poll.cut_short = (
        most is None and len(drawn) == DEFAULT_SAMPLES and not isinstance(answers, Sized)
    )
    if terms.method in ("weighted", "best_of_n"):
        poll.scores = _scores(poll, answers, scores)
    return poll


def _scores(poll: Poll, answers: Iterable[Any], scores: Any) -> list[float]:
    count = len(poll.answers)
    if scores is None:
        return [1.0] * count
    if callable(scores):
        pairs = zip(poll.answers, poll.ballots, strict=True)
        given = [0.0 if ballot is None else scores(answer) for answer, ballot in pairs]
    elif isinstance(scores, str | Mapping) or not isinstance(scores, Iterable):
        raise InputError(f'"scores" must be a list like "answers", not {scores!r:.60}.')
    else:
        given = list(islice(scores, count))
        if isinstance(scores, Sized) and isinstance(answers, Sized) and len(scores) != len(answers):
            raise InputError(f"There are {len(answers):,} answers but {len(scores):,} scores.")
        if len(given) < count:
            raise InputError(f"There are {count:,} answers but {len(given):,} scores.")
    checked = [
        0.0 if ballot is None else figure(f"Score {i}", score, -_LARGEST_SCORE, _LARGEST_SCORE)
        for i, (ballot, score) in enumerate(zip(poll.ballots, given, strict=True))
    ]
    if poll.terms.method == "weighted" and min(checked, default=0) < 0:
        raise InputError(
            f"The score {min(checked):g} is negative, so adding scores would punish agreement. "
            f"Turn them into probabilities, or use {flag('method', 'best_of_n')}."
        )
    return checked


def _poll_until_settled(answers: Iterable[Any], terms: Terms, read: Reader) -> Poll:
    poll, most = Poll(terms, read), _limit(answers, terms.max_samples)
    read.survey(_at_hand(answers, most))
    counts: dict[Hashable, int] = {}
    leader: Hashable | None = None
    first = second = arrival = 0
    for drawn, answer in enumerate(islice(answers, most), 1):
        ballot = read(answer)
        poll.answers.append(answer)
        poll.ballots.append(ballot)
        if ballot is not None:
            count = counts[ballot] = counts.get(ballot, 0) + 1
            if count > first and ballot != leader:
                leader, second, arrival = ballot, first, list(counts).index(ballot) + 1
            first, second = max(first, count), second if ballot == leader else max(second, count)
        if terms.method == "lossless":
            if first - second > most - drawn:
                poll.undrawn = most - drawn
                return poll
        elif is_convincing(terms.method, first, second, arrival, terms.confidence):
            return poll
    poll.settled = terms.method == "lossless"
    return poll


def _poll_models(answers: Mapping[Any, Any], scores: Any, terms: Terms, read: Reader) -> Poll:
    """Split the samples evenly. ModelSwitch stops at the first model that is unanimous."""
    switching = terms.method == "model_switch"
    models = {str(model): _as_samples(own) for model, own in answers.items()}
    share = _share(models, terms)
    scored = terms.method != "majority"
    pooled, weights = Poll(terms, read), list[float]()
    read.survey(answer for own in models.values() for answer in _at_hand(own, share))
    for model, own in zip(answers, models.values(), strict=True):
        poll = _poll_all(own, _scores_of(model, scores) if scored else None, terms, share, read)
        own_scores = poll.scores or [1.0] * len(poll.ballots)
        weight = 1.0 if terms.weights is None else terms.weights[str(model)]
        pooled.answers += poll.answers
        pooled.ballots += poll.ballots
        pooled.cut_short |= poll.cut_short
        if switching and _is_unanimous(poll.ballots):
            return replace(pooled, scores=[0.0] * len(weights) + own_scores)
        weight *= consistency(poll.ballots) if switching else 1.0
        weights += [weight * score for score in own_scores]
    pooled.scores = weights if scored else None
    return pooled


def _is_unanimous(ballots: list[Hashable | None]) -> bool:
    return len(ballots) > 1 and None not in ballots and len(set(ballots)) == 1


def _as_samples(own: Any) -> Iterable[Any]:
    if isinstance(own, Mapping):
        raise InputError(f"A model's answers must be a list or one answer, not {own!r:.60}.")
    return own if isinstance(own, Iterable) and not isinstance(own, str) else [own]


def _scores_of(model: Any, scores: Any) -> Any:
    if scores is None or callable(scores):
        return scores
    if not isinstance(scores, Mapping) or model not in scores:
        raise InputError(f'"scores" must be by model, like "answers", and have {model!r:.60}.')
    return _as_samples(scores[model])


def _share(models: Mapping[str, Iterable[Any]], terms: Terms) -> int | None:
    if terms.method in ADAPTIVE:
        raise InputError(
            f"The method {terms.method} needs the samples of one model. "
            f"For several, use {flag('method', 'model_switch')}."
        )
    if terms.weights is not None and (missing := [m for m in models if m not in terms.weights]):
        raise InputError(f"There is no weight for {listed(missing)}. Give one for every model.")
    least, most = 1 + (terms.method == "model_switch"), terms.max_samples
    if most is None and least == 2 and not all(isinstance(x, Sized) for x in models.values()):
        most = DEFAULT_SAMPLES
    share = None if most is None or not models else most // len(models)
    if share is not None and share < least:
        raise InputError(f"Raise {flag('max-samples')} to {least * len(models)}: {least} a model.")
    if least == 2 and (few := [model for model, own in models.items() if _limit(own, share) < 2]):
        raise InputError(
            f"{listed(few)}: ModelSwitch needs at least 2 samples from each model, since one "
            f"always agrees with itself. Use {flag('method', 'majority')}."
        )
    return share


def consistency(ballots: Iterable[Hashable | None]) -> float:
    """Return ModelSwitch's internal weight: 1 if all n votes agree, and 1/n for an even split."""
    counts = Counter(ballot for ballot in ballots if ballot is not None)
    if len(counts) < 2:
        return 1.0
    n = counts.total()
    entropy = -math.fsum(count / n * math.log2(count / n) for count in counts.values())
    return 1 / n + (1 - 1 / n) * (1 - entropy / math.log2(len(counts)))
