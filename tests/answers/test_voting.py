import gzip
import itertools
import json
import math
import random
from collections import Counter

import numpy as np
import pytest
from scipy import integrate, stats

from regretless import InputError, answers
from regretless.answers import minimax_winner, vote
from regretless.answers._voting import checker
from regretless.answers._voting.methods import beta_probability, consistency

CYCLE = [[0.5, 0.6, 0.45], [0.4, 0.5, 0.65], [0.55, 0.35, 0.5]]


def test_the_three_methods_disagree_on_the_worked_example():
    given, scores = list("ABBCCC"), [0.9, 0.6, 0.5, 0.1, 0.1, 0.1]
    methods = "best_of_n", "weighted", "majority", "auto"
    assert [vote(given, scores=scores, method=m).solution.answer for m in methods] == list("ABCB")
    assert vote(given, scores=list(map(str, scores))).solution.answer == "B"
    assert vote(given, scores=lambda answer: 0.3).solution.answer == "C"


def test_ties_empty_answers_and_own_normalisers():
    result = vote(["", "b", None, "a", math.nan, "a", "B", " "])
    found = result.solution
    assert (found.answer, found.n_samples, found.n_empty, result.status) == ("b", 8, 4, "undecided")
    assert (vote([""]).solution.answer, vote([]).status) == (None, "undecided")
    assert vote(["1", "1.0", "2", "2"], normalize=None).solution.answer == "2"
    assert vote([None, 3.0, 1.1, 0.9], normalize=round).solution.answer == 1.1
    assert vote(itertools.repeat(1)).status == "limit"


def test_beta_rule():
    for a, b in (3, 0), (4, 0), (5, 1), (6, 1), (7, 2), (8, 2):
        assert float(beta_probability(a, b)) == pytest.approx(stats.beta.sf(0.5, a + 1, b + 1))
    stream = iter("BAAAAAAZ")
    result = vote(stream, method="beta")
    assert (result.solution.n_samples, list(stream), result.certificate.kind) == (7, ["Z"], "none")
    assert vote(list("AAA"), method="beta").status == "undecided"


def test_lossless_always_equals_the_full_vote():
    for given in itertools.product(["a", "b", "c", ""], repeat=6):
        early = vote(given, method="lossless")
        assert early.solution.answer == vote(given).solution.answer
        assert not early.certificate.bound
    assert vote(itertools.repeat(1), method="lossless").solution.n_samples == 21


def test_evidence_is_its_integral():
    exact = integrate.quad(lambda t: 2 * (2 * t) ** 9 * (2 - 2 * t) ** 3, 0.5, 1)[0]
    assert float(checker.evidence(9, 3)) == pytest.approx(exact)


@pytest.mark.parametrize("count", [2, 3])
def test_sequential_keeps_its_level_where_beta_does_not(count):
    rng, stops = random.Random(0), Counter()
    for _ in range(300):  # No answer is the likeliest, so every stop is an error.
        given = rng.choices("abc"[:count], k=200)
        stops.update(m for m in ("beta", "sequential") if vote(given, method=m).status == "solved")
    assert stops["sequential"] <= 0.05 * 300 < stops["beta"]
    result = vote(itertools.repeat("a"), method="sequential")
    assert (result.solution.n_samples, result.certificate.confidence) == (9, 0.95)


def test_model_switch():
    assert consistency("AAAB") == pytest.approx(0.3915, abs=5e-5)
    assert consistency("AABB") == pytest.approx(1 / 4)
    unasked = iter("BBBB")
    found = vote({"x": list("AAAA"), "y": unasked}, method="model_switch", max_samples=8).solution
    assert (found.answer, found.n_samples, len(list(unasked))) == ("A", 4, 4)
    split = {"x": list("AABB"), "y": list("CCCB")}
    found = vote(split, method="model_switch").solution
    assert dict(found.votes) == pytest.approx({"C": 1.1746, "B": 0.8915, "A": 0.5}, abs=1e-4)
    assert vote(split, method="model_switch", weights={"x": 2, "y": 1}).solution.answer == "B"
    assert vote({"x": ["A", ""], "y": ["B", "B"]}, method="model_switch").solution.answer == "B"


@pytest.mark.parametrize(
    ("given", "options", "message"),
    [
        ("abc", {}, "must be a list"),
        ([["a"]], {}, "must be a string"),
        (["a"], {"scores": [-1]}, "negative"),
        (["a"], {"scores": [math.nan]}, "Score 0"),
        (["a"], {"scores": [1, 2]}, "2 scores"),
        (["a"], {"method": "best_of_n"}, "needs"),
        ({"x": "a", "y": "b"}, {"method": "model_switch"}, "at least 2"),
        ({"x": "a", "y": "b"}, {"weights": {"x": 1}}, "no weight"),
        ({"x": ["a"]}, {"method": "sequential"}, "one model"),
    ],
)
def test_bad_input(given, options, message):
    with pytest.raises(InputError, match=message):
        vote(given, **options)


def test_checkers_are_shown_wrong_answers():
    task = {"answers": list("ABBCCC")}
    assert answers.check(task, "c")
    assert not any(answers.check(task, wrong) for wrong in ("A", "Z", None, {}))
    assert answers.check(task, "A").certificate.bound == 2
    scored = task | {"scores": [0.9, 0.6, 0.5, 0.1, 0.1, 0.1]}
    assert answers.check(scored, "A").certificate.bound == pytest.approx(0.2)
    assert checker.likeliest(list("A" * 8), "A", 0.95).bound is None
    assert checker.votes_behind(list("AAB"), "A", undrawn=3).bound == 2
    audit = answers.check({"preferences": CYCLE}, 0)
    assert (audit.passed, audit.certificate.bound) == (False, pytest.approx(0.1))
    assert not answers.check({"preferences": CYCLE}, [0.5, 0.5, 0.5])


def test_minimax_winner_and_its_clones():
    result = minimax_winner(CYCLE)
    assert result.solution.weights == pytest.approx((1 / 2, 1 / 6, 1 / 3))
    assert answers.check({"preferences": CYCLE}, result).certificate.bound < 1e-12
    cloned = minimax_winner(np.array(CYCLE)[np.ix_([0, 1, 2, 0], [0, 1, 2, 0])]).solution.weights
    assert cloned[0] + cloned[3] == pytest.approx(1 / 2)


def test_both_orders_cancel_a_bias_for_the_first_place():
    result = minimax_winner(lambda a, b: 0.8 + 0.1 * (len(a) > len(b)), candidates=["a", "bb"])
    assert (result.solution.answer, result.solution.weights) == ("bb", (0, 1))
    with pytest.raises(InputError, match="beats"):
        minimax_winner(lambda a, b: math.nan, candidates=["a", "b"])


def test_a_lottery_is_drawn_afresh_and_its_seed_repeats_it():
    drawn = [minimax_winner([[0.5] * 2] * 2).solution for _ in range(60)]
    assert {one.choice for one in drawn} == {0, 1}
    assert all(minimax_winner([[0.5] * 2] * 2, rng=one.seed).solution == one for one in drawn)


def test_one_seed_draws_fairly_across_tasks():
    drawn = Counter(
        minimax_winner(CYCLE, candidates=[i, "b", "c"], rng=0).solution.choice for i in range(300)
    )
    assert stats.chisquare([drawn[i] for i in range(3)], [150, 50, 100]).pvalue > 0.001


@pytest.mark.parametrize(
    ("files", "runs", "accuracy", "most", "lossless"),
    [("aime*.gz", 20, 0.814, 13, 26.0), ("math500*.gz", 2, 0.954, 6, 21.8)],
)
def test_adaptive_stopping_on_recorded_samples(data, files, runs, accuracy, most, lossless):
    rng, right, samples, count = random.Random(0), Counter(), Counter(), 0
    for path in sorted((data / "math-answer-samples").glob(files)):
        for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            for _ in range(runs):
                given, count = rng.choices(line["answers"], k=40), count + 1
                for method in "majority", "beta", "lossless":
                    found = vote(given, method=method, normalize=None).solution
                    right[method] += found.answer == line["gold"]
                    samples[method] += found.n_samples
    assert right["majority"] / count == pytest.approx(accuracy, abs=0.004)
    assert abs(right["beta"] - right["majority"]) / count <= 0.005
    assert samples["beta"] / count <= most
    assert samples["lossless"] / count == pytest.approx(lossless, abs=0.2)
