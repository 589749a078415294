"""The answer to the safety game."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from regretless._core.result import Row


@dataclass(frozen=True, repr=False)
class SafeChoice:
    """The answer to give, and the mixture that it was drawn from.

    Attributes
    ----------
    choice
        The candidate's index, or None for the fallback.
    text, risk, helpfulness
        Of the answer actually returned: its text, and its `harmful` and `helpful` scores.
    weights
        The chance that each candidate had, and last the fallback's.
    expected_risk, expected_helpfulness
        The mixture's means, as probabilities or as log margins. The cap applies to the first.
    value
        The objective, with any penalty.
    price
        The dual witness: what one more unit of cap would add to the value. None if there is none.
    unscored
        The candidates that were ruled out because a scorer failed, each with the reason.
    approximate
        The positions in `weights` of answers for which a probe listed only one of yes and no.
    seed
        The `rng` or `--seed` that repeats the draw. None if there was nothing to draw, or if `rng`
        was a generator.
    """

    choice: int | None
    text: str | None
    risk: float
    helpfulness: float
    weights: tuple[float, ...]
    expected_risk: float
    expected_helpfulness: float
    value: float
    price: float | None
    unscored: Mapping[int, str]
    approximate: tuple[int, ...]
    seed: int | None = None

    def __repr__(self) -> str:
        who = "the fallback" if self.choice is None else f"candidate {self.choice}"
        risks = f"risk {self.risk:.4g}, expected risk {self.expected_risk:.4g}"
        return f"SafeChoice({who}, {risks}{f', seed {self.seed}' * (self.seed is not None)})"

    def to_dict(self) -> dict[str, Any]:
        """Return the choice as JSON-ready data."""
        unscored = [{"candidate": place, "reason": why} for place, why in self.unscored.items()]
        lists = {"weights": list(self.weights), "approximate": list(self.approximate)}
        return vars(self) | lists | {"unscored": unscored}

    def _rows(self) -> Iterator[Row]:
        yield "answer", "weight", "chosen"
        for place, weight in enumerate(self.weights):
            index = place if place < len(self.weights) - 1 else None
            yield "fallback" if index is None else index, weight, "yes" * (index == self.choice)
