"""The terms of a vote, the samples drawn, and the two kinds of winner."""

import math
from collections.abc import Hashable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from regretless._core.result import Row
from regretless.answers._voting.ballots import Normalizer, Reader, verbatim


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


@dataclass(frozen=True, repr=False)
class MinimaxWinner:
    """An answer drawn from the maximal lottery.

    Attributes
    ----------
    choice, answer
        The index drawn, and that candidate; the index again if no candidates were named.
    weights
        Each candidate's chance. The guarantee is for the draw, not for the largest weight.
    seed
        The `rng` or `--seed` that repeats the draw. None if there was nothing to draw, or if `rng`
        was a generator.
    """

    choice: int
    answer: Any
    weights: tuple[float, ...]
    seed: int | None = None

    def __repr__(self) -> str:
        seed = f", seed {self.seed}" * (self.seed is not None)
        return f"MinimaxWinner({self.answer!r:.60}, weight {self.weights[self.choice]:.4g}{seed})"

    def to_dict(self) -> dict[str, Any]:
        """Return the winner as JSON-ready data."""
        return vars(self) | {"answer": plain(self.answer), "weights": list(self.weights)}

    def _rows(self) -> Iterator[Row]:
        yield "candidate", "weight", "chosen"
        yield from (
            (i, weight, "yes" * (i == self.choice)) for i, weight in enumerate(self.weights)
        )
