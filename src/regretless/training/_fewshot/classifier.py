"""A classifier that follows scikit-learn's conventions without needing it."""

import copy
import warnings
from dataclasses import dataclass, fields
from importlib import import_module
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray

from regretless._core.errors import InputError, number, whole
from regretless._core.question import choose
from regretless._numerics.arrays import Floats
from regretless.training._fewshot import METHODS
from regretless.training._fewshot.methods import (
    Distance,
    PrototypePartition,
    Side,
    SyntheticLoss,
    Training,
    usable_device,
)
from regretless.training._fewshot.model import Examples, as_examples, as_features, lacking


@dataclass(kw_only=True, eq=False)
class FewShotClassifier:
    """A linear classifier on embeddings, trained on a few real examples and many synthetic ones.

    Parameters
    ----------
    n_regions
        By default, twice the number of classes.
    real_weight, discrepancy_weight, robustness_weight, distance
        As in `SyntheticLoss`. The penalties default to a tenth of theirs there, because a linear
        classifier cannot flatten one region without blurring the others. At 0 this is pooling.
    steps, lr
        The steps of AdamW, and its rate before cosine decay. Embeddings are centred and given
        one common scale first, so their unit does not matter.
    method
        "protoaug" clusters the embeddings once; "protoaug_light" does so batch by batch.

    Attributes
    ----------
    classes_, coef_, intercept_, n_features_in_
        Set by `fit`. The logits are `X @ coef_.T + intercept_`, a column for each class.
    """

    n_regions: int | None = None
    real_weight: float = 4.0
    discrepancy_weight: float = 0.01
    robustness_weight: float = 0.1
    distance: Distance = "l2"
    steps: int = 300
    lr: float = 0.01
    device: torch.device | str = "cpu"
    method: str = "auto"
    rng: int | np.random.Generator = 0

    def fit(self, X: Any, y: Any, *, synthetic: Any = None) -> Self:
        """Train on the real embeddings `X` with labels `y`.

        `synthetic` is a pair (embeddings, labels), or a function that makes one from `X` and `y`.
        It is kept apart from `X` so that cross-validation scores real examples only.
        """
        real = as_examples((X, y), "X")
        if synthetic is None:
            return self._fit(real, real.take(np.arange(0)))
        made = as_examples(synthetic(X, y) if callable(synthetic) else synthetic, "synthetic", real)
        for side, absent in (
            ("synthetic", lacking(real.labels, made.labels)),
            ("real", lacking(made.labels, real.labels)),
        ):
            if absent:
                message = f"No {side} examples of {absent}: the other kind alone is used."
                warnings.warn(message, stacklevel=2)
        return self._fit(real, made)

    def predict_proba(self, X: Any) -> Floats:
        """Return each class's probability, in the order of `classes_`. They are not calibrated."""
        logits = self._logits(X)
        odds: Floats = np.exp(logits - logits.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the likeliest class of each row."""
        best = self._logits(X).argmax(axis=1)
        return np.asarray(self.classes_[best])

    def score(self, X: Any, y: Any) -> float:
        """Return the accuracy."""
        features, labels = as_examples((X, y), "X")
        predicted = self.predict(features)
        if (predicted.dtype.kind == "U") != (labels.dtype.kind == "U"):
            raise InputError("Of y and classes_, one is text and one numbers. Label them alike.")
        return float(np.mean(predicted == labels))

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """Return the constructor's arguments."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change the constructor's arguments."""
        known = self.get_params()
        for name in params.keys() - known.keys():
            raise InputError(f'There is no parameter "{name}". Choose from: {", ".join(known)}.')
        vars(self).update(params)
        return self

    def __sklearn_tags__(self) -> Any:
        utils = import_module("sklearn.utils")  # Only scikit-learn itself calls this.
        return utils.Tags(
            estimator_type="classifier",
            target_tags=utils.TargetTags(required=True),
            classifier_tags=utils.ClassifierTags(),
        )

    def _logits(self, X: Any) -> Floats:
        if not hasattr(self, "coef_"):
            raise InputError("The classifier has not been trained. Call fit first.")
        return as_features(X, "X", self.n_features_in_) @ self.coef_.T + self.intercept_

    @torch.inference_mode(False)  # Embeddings are often made, and fitted, with gradients off.
    @torch.enable_grad()  # type: ignore[no-untyped-call,unused-ignore]
    def _fit(self, real: Examples, synthetic: Examples) -> Self:
        classes = np.union1d(real.labels, synthetic.labels)
        if len(classes) < 2:
            raise InputError(f'All examples are of the class "{classes[0]}". Give two or more.')
        method = next(choose(METHODS, self.method))
        schedule = whole("steps", self.steps, 1), number("lr", self.lr, 0, above=True)
        loss = SyntheticLoss(
            real_weight=self.real_weight,
            discrepancy_weight=self.discrepancy_weight,
            robustness_weight=self.robustness_weight,
            distance=self.distance,
        )
        rng, width = np.random.default_rng(copy.deepcopy(self.rng)), real.features.shape[1]
        regions = 2 * len(classes) if self.n_regions is None else self.n_regions
        partition = PrototypePartition(
            regions, width, rng=rng, device=usable_device(self.device), dtype=torch.float32
        )
        centre = real.features.mean(axis=0)
        scale = float((real.features - centre).std()) or 1.0

        def side(examples: Examples) -> Side:
            features = torch.from_numpy((examples.features - centre) / scale).float()
            labels = torch.from_numpy(np.searchsorted(classes, examples.labels))
            return Side(features.to(self.device), labels.to(self.device))

        training = Training(side(real), side(synthetic), len(classes), loss, partition, *schedule)
        weight, bias = method.run(training, rng)
        self.classes_: NDArray[Any] = classes
        self.n_features_in_: int = width
        self.coef_: Floats = weight / scale
        self.intercept_: Floats = bias - self.coef_ @ centre
        self._partition = partition, centre, scale
        return self

    def _regions(self, features: Floats) -> NDArray[np.int64]:
        partition, centre, scale = self._partition
        return np.asarray(partition(torch.from_numpy((features - centre) / scale)).cpu())
