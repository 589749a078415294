import gzip
import itertools
import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from scipy.special import betaln

from regretless import InputError
from regretless.answers import best_program, check

WORKED = ["11000"] * 2 + ["10000"] * 5 + ["00111"]
BASELINES = [{"method": name} for name in ("maxpass", "mbr_exec", "codet")]


def posterior(table, x, y, alpha=1e3, beta=1e5):
    """Count directly on the two blocks that the wrong programs fill."""
    right, wrong = table[~x][:, y], table[~x][:, ~y]
    return (
        betaln(x.sum() + alpha, (~x).sum() + 1)
        + betaln(y.sum() + alpha, (~y).sum() + 1)
        + betaln(right.sum() + 1, (~right).sum() + 1)
        + betaln(wrong.sum() + 1, (~wrong).sum() + beta)
    )


def pass_at_1(tasks, **options):
    return 100 * np.mean(
        [right[list(best_program(rows, **options).solution.ties)].mean() for rows, right in tasks]
    )


@pytest.mark.parametrize(
    ("options", "scores", "choice"),
    [
        ({"alpha": 10, "beta": 10}, [-41.4719, -34.5260, -39.8675], 2),
        ({"beta": 1e4}, [-111.9589, -110.2060, -149.2170], 2),
        ({"method": "codet"}, [2.8284, 2.2361, 3], 7),
        ({"method": "maxpass"}, [2, 1, 3], 7),
        ({"method": "mbr_exec"}, [2, 5, 1], 2),
    ],
)
def test_worked_example(options, scores, choice):
    result = best_program(WORKED, **options)
    found = result.solution
    assert [found.scores[i] for i in (0, 2, 7)] == pytest.approx(scores, abs=5e-5)
    assert found.choice == choice == found.choices[result.method]
    assert found.gap == pytest.approx(max(scores) - sorted(scores)[1], abs=1e-4)
    assert (result.certificate.kind, result.certificate.bound) == ("none", None)


@pytest.mark.parametrize("shape", [(1, 1), (1, 7), (6, 3), (12, 9), (40, 30), (700, 4)])
def test_scores_equal_direct_counts_in_any_order(shape):
    rng = np.random.default_rng(0)
    for density in 0, 0.3, 0.9, 1:
        table = rng.random(shape) < density
        direct = np.array([posterior(table, (table == y).all(axis=1), y) for y in table])
        assert best_program(table).solution.scores == pytest.approx(direct, abs=1e-7)
        order = rng.permutation(shape[0])
        shuffled = table[order][:, rng.permutation(shape[1])]
        assert best_program(shuffled).solution.scores == pytest.approx(direct[order], abs=1e-7)


def test_top_score_equals_enumeration():
    rng = np.random.default_rng(1)
    for _ in range(40):
        table = rng.random(rng.integers(1, 5, 2)) < 0.5
        xs, ys = (np.array(list(itertools.product([False, True], repeat=n))) for n in table.shape)
        best = max(
            posterior(table, x, y)
            for x in xs[1:]
            for y in ys
            if ((table == y).all(axis=1) == x).all()
        )
        assert max(best_program(table).solution.scores) == pytest.approx(best, abs=1e-8)


def test_simulation():
    rng, tasks = np.random.default_rng(0), []
    while len(tasks) < 2000:
        x, y = rng.random(10) < 0.2, rng.random(30) < 0.3
        if 0 < x.sum() < 10:
            tasks.append((np.where(x[:, None], y, rng.random((10, 30)) < 0.1 + 0.3 * y), x))
    settings = [*BASELINES, {"alpha": 10, "beta": 10}, {"beta": 1e4}, {"beta": 1e6}]
    for options, expected in zip(settings, [59.4, 73.7, 82.7, 98.4, 94.2, 93.5], strict=True):
        error = math.sqrt(expected * (100 - expected) * (1 / 2000 + 1 / 5000))
        assert pass_at_1(tasks, **options) == pytest.approx(expected, abs=3 * error)


@pytest.mark.parametrize(
    ("distinct", "below", "count", "expected"),
    [
        (True, 1, 114, [29.5, 44.7, 52.5, 57.6, 58.1, 57.8]),
        (True, 0.5, 77, [13.6, 21.3, 33.9, 40.3, 42.1, 42.9]),
        (False, 1, 114, [29.6, 39.6, 52.4, 58.0, 55.5, 57.3]),
        (False, 0.5, 80, [16.2, 17.2, 34.1, 42.1, 39.7, 42.3]),
    ],
)
def test_humaneval(data, distinct, below, count, expected):
    tasks = []
    with gzip.open(data / "humaneval-pass-matrices/codegen16b.jsonl.gz") as lines:
        for task in map(json.loads, lines):
            kept = np.unique(task["text_id"], return_index=True)[1] if distinct else slice(None)
            right = np.array(task["correct"])[kept]
            if task["n_tests"] and 0 < right.mean() < below:
                tasks.append((np.array(task["rows"])[kept].tolist(), right))
    assert len(tasks) == count
    settings = [*BASELINES, {"beta": 1e4}, {}, {"beta": 1e6}]
    assert [pass_at_1(tasks, **o) for o in settings] == pytest.approx(expected, abs=0.0501)


def test_a_planted_group_is_found_in_a_large_matrix():
    rng = np.random.default_rng(2)
    right = rng.random(1000) < 0.3
    table = rng.random((10_000, 1000), np.float32) < 0.1 + 0.3 * right
    table[[17, 9000]] = right
    assert best_program(table).solution.ties == (17, 9000)
    assert check({"passes": table}, 9000)


def test_ties_go_to_more_tests_then_the_larger_group_then_the_first():
    assert best_program(["100", "011"], method="mbr_exec").solution.choice == 1
    assert best_program(["10", "01", "01"], method="maxpass").solution.choice == 1
    found = best_program(["00", "10", "01"]).solution
    assert (found.choice, found.ties, found.gap) == (1, (1, 2), 0)


@pytest.mark.parametrize("passes", [["", ""], [[], []], np.zeros((2, 0)), ["00", "00"]])
def test_no_evidence_is_undecided(passes):
    result = best_program(passes)
    assert (result.status, result.solution.ties, result.solution.gap) == ("undecided", (0, 1), None)


def test_every_spelling_gives_the_same_answer():
    table = np.array([list(map(int, row)) for row in WORKED])
    forms = [table, table.astype(bool).tolist(), table.astype(float).tolist(), list(table)]
    forms += [np.asfortranarray(table), pd.DataFrame(table), sparse.csr_array(table)]
    forms += [iter(WORKED), [" ".join(row) for row in WORKED], list(map(list, WORKED))]
    for form in forms:
        assert best_program(form).solution == best_program(WORKED).solution


@pytest.mark.parametrize(
    ("passes", "options", "message"),
    [
        ([], {}, "no programs"),
        ("0110", {}, "a row for each program"),
        ([0, 1], {}, "row of program 0"),
        (["01", "0"], {}, "Program 1 has 1 outcome"),
        ([[0, 2]], {}, "Program 0, test 1: found 2"),
        ([[0, None]], {}, "found None"),
        ([[[1]]], {}, r"found \[1\]"),
        (["0\1"], {}, "test 1"),
        (np.array([[1, np.nan]]), {}, "found nan"),
        (np.array([[1, 256]]), {}, "found 256"),
        (np.ma.masked_equal([[1, 0]], 0), {}, "masked"),
        (WORKED, {"beta": 0}, "beta must be"),
        (WORKED, {"method": "best"}, "must be one of"),
    ],
)
def test_bad_input(passes, options, message):
    with pytest.raises(InputError, match=message):
        best_program(passes, **options)


def test_check_passes_only_the_top_score():
    task = {"passes": WORKED, "beta": 1e4}
    assert [bool(check(task, i)) for i in range(8)] == [False] * 2 + [True] * 5 + [False]
    assert check(task, 0).findings[0].gain == pytest.approx(111.9589 - 110.2060, abs=1e-4)
    assert check(task, 0, tol=2)
    for malformed in 8, -1, None, True, "0", {"choice": 2, "scoring": {"method": "best"}}:
        assert check(task, malformed).certificate.measure == "a malformed answer"
    for options in BASELINES:
        assert check({"passes": WORKED}, best_program(WORKED, **options))
    assert not check({"passes": WORKED, "method": "b4"}, best_program(WORKED, method="codet"))
