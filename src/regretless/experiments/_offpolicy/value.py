"""The answer of an off-policy evaluation."""

from collections.abc import Iterator
from dataclasses import asdict, dataclass

from regretless._core.result import Row
from regretless.experiments._evidence.solution import Plain


@dataclass(frozen=True, kw_only=True, repr=False)
class PolicyValue(Plain):
    """The mean reward that a target policy would have earned on a log's units.

    Attributes
    ----------
    answerable, reasons
        Whether the log can answer the question, and if not, why.
    estimate
        The chosen estimator's figure; None if the log cannot answer.
    interval
        Holds at any time, however large the weights. None if the log cannot answer.
    approximate_interval
        The normal interval around `snips`: narrower, for one look, and with no guarantee.
    ips, snips, direct, doubly_robust
        Each estimator's figure, even where it means nothing. `direct` is the reward model alone.
    logged_mean
        What the policy that ran earned.
    mean_weight, max_weight, effective_sample_size
        A weight is the target's probability of the logged arm over the logged one.
    """

    answerable: bool
    reasons: tuple[str, ...]
    estimate: float | None
    interval: tuple[float, float] | None
    approximate_interval: tuple[float, float] | None
    ips: float
    snips: float | None
    direct: float | None
    doubly_robust: float | None
    logged_mean: float
    n_units: int
    mean_weight: float
    max_weight: float
    effective_sample_size: float
    sentence: str
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        return self.sentence

    def _rows(self) -> Iterator[Row]:
        yield "quantity", "value"
        yield "answerable", "yes" if self.answerable else "no"
        for name, value in asdict(self).items():
            if name.endswith("interval") and value:
                yield from ((f"{name}_low", value[0]), (f"{name}_high", value[1]))
            elif isinstance(value, int | float) and not isinstance(value, bool):
                yield name, value
