"""PyTorch is loaded only when a case is asked, and the test is skipped without it."""

from functools import partial

import numpy as np
import pytest

from questions.cases import LABEL, Case
from regretless import training


def masks(*, time_limit=None, progress=None, rng=0):
    nn = pytest.importorskip("torch").nn
    model = nn.Sequential(nn.Linear(3, 4), nn.ReLU(), nn.Linear(4, 2))
    for parameter in model.parameters():
        nn.init.ones_(parameter)
    own = {"masks": {LABEL: {"0": np.eye(4, 3)}}, "inputs": np.eye(3)}
    limits = {"time_limit": time_limit, "progress": progress, "rng": rng}
    return training.compare_masks(model, 0.5, methods=["random", "magnitude"], **own, **limits)


def few_shot(*, time_limit=None, progress=None, rng=0):
    pytest.importorskip("torch")
    real, made = (
        (own, [LABEL, "b"] * 4) for own in np.random.default_rng(0).normal(size=(2, 8, 2))
    )
    limits = {"time_limit": time_limit, "progress": progress, "rng": rng}
    quick = training.FewShotClassifier(steps=3)
    return training.compare_few_shot(real, made, classifier=quick, **limits)


CASES = [Case("compare_masks", partial(masks)), Case("compare_few_shot", partial(few_shot))]
