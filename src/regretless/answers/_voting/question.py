"""`vote`: the answer that the samples agree on."""

import math
import time
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from regretless._core.certificate import Certificate
from regretless._core.result import Result, Row, Status
from regretless.answers._checkers import votes as checker
from regretless.answers._voting import spelling
from regretless.answers._voting.ballots import Normalizer
from regretless.answers._voting.poll import Poll, Terms, checked_terms, take_poll


@dataclass(frozen=True, repr=False)
class Vote:
    """The winner of a vote.

    Attributes
    ----------
    answer
        As it was first written, without the reply round it, or None if no sample held an answer.
    votes
        Each distinct answer with its count or score, the winner first.
    n_samples, n_empty
        How many samples were drawn, and how many of those cast no vote.
    tied
        Whether another answer did as well. A tie goes to the answer that appeared first.
    """

    answer: Any
    votes: tuple[tuple[Any, float], ...]
    n_samples: int
    n_empty: int
    tied: bool
    _terms: Terms = field(compare=False)

    def __repr__(self) -> str:
        return f"Vote({self.answer!r:.60} from {self.n_samples:,} samples{', tied' * self.tied})"

    def to_dict(self) -> dict[str, Any]:
        """Return the vote as JSON-ready data, with the terms on which it was held."""
        return {
            "answer": plain(self.answer),
            "votes": [[plain(answer), total] for answer, total in self.votes],
            "n_samples": self.n_samples,
            "n_empty": self.n_empty,
            "tied": self.tied,
            "terms": self._terms.to_dict(),
        }

    def _rows(self) -> Iterator[Row]:
        yield "answer", "votes"
        yield from ((str(answer), total) for answer, total in self.votes)


def plain(answer: Any) -> Any:
    """Return an answer in a form that JSON can hold."""
    if answer is None or isinstance(answer, str | int):
        return answer
    return answer if isinstance(answer, float) and math.isfinite(answer) else str(answer)


def vote(
    answers: Iterable[Any] | Mapping[str, Any],
    *,
    scores: Iterable[float] | Mapping[str, Any] | Callable[[Any], float] | None = None,
    weights: Mapping[str, float] | None = None,
    max_samples: int | None = None,
    normalize: Normalizer | None = spelling.normalize,
    method: str = "auto",
    confidence: float = 0.95,
) -> Result[Vote]:
    """Choose an answer by vote, drawing no more samples than the method needs.

    No certificate says that the answer is true. The status is "undecided" after a tie, with no
    votes, or if the samples ran out before "beta" or "sequential" was convinced.

    Parameters
    ----------
    answers
        Answers or whole replies, in a list or a lazy iterable; or a mapping with those of each
        model, strongest first; or a DataFrame with an `answer` column, or a column for each model.
        None, NaN, blank text and a reply that was cut off cost a sample and cast no vote.
    scores
        A verifier's score for each answer, in the shape of `answers`, or a function of an answer.
    weights
        A weight for each model, for "weighted" and "model_switch".
    max_samples
        The most samples to draw, split evenly between models. By default a list is read whole and
        an iterator up to 40. A full vote that this default cuts off has the status "limit".
    normalize
        Answers agree if this function gives the same for both. None compares them as written.
    method
        "majority" counts, "weighted" adds up scores, and "best_of_n" takes the top score. "auto"
        is "weighted" if there are scores or weights, and otherwise "majority".
        "lossless" stops once the full vote's winner is certain. "sequential" stops once it can
        certify the model's most likely answer. "beta" stops sooner, and carries no bound.
        "model_switch" stops at the first model whose samples all agree.
    confidence
        The threshold of "beta", or the confidence of "sequential".

    Examples
    --------
    >>> vote(["1,000", "999", 1000.0]).solution.answer
    '1,000'
    >>> from itertools import repeat
    >>> vote(repeat("42"), method="beta").solution
    Vote('42' from 4 samples)
    """
    return hold(answers, scores, checked_terms(method, max_samples, confidence, weights, normalize))


def hold(answers: Any, scores: Any, terms: Terms) -> Result[Vote]:
    """Take the poll, name its winner and have the checker judge that."""
    started = time.perf_counter()
    poll = take_poll(answers, scores, terms)
    ranking = ranked(poll)
    written = dict(zip(reversed(poll.ballots), reversed(poll.answers), strict=True))
    votes = tuple([(poll.read.written(written[ballot]), total) for ballot, total in ranking])
    tied = len(votes) > 1 and votes[0][1] == votes[1][1]
    counts = len(poll.ballots), poll.ballots.count(None)
    solution = Vote(votes[0][0] if votes else None, votes, *counts, tied, poll.terms)
    certificate = certify(poll, ranking[0][0]) if votes else checker.UNSETTLED
    status: Status = "solved" if votes and poll.settled and not tied else "undecided"
    if poll.cut_short:
        status = "limit"
    seconds = time.perf_counter() - started
    return Result("vote", solution, certificate, status, poll.terms.method, seconds)


def ranked(poll: Poll) -> list[tuple[Hashable, float]]:
    """Total the ballots, best first. The sort is stable, so ties stay in order of appearance."""
    totals: dict[Hashable, float] = {}
    if poll.scores is None:
        for ballot in poll.ballots:
            totals[ballot] = totals.get(ballot, 0) + 1
    else:
        held: dict[Hashable, list[float]] = {}
        for ballot, score in zip(poll.ballots, poll.scores, strict=True):
            held.setdefault(ballot, []).append(score)
        best_only = poll.terms.method == "best_of_n"
        totals = {ballot: max(own) if best_only else math.fsum(own) for ballot, own in held.items()}
    totals.pop(None, None)
    return sorted(totals.items(), key=lambda entry: -entry[1])


def certify(poll: Poll, choice: Hashable) -> Certificate:
    """Ask the checker what the poll's method can promise about `choice`."""
    method = poll.terms.method
    if method in ("beta", "model_switch"):
        return checker.UNSETTLED
    if method == "sequential":
        return checker.likeliest(poll.ballots, choice, poll.terms.confidence)
    if poll.scores is None:
        return checker.votes_behind(poll.ballots, choice, poll.undrawn)
    return checker.score_behind(poll.ballots, poll.scores, choice, method == "weighted")
