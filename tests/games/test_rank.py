import itertools
import math
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.optimize import minimize

from regretless import InputError, games
from regretless.games._ranking.checker import judge

CYCLE = np.array([[0, 0.2, -0.1], [-0.2, 0, 0.3], [0.1, -0.3, 0]])
# The first two draw, and the third wins unless the first has at least 3/4.
FENCED = np.array([[0, 0, 0.1], [0, 0, -0.3], [-0.1, 0.3, 0]])
LOG = [("a", "b")] * 7 + [("b", "a")] * 3 + [("b", "c"), ("c", "a"), ("a", "c")] * 4 + [("c", "b")]


def tournament(seed, size):
    upper = np.triu(np.random.default_rng(seed).integers(-1, 2, (size, size)), 1)
    return (upper - upper.T).astype(float)


def entropy(weights):
    return -sum(w * math.log(w) for w in weights if w > 0)


@pytest.mark.parametrize("scale", [1e-9, 1, 1e9])
@pytest.mark.parametrize(
    ("margins", "weights"), [(CYCLE, [1 / 2, 1 / 6, 1 / 3]), (FENCED, [0.75, 0.25, 0])]
)
def test_hand_calculations(margins, weights, scale):
    result = games.rank(margins * scale)
    assert result.status == "solved"
    assert result.solution.weights == pytest.approx(weights, abs=1e-9)
    assert result.solution.ratings / scale == pytest.approx(margins @ weights, abs=1e-9)


def test_no_general_optimiser_finds_more_entropy():
    compared = 0
    for seed in range(60):
        margins = tournament(seed, 6)
        found = games.rank(margins).solution
        rules = [
            {"type": "ineq", "fun": lambda p, a=margins: 1e-10 - a @ p},
            {"type": "eq", "fun": lambda p: p.sum() - 1},
        ]
        other = minimize(
            lambda p: -entropy(p), np.full(6, 1 / 6), bounds=[(0, 1)] * 6, constraints=rules
        )
        if other.success and not found.clones:
            compared += 1
            assert entropy(found.weights) >= -other.fun - 1e-5
            assert found.weights == pytest.approx(other.x, abs=5e-3)
    assert compared > 40


@pytest.mark.parametrize("size", [3, 4, 8, 20, 90])
def test_cloning_and_reordering_change_no_rating(size):
    for seed in range(12):
        margins, rng = tournament(seed, size), np.random.default_rng(seed)
        copies = rng.permutation([*range(size), *rng.integers(size, size=3)])
        plain, cloned = games.rank(margins), games.rank(margins[np.ix_(copies, copies)])
        assert plain.status == cloned.status == "solved"
        assert cloned.solution.ratings == pytest.approx(plain.solution.ratings[copies], abs=1e-6)
        assert (margins @ np.bincount(copies, cloned.solution.weights)).max() < 1e-9


def test_self_play_meets_its_tolerance():
    result = games.rank(CYCLE, method="self_play", tol=1e-4)
    assert (result.status, result.method) == ("solved", "self_play")
    assert result.solution.weights == pytest.approx([1 / 2, 1 / 6, 1 / 3], abs=1e-3)


@pytest.mark.parametrize(
    ("margins", "answer", "message"),
    [
        (CYCLE, [1, 0, 0], '"3" beats the mixture by 0.1'),
        (FENCED, [1, 0, 0], "0.563 more nats"),
        (FENCED, [0.8, 0.25, -0.05], "negative"),
        (FENCED, [0.5, 0.25, 0], "add up to 0.75"),
        (FENCED, {"9": 1}, "not among"),
        (FENCED, [0.75, 0.25], "3 finite numbers"),
        (FENCED, {"weights": [0.75, 0.25, 0], "ratings": [0, 0, -0.5]}, "is rated -0.5"),
    ],
)
def test_wrong_answers_fail(margins, answer, message):
    audit = games.check(margins, answer, question="rank")
    assert not audit.passed
    assert message in audit.findings[0].message


def test_no_prices_hide_missing_entropy():
    for prices in np.random.default_rng(0).normal(size=(200, 3)) * 10:
        found = judge(FENCED, np.array([1.0, 0, 0]), prices, None)
        assert found.entropy_gap >= entropy([0.75, 0.25])


def test_rounded_weights_pass_only_as_rounded():
    assert games.check(CYCLE, games.rank(CYCLE))
    assert not games.check(CYCLE, [0.5, 0.167, 0.333], question="rank")
    assert games.check(CYCLE, [0.5, 0.167, 0.333], question="rank", decimals=3)
    assert not games.check(CYCLE, [0.5, 0.165, 0.335], question="rank", decimals=3)


def test_bradley_terry_expects_each_players_wins():
    strengths = games.rank(LOG, resamples=0).solution.bradley_terry
    wins = np.array([[LOG.count((a, b)) for b in "abc"] for a in "abc"])
    chances = 1 / (1 + 10 ** ((strengths - strengths[:, None]) / 400))
    assert ((wins + wins.T) * chances).sum(axis=1) == pytest.approx(wins.sum(axis=1))


def test_groups_unplayed_pairs_and_unbeaten_players_are_reported():
    found = games.rank([("a", "b"), ("c", "d"), ("d", "e")]).solution
    assert (found.groups, found.n_unplayed) == ((("a", "b"), ("c", "d", "e")), 7)
    assert np.isfinite(found.intervals["bradley_terry"]).all()
    for words in "count them as even", "groups that never met", "one draw":
        assert words in " ".join(found.notes)


def series(*results):
    return [("a", "b", "wins_a", "wins_b"), *results]


REGULARS = ("A", "B", 70, 30), ("A", "C", 90, 10), ("B", "C", 70, 30)


def test_a_newcomer_who_met_only_the_weakest_is_not_put_first():
    found = games.rank(series(*REGULARS, ("New", "C", 16, 14))).solution
    assert (found.ranked_by, found.order) == ("bradley_terry", ("A", "B", "New", "C"))
    assert found.intervals["weights"].tolist() == [[0, 1]] * 4
    assert found.n_matches.tolist() == [200, 200, 230, 30]
    assert next(row for row in found._rows() if row[0] != "player")[0] == "A"


@pytest.mark.parametrize("more", [[], [("New", "B", 1, 0), ("New", "C", 1, 0)]])
def test_luck_in_a_few_matches_does_not_lead(more):
    found = games.rank(series(*REGULARS, ("New", "A", 1, 0), *more), resamples=40).solution
    assert found.bradley_terry.argmax() == 3
    assert found.order[:2] == ("A", "New")
    assert all(np.ptp(ends[3]) > 0.2 for ends in found.intervals.values())


def test_an_outsiders_group_does_not_lead():
    assert games.rank(series(("X", "Y", 40, 1), *REGULARS)).solution.order == tuple("ABCXY")


def test_a_strengths_interval_is_that_of_the_log_odds():
    found = games.rank(series(("A", "B", 30, 10)), resamples=1).solution
    odds, half = math.log(3), 1.959964 * math.sqrt(1 / 30 + 1 / 10)
    ends = np.array([odds - half, odds + half]) * 200 / math.log(10)
    assert found.intervals["bradley_terry"][0] == pytest.approx(ends)


def test_strengths_intervals_cover_the_truth_in_sparse_logs():
    rng, hits = np.random.default_rng(0), []
    for _ in range(10):
        truth = rng.normal(0, 150, 30)
        pairs = np.array([rng.permutation(30)[:2] for _ in range(240)])
        lost = rng.random(240) > 1 / (1 + 10 ** (np.diff(truth[pairs]).ravel() / 400))
        found = games.rank(np.where(lost[:, None], pairs[:, ::-1], pairs)).solution
        truth = truth[list(map(int, found.players))]
        low, high = found.intervals["bradley_terry"].T + truth.mean()
        hits += list((low <= truth) & (truth <= high))
    assert 0.91 < np.mean(hits) < 0.99


def test_cycles_agree_with_brute_force():
    margins = tournament(0, 14) * (lambda m: m + m.T)(np.random.default_rng(0).random((14, 14)))
    triples = (t for t in itertools.permutations(range(14), 3) if t[0] == min(t))
    weakest = {t: margins[t, (*t[1:], t[0])].min() for t in triples}
    links = sorted((link for link in weakest.values() if link > 0), reverse=True)
    found = games.rank(margins).solution
    assert found.n_triangles == len(links)
    assert [weakest[tuple(int(p) - 1 for p in cycle)] for cycle in found.cycles] == links[:10]
    square = games.rank(list(zip("abcd", "bcda", strict=True)), resamples=0).solution
    assert square.cycles == (("a", "b", "c", "d"),)


def test_intervals_match_the_binomial():
    found = games.rank([[0, 300], [100, 0]], resamples=600).solution
    half = 1.96 * 2 * math.sqrt(0.75 * 0.25 / 400)
    assert found.intervals["ratings"][1] == pytest.approx([-0.5 - half, -0.5 + half], abs=0.016)


def test_the_bootstrap_does_not_depend_on_the_executor():
    with ThreadPoolExecutor(3) as pool:
        shared = games.rank(LOG, resamples=70, executor=pool).solution.to_dict()
    assert shared == games.rank(LOG, resamples=70).solution.to_dict()
    assert shared != games.rank(LOG, resamples=70, rng=1).solution.to_dict()


def test_limits_keep_a_true_bound(monkeypatch):
    monkeypatch.setattr("regretless._core.run._REPORT_SECONDS", 0)
    result = games.rank(LOG, time_limit=0)
    assert result.status == "limit"
    assert result.certificate.bound >= result.solution.ratings.max() > 0

    def stop(progress):
        if progress.method == "resample" and progress.done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt) as stopped:
        games.rank(LOG, progress=stop)
    assert (stopped.value.result.status, stopped.value.result.solution.n_resamples) == ("limit", 20)


@pytest.mark.parametrize(
    "bad", [[], [[0.5]], [[0.5, 0.9], [0.9, 0.5]], [[0, math.inf], [0, 0]], [("a",)], 3, [[1], []]]
)
def test_bad_input(bad):
    with pytest.raises(InputError):
        games.rank(bad)


def test_clones_are_found_in_half_a_table_of_decimals():
    found = games.rank([[None, 0.7, 0.5], [None, None, 0.3], [None, None, None]]).solution
    assert found.clones == (("1", "3"),)


def test_the_page_holds_every_player_and_shades_no_pair_that_never_met(tmp_path):
    names = [f"p{number}" for number in range(200)]
    result = games.rank(list(itertools.pairwise(names)), resamples=0)
    result.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text("utf-8")
    assert all(f">{name}</td>" in page for name in names)
    _, pairs = result._view().charts()
    (table,) = pairs.figures[0].maps
    assert [cell.heat for cell in table.cells[1][:4]] == [0, None, 1, None]
    assert table.picture.shades[1, 0] > table.picture.shades[1, 3]


def test_a_player_is_looked_up_by_name():
    found = games.rank(CYCLE, players=["Ann", "Bo", "Cy"]).solution
    assert (found["cy"]["place"], found["Cy"]["weight"]) == (2, pytest.approx(1 / 3))
    with pytest.raises(InputError, match='no player "Di"'):
        found["Di"]
