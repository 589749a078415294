"""What held-out real examples say about training with synthetic ones."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, fields
from typing import Any, Literal

from regretless._core.result import Row

Interval = tuple[float, float]


@dataclass(frozen=True, kw_only=True, repr=False)
class FewShotComparison:
    """Three classifiers, scored on the same held-out real examples.

    Attributes
    ----------
    verdict
        "helped" if the interval for the method's gain lies above 0, "hurt" if it and pooling's
        both lie below, else "undecided". A gain that may come from a leak is "undecided" too.
    accuracy, accuracy_interval
        For "real_only", "pooled" and the method, by its name.
    gain, gain_interval
        Accuracy less that of "real_only", for the other two.
    confidence
        The level of each interval on its own.
    classes, n_real, n_synthetic, n_held_out
        The classes, and how many examples of each were used.
    class_accuracy
        For each training, the accuracy in each class. None where nothing was held out.
    coverage
        The share of synthetic examples whose region has a real one. The rest are not penalised.
    purity
        The share of training examples that are of their region's commonest class.
    notes
        What was left out or is worth knowing.
    """

    verdict: Literal["helped", "hurt", "undecided"]
    accuracy: Mapping[str, float]
    accuracy_interval: Mapping[str, Interval]
    gain: Mapping[str, float]
    gain_interval: Mapping[str, Interval]
    confidence: float
    classes: tuple[Any, ...]
    n_real: tuple[int, ...]
    n_synthetic: tuple[int, ...]
    n_held_out: tuple[int, ...]
    class_accuracy: Mapping[str, tuple[float | None, ...]]
    coverage: float
    purity: float
    notes: tuple[str, ...]

    def __repr__(self) -> str:
        scores = ", ".join(f"{name} {share:.1%}" for name, share in self.accuracy.items())
        return f"<FewShotComparison: {self.verdict}; {scores}>"

    def to_dict(self) -> dict[str, Any]:
        """Return the comparison as JSON-ready data."""
        return {field.name: _plain(getattr(self, field.name)) for field in fields(self)}

    def _rows(self) -> Iterator[Row]:
        yield (
            "training",
            "accuracy",
            "accuracy_low",
            "accuracy_high",
            "gain",
            "gain_low",
            "gain_high",
        )
        for name, share in self.accuracy.items():
            gain = (self.gain[name], *self.gain_interval[name]) if name in self.gain else ("",) * 3
            yield name, share, *self.accuracy_interval[name], *gain


def _plain(value: object) -> object:
    if isinstance(value, Mapping):
        return {name: _plain(item) for name, item in value.items()}
    return list(value) if isinstance(value, tuple) else value
