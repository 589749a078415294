"""Commitments and coverages, against brute force by an outside solver and hand calculations."""

import itertools
from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from scipy.optimize import linprog

from regretless import InputError, games
from regretless.games import SecurityGame, StrategicGame, check, stackelberg
from regretless.games._stackelberg import checker
from regretless.games._stackelberg.methods.dual_simplex import Programs
from regretless.games._stackelberg.methods.origami import Defence, best_plan
from regretless.games._stackelberg.model import Leading

TEXTBOOK = StrategicGame([[[2, 4], [1, 3]], [[1, 0], [0, 1]]])


def brute_force(tables, prior, margin=0.0):
    best = None
    for replies in itertools.product(*(range(a.shape[1]) for a, _ in tables)):
        gain = sum(p * a[:, j] for p, (a, _), j in zip(prior, tables, replies, strict=True))
        rows = np.hstack(
            [np.delete(b, j, 1) - b[:, [j]] for (_, b), j in zip(tables, replies, strict=True)]
        ).T
        found = linprog(-gain, rows, np.full(len(rows), -margin), np.ones((1, gain.size)), [1])
        if found.status == 0 and (best is None or -found.fun > best):
            best = -found.fun
    return best


def agrees(result, truth):
    if truth is None:
        return result.status == "infeasible"
    found = result.solution
    close = abs(found.payoffs[0] - truth) < 1e-7 and found.upper_bound >= truth - 1e-9
    return result.status == "solved" and close


def draw(rng, shape, ties):
    return rng.integers(-2, 3, shape).astype(float) if ties else rng.normal(size=shape)


def security(table, resources):
    names = ("defender_covered", "defender_uncovered", "attacker_covered", "attacker_uncovered")
    return SecurityGame(**dict(zip(names, table, strict=True)), resources=resources)


def targets(rng, size, ties):
    table = draw(rng, (4, size), ties)
    return np.vstack([np.sort(table[:2], axis=0)[::-1], np.sort(table[2:], axis=0)])


@pytest.mark.parametrize("method", ["multiple_lps", "exact_multiple_lps", "auto", "dobss"])
def test_tables_agree_with_brute_force(method):
    for seed in range(36):
        rng = np.random.default_rng(seed)
        count, size, margin = 1 + seed % 3, rng.integers(1, 8), 0.3 * (seed % 5 == 0)
        widths = rng.integers(1, 4 if count > 1 else 9, count)
        tables = [draw(rng, (2, size, width), seed % 2) for width in widths]
        prior = rng.dirichlet(np.ones(count))
        truth, types = brute_force(tables, prior, margin), list(map(StrategicGame, tables))
        if truth is None and method == "dobss":
            continue
        result = stackelberg(types, prior=prior, margin=margin, method=method)
        assert agrees(result, truth), seed
        assert method == "dobss" or result.certificate.assumes is None
        assert check(types, result).passed == (truth is not None)


@pytest.mark.parametrize("opposition", [0, 0.9, 1])
@pytest.mark.parametrize("ties", [False, True])
def test_larger_tables_at_any_scale(opposition, ties):
    a, b = draw(np.random.default_rng(1), (2, 30, 30), ties)
    b = (1 - opposition) * b - opposition * a
    truth, plain = brute_force([(a, b)], [1]), stackelberg(StrategicGame([a, b]))
    assert agrees(plain, truth)
    for ours, theirs in [(1e-9, 1e-9), (1e9, 1e9), (1e-9, 1e9)]:
        result = stackelberg(StrategicGame([a * ours, b * theirs]))
        assert (result.status, result.method) == ("solved", "multiple_lps")
        assert result.solution.payoffs[0] / ours == pytest.approx(truth, abs=1e-8)
        assert ties or np.allclose(result.solution.strategies[0], plain.solution.strategies[0])


def test_the_leader_does_no_worse_than_in_any_equilibrium():
    for seed in range(20):
        game = StrategicGame(draw(np.random.default_rng(seed), (2, 4, 4), seed % 2))
        for leader in (0, 1):
            most = max(found.payoffs[leader] for found in games.all_nash(game).solution)
            assert stackelberg(game, leader=leader).solution.payoffs[leader] >= most - 1e-12


def test_a_reply_that_is_worse_by_a_hair_is_not_counted_on():
    game = StrategicGame([[[0, 9], [1, 9]], [[1, 1 - 1e-15], [0, -1e-15]]])
    assert stackelberg(game).solution.payoffs[0] == 1


def test_a_solvers_word_is_named_and_limits_keep_true_bounds():
    rng = np.random.default_rng(0)
    types, prior = [StrategicGame(rng.random((2, 4, 4))) for _ in range(5)], [0.2] * 5
    trusted, proved = (stackelberg(types, prior=prior, method=m) for m in ("dobss", "auto"))
    assert "HiGHS" in trusted.certificate.assumes
    assert agrees(trusted, proved.solution.payoffs[0])
    early = stackelberg(types, prior=prior, time_limit=0)
    assert early.status == "limit"
    assert early.solution.payoffs[0] + early.certificate.bound >= proved.solution.payoffs[0]


def test_wrong_commitments_fail():
    for mix, loss in [([0, 1], 0.5), ([1, 0], 1.5), ([0.51, 0.49], 1.99)]:
        audit = check(TEXTBOOK, mix, question="stackelberg")
        assert not audit.passed
        assert loss <= audit.certificate.bound + 1e-15 <= loss + 1e-9
    assert not check(TEXTBOOK, [0.5, 0.6], question="stackelberg")
    assert not check(TEXTBOOK, [0.5, 0.5], question="stackelberg", margin=0.2)
    assert check(TEXTBOOK, [0.4, 0.6], question="stackelberg", margin=0.2)
    greedy = checker.Proposal(np.array([1.0, 0.0]), (1,))
    assert not checker.assess_commitment(Leading(TEXTBOOK, 0, None, 0), greedy).passes(None)


def test_false_witnesses_never_lower_the_bound():
    rng = np.random.default_rng(0)
    problem, game = Leading(TEXTBOOK, 0, None, 0), security(targets(rng, 6, False), 2)
    plan, truth = best_plan(Defence(game, 0.0)), stackelberg(game).solution.payoffs[0]
    for _ in range(100):
        witnesses = {(j,): ((np.arange(2), rng.normal(size=2)),) for j in (0, 1)}
        assert checker.ceiling(problem, witnesses, 1e-10) >= 3.5 / 3
        order = plan.order if rng.random() < 0.5 else np.repeat(plan.order[:3], 2)
        forged = replace(plan, order=order, last=rng.integers(6, size=6))
        assert checker.assess_coverage(game, 0.0, forged).ceiling >= truth


@pytest.mark.parametrize("margin", [0, 0.25])
def test_security_games_agree_with_their_expanded_tables(margin):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        size = rng.integers(1, 6)
        table, resources = targets(rng, size, seed % 3), rng.integers(0, size + 1)
        patrols = np.array([p for p in np.ndindex((2,) * size) if sum(p) <= resources])
        expanded = [np.where(patrols, *table[:2]), np.where(patrols, *table[2:])]
        truth = brute_force([expanded], [1], margin)
        assert agrees(stackelberg(security(table, resources), margin=margin), truth), seed
        for scale in (1e-9, 1e9) if truth is not None else ():
            result = stackelberg(security(table * scale, resources), margin=margin * scale)
            assert result.status == "solved", seed
            assert result.solution.payoffs[0] / scale == pytest.approx(truth, abs=1e-7), seed


def test_wrong_coverages_fail():
    game = security([[0, 0], [-4, -1], [0, 0], [3, 1]], 1)
    assert check(game, [0.75, 0.25], question="stackelberg")
    assert not check(game, [0.9, 0.3], question="stackelberg")
    even = check(game, [0.5, 0.5], question="stackelberg")
    assert not even.passed
    assert even.certificate.bound == pytest.approx(2 - 0.75)


def test_patrols_match_the_coverage():
    found = stackelberg(security(targets(np.random.default_rng(3), 12, False), 3)).solution
    patrols = found.schedules(4000, rng=1)
    assert all(len(set(patrol)) == len(patrol) == 3 for patrol in patrols)
    seen = Counter(itertools.chain(*patrols))
    assert np.allclose([seen[name] / 4000 for name in found.targets], found.coverage, atol=0.03)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: stackelberg([TEXTBOOK] * 2), "need a prior"),
        (lambda: stackelberg([TEXTBOOK] * 2, prior=[0.5, 0.6]), "add up to 1"),
        (lambda: stackelberg(TEXTBOOK, leader="Ann"), "not a player"),
        (lambda: stackelberg(StrategicGame(np.zeros((3, 2, 2, 2)))), "3 players"),
        (lambda: security([[0], [1], [0], [1]], 1), "swapped"),
        (lambda: security([[np.nan], [1], [0], [1]], 1), "must be a number"),
    ],
)
def test_bad_input(call, words):
    with pytest.raises(InputError, match=words):
        call()


@pytest.mark.parametrize("margin", [0.0, 0.002])
def test_screening_spares_programs_and_keeps_the_optimum(monkeypatch, margin):
    a, noise = np.random.default_rng(0).random((2, 70, 70))
    b, solve, solved = noise / 10 - a, Programs.solve, []
    monkeypatch.setattr(Programs, "solve", lambda *args: solved.append(args) or solve(*args))
    result = stackelberg(StrategicGame([a, b]), margin=margin)
    assert result.method == "multiple_lps"
    assert agrees(result, brute_force([(a, b)], [1.0], margin))
    assert len(solved) < 25


def test_a_nearly_zero_sum_game_needs_few_programs(monkeypatch):
    a, noise = np.random.default_rng(0).random((2, 70, 70))
    b, solve, solved = noise / 1000 - a, Programs.solve, []
    monkeypatch.setattr(Programs, "solve", lambda *args: solved.append(args) or solve(*args))
    assert agrees(stackelberg(StrategicGame([a, b])), brute_force([(a, b)], [1.0], 0.0))
    assert len(solved) < 12


def test_check_passes_its_time_limit_on():
    a, noise = np.random.default_rng(0).random((2, 40, 40))
    game = StrategicGame([a, noise / 10 - a])
    best = stackelberg(game).solution
    assert check(game, best).passed
    hurried = check(game, best, time_limit=0)
    assert (hurried.passed, hurried.undecided) == (False, True)
    assert "cut short" in hurried.findings[-1].message


@pytest.mark.parametrize(("patrol", "passes"), [("a", True), ("ab", False), ("c", False)])
def test_patrols_must_fit_the_coverage(patrol, passes):
    game = SecurityGame(
        defender_covered=[0, 0, 0],
        defender_uncovered=[-4, -4, -1],
        attacker_covered=[0, 0, 0],
        attacker_uncovered=[4, 4, 1],
        resources=1,
        targets=["a", "b", "c"],
    )
    answer = {"coverage": [0.5, 0.5, 0.0], "schedules": [list(patrol)]}
    assert check(game, answer, question="stackelberg").passed == passes


def test_patrols_are_fresh_unless_their_seed_is_given():
    found = stackelberg(security(targets(np.random.default_rng(0), 12, False), 3)).solution
    first, second = found.schedules(60), found.schedules(60)
    assert first != second
    assert found.schedules(60, rng=first.seed) == first


@pytest.mark.parametrize("method", ["auto", "multiple_lps", "dobss"])
def test_a_type_that_never_comes_need_not_meet_the_margin(method):
    indifferent = games.StrategicGame([TEXTBOOK.payoffs[0], np.zeros((2, 2))])
    result = stackelberg([TEXTBOOK, indifferent], prior=[1, 0], margin=0.2, method=method)
    # By hand: the follower's lead is 1 - 2p, so p = 0.4, and the leader gets 3 + p.
    assert result.status == "solved"
    assert result.solution.payoffs[0] == pytest.approx(3.4)
    assert games.check([TEXTBOOK, indifferent], result).passed
    assert stackelberg([TEXTBOOK, indifferent], prior=[0.9, 0.1], margin=0.2).status == "infeasible"


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_targets_come_from_a_frame_and_answers_go_by_name(library):
    frame = pytest.importorskip(library).read_csv("examples/targets.csv")
    game = games.read_targets(frame, resources=2)
    assert "<td>-10</td>" in game._repr_html_()
    assert stackelberg(game).solution["Car park"] == 0
    assert stackelberg(TEXTBOOK).solution["Column"] == {"1": 0, "2": 1}
