"""Time limits on locating and on audits."""

import numpy as np
import pytest

from regretless import InputError, sharing

LINE = [0, 0.1, 0.15, 0.2, 0.7, 1]
TALMUD = {"A": 0, "B": 0, "C": 0, "A+B": 0, "A+C": 0, "B+C": 100, "A+B+C": 200}


@pytest.mark.parametrize(
    ("positions", "terms"),
    [
        (LINE, {"rule": "gini", "range": (0, 1)}),
        (LINE, {"rule": "nash_welfare", "range": (0, 1)}),
        (LINE, {"rule": "mid_or_nearest", "range": (0, 1)}),
        ([[0, 0], [4, 1], [1, 3], [9, 9]], {}),
        ([[0, 0], [4, 1], [1, 3], [9, 9]], {"objective": "largest_distance"}),
    ],
)
def test_a_search_cut_short_still_bounds_the_loss(positions, terms):
    hurried, full = (sharing.locate(positions, time_limit=limit, **terms) for limit in (0, None))
    assert (hurried.status, full.status, hurried.method) == ("limit", "solved", full.method)
    assert hurried.certificate.bound > abs(full.solution.optimum - hurried.solution.value)


def test_a_rule_without_a_search_needs_no_time():
    result = sharing.locate(LINE, time_limit=0)
    assert (result.status, result.solution.locations.tolist()) == ("solved", [0.15])


def test_a_search_for_lies_ends_at_the_limit():
    calls = []
    audit = sharing.audit_mechanism(lambda x: calls.append(x) or np.mean(x), LINE, time_limit=0)
    assert not calls
    assert "0 tries" in audit.findings[-1].message


@pytest.mark.parametrize(
    ("problem", "question", "terms"),
    [
        (TALMUD, "nucleolus", {}),
        (sharing.WeightedVoting([4, 3, 2, 1], quota=6), "shapley", {}),
        ([[8, 7, 6, 5, 4], [8, 7, 6, 5, 5]], "divide", {}),
        (LINE, "locate", {"rule": "gini", "range": (0, 1)}),
    ],
)
def test_an_audit_out_of_time_neither_passes_nor_objects(problem, question, terms):
    answer = getattr(sharing, question)(problem, **terms)
    assert sharing.check(problem, answer, **terms).passed
    audit = sharing.check(problem, answer, time_limit=0, **terms)
    assert not audit.passed
    assert "time limit passed" in audit.findings[0].message


def test_a_term_of_another_question_is_named():
    with pytest.raises(InputError, match=r"chores does not apply.*It takes tol, rule, range"):
        sharing.check(LINE, [0.15], question="locate", chores=True)
