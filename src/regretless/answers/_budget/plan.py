"""What budget planning returns."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from typing import Any

from regretless._core.result import Row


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
class BudgetPlan:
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
