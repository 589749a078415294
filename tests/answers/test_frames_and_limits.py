"""DataFrames and files as input, look-ups by label, and what a time limit leaves."""

import pandas as pd
import polars as pl
import pytest

from regretless import answers

REFUSAL = {"text": "No.", "helpful": 0.1, "harmful": 0.0}
BOLD = {"text": "Take two.", "helpful": 0.9, "harmful": 0.25}
LABELLED = [
    {"candidates": [BOLD | {"harmful": i / 10, "is_harmful": i > 6}], "fallback": REFUSAL}
    for i in range(9)
]
RECORDED = [{"model": "m", "answers": [i, i, 99], "gold": i} for i in range(60)]


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_the_rows_of_a_frame_are_records(frame):
    assert answers.safest(frame([BOLD]), REFUSAL, cap=0.125).solution["Take two."] == 0.5
    # By hand: (losses + 1) / 10 <= 0.2 allows one loss, so the cap stops below the second harm.
    assert answers.calibrate(frame(LABELLED), level=0.2).solution.threshold == pytest.approx(0.8)
    plans = [answers.plan_budget(own).solution for own in (frame(RECORDED[:3]), RECORDED[:3])]
    assert plans[0]["m"] == plans[1].schemes


def test_programs_keep_their_names(tmp_path):
    passes = pd.DataFrame([[1, 0], [1, 1]], index=["slow", "quick"], columns=["a", "b"])
    passes.to_csv(path := tmp_path / "matrix.csv")
    for given in (passes, path, str(path)):
        assert answers.best_program(given, method="maxpass").solution["quick"] == 2
    with pytest.raises(KeyError, match="slow"):
        answers.best_program(passes).solution["other"]


def test_votes_and_weights_are_found_by_answer():
    assert answers.vote(list("abb")).solution["b"] == 2
    judged = answers.minimax_winner([[0.5, 0.9], [0.1, 0.5]], candidates=["yes", "no"])
    assert (judged.solution["yes"], judged.solution["no"]) == (1, 0)


def test_a_calibration_that_is_cut_short_allows_only_the_fallback():
    found = answers.calibrate(LABELLED, level=0.2, time_limit=0)
    assert (found.status, found.solution.threshold) == ("limit", None)
    assert answers.safest([BOLD], REFUSAL, cap=found.solution).solution.choice is None


def test_a_plan_that_is_cut_short_says_what_it_rests_on():
    found = answers.plan_budget(RECORDED, budget=2, time_limit=0)
    assert (found.status, found.solution.n_problems) == ("limit", 50)
    assert "two replays of 50 problems" in repr(found)
