import json
from functools import cache
from itertools import product
from pathlib import Path

import numpy as np
import pytest

from regretless import InputError
from regretless.planning import SearchProblem, adaptive_search, check, read_search, wordle
from regretless.planning._search import checker

PUMP = Path(__file__).parents[2] / "examples" / "pump_faults.csv"
WORDS = ["batch", "catch", "hatch", "latch", "match", "patch", "watch", "speed", "geese", "abide"]


def brute_force(table, priors, costs, closing=None):
    @cache
    def best(left):
        options = []
        for test, cost in enumerate(costs):
            parts = {}
            for h in left:
                parts.setdefault(table[h][test], []).append(h)
            rest = [p for p in parts.values() if not (closing and closing[p[0]] == test)]
            if all(len(p) < len(left) for p in rest):
                now = cost * sum(priors[h] for h in left)
                options.append(now + sum(best(tuple(p)) for p in rest))
        return min(options, default=0)

    return best(tuple(range(len(table)))) / sum(priors)


def colours(answer, guess):
    spare = [a for a, g in zip(answer, guess, strict=True) if a != g]
    marks = ""
    for a, g in zip(answer, guess, strict=True):
        marks += "G" if a == g else "Y" if g in spare else "-"
        if marks[-1] == "Y":
            spare.remove(g)
    return marks


@pytest.mark.parametrize("seed", range(30))
def test_methods_and_bounds_against_brute_force(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    table = rng.integers(2 + seed % 2, size=(10, 6))
    priors, costs = rng.integers(0, 9, 10), rng.integers(seed % 5 > 0, 6, 6)
    problem, best = (
        SearchProblem(table, priors=priors, costs=costs),
        brute_force(table, priors, costs),
    )
    base, rollout = (
        adaptive_search(problem, method=m).solution.expected_cost
        for m in ("most_informative", "search_rollout")
    )
    assert best - 1e-12 <= rollout <= base + 1e-12
    result = adaptive_search(problem)
    assert result.status == "solved"
    assert result.solution.expected_cost == pytest.approx(best)
    for work in (0, 10_000, 50_000):
        monkeypatch.setattr(checker, "_CELLS", work)
        assert checker.lower_bound(problem, None) <= best


def test_feedback_on_every_pattern_of_repeats():
    words = list(map("".join, product("abc", repeat=4)))
    game = wordle(words)
    assert all(game.outcome(a, g) == colours(a, g) for a in words for g in words)


@pytest.mark.parametrize("priors", [[1] * 10, list(range(1, 11))])
def test_wordle_against_brute_force(priors, monkeypatch):
    game = wordle(WORDS, ["clamp", "blown"], priors=priors)
    table = [[colours(a, g) for g in game.tests] for a in WORDS]
    best = brute_force(table, priors, [1] * 12, [game.tests.index(w) for w in WORDS])
    result = adaptive_search(game)
    assert (result.status, result.solution.expected_cost) == ("solved", pytest.approx(best))
    monkeypatch.setattr(checker, "_CELLS", 0)
    assert 1.8 < checker.lower_bound(game, None) <= best


def test_one_answer_costs_one_guess_and_two_cost_three():
    totals = [sum(adaptive_search(wordle(WORDS[:n])).solution.costs.values()) for n in (1, 2)]
    assert totals == [1, 3]
    assert adaptive_search(wordle(["batch"], ["clown"]), first="CLOWN").solution.expected_cost == 2


def test_the_pump_by_hand():
    tree = adaptive_search(PUMP).solution
    assert tree.expected_cost == pytest.approx(1 + 0.45 * 2 + 0.35 * 20)
    assert tree.indistinguishable == (("misaligned shaft", "bent shaft"),)
    assert tree.after("rattle", "Low").hypotheses == ("clogged strainer",)


def test_frames_and_untidy_files_give_the_same(tmp_path):
    import polars as pl

    untidy = tmp_path / "pump.csv"
    untidy.write_text(PUMP.read_text().replace(",", ";").replace("whine", "Whine", 1), "utf-16")
    assert "are one outcome" in read_search(untidy).notes[-1]
    for table in (untidy, pl.read_csv(PUMP)):
        assert adaptive_search(table).solution.expected_cost == pytest.approx(8.9)


def test_a_limit_still_gives_a_whole_tree():
    result = adaptive_search(wordle(WORDS, ["clamp"]), first="geese", time_limit=0)
    assert check(wordle(WORDS, ["clamp"]), result, first="geese", tol=10)


def test_the_checker_refuses_wrong_trees():
    def audit(change):
        tree = json.loads(json.dumps(adaptive_search(PUMP).to_dict()))
        change(tree["solution"]["nodes"])
        return check(PUMP, tree)

    assert audit(lambda nodes: None)
    for change, words in [
        (lambda nodes: nodes[0]["branches"].pop("quiet"), "no branch"),
        (lambda nodes: nodes[0]["branches"].update(quiet=0), "circle"),
        (lambda nodes: nodes[0].update(test="kick"), "not a test"),
        (lambda nodes: nodes[0].update(test=None), "concludes"),
    ]:
        found = audit(change)
        assert not found
        assert words in str(found.findings[0])
    dear = adaptive_search(PUMP, first="open casing")
    assert check(PUMP, dear).certificate.bound >= dear.solution.expected_cost - 8.9 > 80
    assert not check(wordle(["batch"]), {"nodes": [{"hypotheses": ["batch"]}]})


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: SearchProblem([[0, 1], [0]]), "row per hypothesis"),
        (lambda: SearchProblem([[0.0], [np.nan]]), "shows nan"),
        (lambda: read_search(PUMP, costs={"listen": 1}), 'no cost for "inlet gauge"'),
        (lambda: SearchProblem([[0], [1]], priors=[1, -1]), "at least 0"),
        (lambda: SearchProblem(PUMP), "call planning.read_search"),
        (lambda: wordle(["batch", "cat"]), r'answers\[1\]: found "cat"'),
        (lambda: adaptive_search(PUMP, first="kick"), 'no test "kick"'),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(InputError, match=words):
        call()


def test_priors_and_costs_never_pass_for_data(tmp_path):
    file = tmp_path / "pump.csv"
    file.write_text(PUMP.read_text().replace("prior", "Prior (%)").replace("cost", "Cost [min]"))
    assert adaptive_search(file).solution.expected_cost == pytest.approx(8.9)
    file.write_text("test,cost,leak,wear\nlisten,1,yes,no\nlook,2,no,no\n")
    with pytest.raises(InputError, match="row per hypothesis"):
        read_search(file)
    file.write_text("listen,look\nyes,no\nyes,yes\n")
    with pytest.raises(InputError, match="its own name"):
        read_search(file)


def test_remarks_and_second_names_never_pass_for_tests(tmp_path):
    file = tmp_path / "pump.csv"
    rows = "1,no,leak,we saw it once,no\n2,no,wear,ask Jo to see,yes\n3,yes,jam,new as of May,no"
    file.write_text(f"ID,listen,Fault,Remarks,look\n{rows}")
    problem = read_search(file)
    assert (problem.hypotheses, problem.tests) == (("leak", "wear", "jam"), ("listen", "look"))
    assert '"Remarks" is not read' in problem.notes[-1]
    file.write_text(f"no,listen,trouble,history,look\n{rows}")
    with pytest.raises(InputError, match="reads like remarks"):
        read_search(file)
    chosen = read_search(file, hypotheses="trouble", tests=["listen", "look"])
    assert (chosen.hypotheses, chosen.tests) == (problem.hypotheses, problem.tests)
    assert check(chosen, adaptive_search(chosen).solution)


def test_a_second_name_does_not_pass_for_a_test_that_settles_everything(tmp_path):
    rows = "".join(f"f{i},K-{i},{i % 2},{i // 2}\n" for i in range(6))
    (path := tmp_path / "faults.csv").write_text("fault,Teilenummer,hum,heat\n" + rows)
    with pytest.raises(InputError, match="second name"):
        read_search(path)
    assert read_search(path, tests=["hum", "heat"]).tests == ("hum", "heat")
