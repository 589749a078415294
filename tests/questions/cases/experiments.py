import tempfile
from functools import cache, partial
from pathlib import Path

import polars as pl

from questions.cases import LABEL, Case
from regretless import experiments

LOG = pl.DataFrame({"arm": [LABEL, "b"], "users": 2000, "reward": [400, 200], "device": "phone"})
WEIGHED = LOG.with_columns(probability=0.5)


@cache
def _running():
    """The folder is kept with the experiment, so that it lasts as long."""
    folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
    experiment = experiments.Experiment.create(Path(folder.name, "a.db"), [LABEL, "b"], rng=0)
    batch = experiment.assign_many(range(400))
    experiment.record_many(range(350), [one.arm == LABEL for one in batch[:350]])
    return experiment, folder


CASES = [
    Case(
        "experiment",
        lambda: _running()[0].status(),
        lambda answer: experiments.check(_running()[0], answer),
        wrong="b",
    ),
    Case("analyze", partial(experiments.analyze, LOG), partial(experiments.check, LOG), wrong="b"),
    Case(
        "evaluate_policy",
        partial(experiments.evaluate_policy, WEIGHED, "b"),
        partial(experiments.check, WEIGHED, target="b"),
        wrong=0.2,
        labelled=False,
    ),
]
