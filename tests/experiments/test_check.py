import json

import polars as pl
import pytest

from regretless import InputError
from regretless.experiments import Experiment, analyze, check

LOG = pl.DataFrame({"arm": list("ABC"), "users": 20_000, "reward": [2000, 3000, 2990]})
LOGS = [LOG, LOG.with_columns(probability=1 / 3)]


@pytest.mark.parametrize("log", LOGS)
def test_a_loser_fails_with_a_bound_that_covers_its_gap(log):
    audit = check(log, "a")
    assert not audit.passed
    assert 0.05 < audit.certificate.bound < 0.07
    first = audit.findings[0]
    assert (first.who, first.alternative, first.gain) == ("A", "B", pytest.approx(0.05))


@pytest.mark.parametrize("log", LOGS)
def test_a_near_tie_passes_only_with_a_tolerance(log):
    assert [check(log, arm).passed for arm in "BC"] == [False, False]
    assert [check(log, arm, tol=0.02).passed for arm in "ABC"] == [False, True, True]


@pytest.mark.parametrize("log", LOGS)
def test_a_result_passes_until_it_claims_more_than_the_log_shows(log):
    result = analyze(log, confidence=0.8)
    saved = json.loads(json.dumps(result.to_dict()))
    for audit in check(log, result), check(log, saved):
        assert audit.passed
        assert (audit.certificate.bound, audit.certificate.confidence) == (
            result.certificate.bound,
            0.8,
        )
    assert not check(log, saved, confidence=0.99)
    saved["certificate"]["bound"] /= 2
    assert not check(log, saved)


def test_a_wrong_split_leaves_no_bound():
    audit = check(LOG, "B", tol=1, plan={"A": 2, "B": 1, "C": 1})
    assert (audit.passed, audit.certificate.kind) == (False, "none")
    assert "Sample-ratio mismatch" in audit.findings[-1].message


@pytest.mark.parametrize(
    "answer",
    ["Z", None, [1], {"solution": 3}, {"leader": "B", "certificate": {"confidence": 95}}],
    ids=str,
)
def test_a_malformed_answer_fails(answer):
    audit = check(LOG, answer, tol=1)
    assert (audit.passed, audit.certificate.measure) == (False, "a malformed answer")


def test_a_live_experiment(tmp_path):
    with Experiment.create(tmp_path / "a.db", ["A", "B"], control="A", rng=0) as experiment:
        batch = experiment.assign_many(range(600))
        experiment.record_many(range(600), [one.arm == "B" for one in batch])
        assert check(experiment, "B")
        assert check(experiment, experiment.status())
        audit = check(experiment, "A")
        assert (audit.passed, audit.certificate.bound) == (False, 1)
        assert audit.findings[0].alternative == "B"
        for wrong in {"question": "analyze"}, {"period": "day"}:
            with pytest.raises(InputError):
                check(experiment, "B", **wrong)


def test_an_estimate_passes_inside_the_interval_or_within_a_tolerance():
    log, truth = LOGS[1], 3000 / 20_000
    assert check(log, 0.1, target="B").certificate.bound > truth - 0.1
    assert [check(log, value, target="B").passed for value in (truth, 0.1)] == [True, False]
    assert check(log, 0.1, target="B", tol=0.08)
    assert check(log, truth, target="Z").certificate.bound is None


def test_a_table_may_name_the_winner(tmp_path):
    for text, passed in ("arm\nB\n", True), ("arm\nA\n", False), ("arm\nB\nC\n", False):
        (path := tmp_path / "winner.csv").write_text(text)
        assert check(LOG, path, tol=0.02).passed == passed
