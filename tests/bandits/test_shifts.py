import json
from datetime import date
from functools import partial

import numpy as np
import pytest

from regretless import InputError, bandits
from regretless.bandits._checkers.two_way import Layout, fit

EXAMPLE = [("A", 1, 2), ("A", 1, 3), ("B", 1, 1), ("A", 2, 12), ("B", 2, 10), ("B", 2, 11)]
POLICIES = [bandits.LinLUCB, partial(bandits.LinLUCB, index="level"), bandits.RoundRobinOLS]


def random_rows(seed, size=60, noise=1.0):
    rng = np.random.default_rng(seed)
    arms, periods = rng.integers(4, size=size), rng.integers(7, size=size)
    rewards = arms / 4 + rng.uniform(0, 20, 7)[periods] + rng.normal(0, noise, size)
    return list(zip(arms.tolist(), periods.tolist(), rewards.tolist(), strict=True))


def played(policy, means, shifts, length=2, seed=0):
    rng, rows = np.random.default_rng(seed), []
    for step in range(length * len(shifts)):
        decision = policy.choose(step // length)
        reward = means[decision.arm] + shifts[step // length] + rng.normal()
        policy.update(decision, reward)
        rows.append((decision.arm, step // length, reward))
    return rows


def test_the_example_worked_by_hand():
    found = bandits.compare_arms(EXAMPLE).solution
    assert found.arm == "A"
    assert [*found.differences, *found.errors] == pytest.approx([0, -1.5, 0, 0.5])
    assert found.noise**2 == pytest.approx(1 / 3)
    # Student's t with 3 degrees of freedom has its 95% point at 2.3534.
    assert bandits.check(EXAMPLE, "B").certificate.bound == pytest.approx(1.5 + 2.3534 / 2, 1e-4)
    policy = bandits.LinLUCB(["A", "B"], index="level")
    for arm, period, reward in EXAMPLE:
        policy.observe(arm, reward, period)
    policy._ranked(np.ones(2, dtype=bool), False)
    inverse, (effects, indices) = policy._work
    assert inverse.ravel() == pytest.approx([5 / 12, 1 / 6, 1 / 6, 2 / 3])
    assert indices + 2.5 - effects[0] == pytest.approx([3.701, 2.519], abs=1e-3)


def test_the_fit_from_cell_sums():
    cells = [0, 1, 0, 1], [0, 0, 5, 5], [2.0, 1, 1, 2], [5.0, 1, 12, 21], [13.0, 1, 144, 221]
    fitted = fit(Layout.of_sums(*map(np.array, cells)))
    assert (-np.diff(fitted.effects)[0], fitted.residual) == pytest.approx((1.5, 1))


@pytest.mark.parametrize("seed", range(4))
def test_it_equals_dense_least_squares_whatever_the_shifts(seed):
    from scipy.stats import f

    rows = random_rows(seed)
    arms, periods, rewards = map(np.array, zip(*rows, strict=True))
    design = np.hstack([np.eye(4)[arms], np.eye(7)[periods][:, 1:]])
    theta, (residual,), _, _ = np.linalg.lstsq(design, rewards)
    covariance = residual / 50 * np.linalg.inv(design.T @ design)
    found = bandits.compare_arms([(a, p, r + 1e8 * p) for a, p, r in rows]).solution
    contrasts = np.eye(10)[list(found.arms)] - np.eye(10)[theta[:4].argmax()]
    assert found.differences == pytest.approx(contrasts @ theta, abs=1e-6)
    assert found.errors**2 == pytest.approx((contrasts @ covariance @ contrasts.T).diagonal(), 1e-5)
    cells = [rewards[arms * 7 + periods == cell] for cell in set(arms * 7 + periods)]
    pure, repeats = sum(cell.var() * cell.size for cell in cells), 60 - len(cells)
    ratio = (residual - pure) / (50 - repeats) / (pure / repeats)
    assert found.interaction == pytest.approx(f.sf(ratio, 50 - repeats, repeats), 1e-4)


def test_without_noise_the_differences_are_exact():
    found = bandits.compare_arms(random_rows(0, noise=0)).solution
    assert found.differences == pytest.approx((np.array(found.arms) - 3) / 4)


def test_arms_that_never_meet_cannot_be_compared():
    rows = [("A", 1, 2), ("B", 1, 1), ("C", 2, 9), ("D", 2, 8), ("C", 2, 7)]
    with pytest.raises(InputError, match='links arm "A" to "C", "D"'):
        bandits.compare_arms(rows)
    audit = bandits.check(rows, "A", tol=100)
    assert (audit.passed, audit.certificate.kind) == (False, "none")


def test_warnings_of_interaction_and_of_too_few_pulls():
    rows = [(a, p, 5.0 * (a == p) + k / 10) for a in (0, 1) for p in (0, 1) for k in range(4)]
    mixed = bandits.compare_arms(rows)
    assert (mixed.status, mixed.certificate.bound) == ("undecided", None)
    assert "different amounts" in mixed.solution.warnings[0]
    assert not bandits.check(rows, 0, tol=100)
    few = bandits.compare_arms([("A", 1, 2), ("B", 1, 1)])
    assert (few.status, few.certificate.bound, few.solution.arm) == ("undecided", None, "A")
    json.dumps(few.to_dict(), allow_nan=False)


def test_every_form_of_table_gives_the_same(tmp_path):
    import polars as pl

    path = tmp_path / "pulls.csv"
    lines = ["Variant;Day;Score", *(f"{a};{p};{r},0" for a, p, r in EXAMPLE)]
    path.write_text("\r\n".join(lines), encoding="utf-16")
    dicts = [{"arm": a, "date": date(2024, 1, p), "reward": r} for a, p, r in EXAMPLE]
    for table in path, dicts, pl.DataFrame(dicts), iter(EXAMPLE):
        assert bandits.compare_arms(table).solution.differences == pytest.approx([0, -1.5])
    odd = dict(zip("xyz", zip(*EXAMPLE, strict=True), strict=True))
    assert bandits.compare_arms(odd, arm="x", environment="y", reward="z").solution.arm == "A"
    with pytest.raises(InputError, match='Which of "y" is the environment'):
        bandits.compare_arms(odd, arm="x", reward="z")


@pytest.mark.parametrize(
    "bad", [("A", 2, np.nan), ("A", None, 1), (np.nan, 2, 1), ("A", 2), ("A", 2, "x"), ([], 1, 1)]
)
def test_a_bad_row_is_named(bad):
    with pytest.raises(InputError, match="row 7"):
        bandits.compare_arms([*EXAMPLE, bad])


def test_check_passes_the_right_arm_and_no_other():
    rows = [("a", k < 30) for k in range(100)] + [("b", k < 80) for k in range(100)]
    assert bandits.check(rows, "b")
    wrong = bandits.check(rows, "a", tol=0.4)
    assert not wrong
    assert (wrong.findings[0].alternative, wrong.findings[0].gain) == ("b", pytest.approx(0.5))
    assert "no arm" in str(bandits.check(rows, "c").findings[0])
    with pytest.raises(InputError, match="outside the declared range"):
        bandits.check(EXAMPLE, "A", question="best_arm")
    table = random_rows(1, noise=3)
    answer = bandits.compare_arms(table).to_dict()
    assert bandits.check(table, answer)
    answer["certificate"]["bound"] /= 2
    assert not bandits.check(table, answer)


@pytest.mark.parametrize("make", POLICIES)
@pytest.mark.parametrize("arms", [4, 5])
def test_a_policy_ignores_shifts_pairs_its_arms_and_agrees_with_the_table(make, arms):
    policy, means = make(arms, rng=0), np.arange(arms) / 4
    assert (policy.best, policy.result().status) == (None, "undecided")
    rows = played(policy, means, np.arange(80) * 1e4)
    flat = played(make(arms, rng=0), means, np.zeros(80))
    assert [row[0] for row in rows] == [row[0] for row in flat]
    assert all(one[0] != two[0] for one, two in zip(rows[::2], rows[1::2], strict=True))
    live, table = policy.result(), bandits.compare_arms(sorted(rows))
    assert policy.best == live.solution.arm == table.solution.arm
    assert live.solution.differences == pytest.approx(table.solution.differences)
    assert live.solution.errors == pytest.approx(table.solution.errors)


@pytest.mark.parametrize("make", POLICIES)
def test_late_rewards_go_to_their_own_environment_through_changes_of_arms(make):
    policy, waiting = make(3, memory=2), []
    for step in range(120):
        if step == 50:
            policy.retire_arm(0)
            policy.add_arm(3)
        waiting.append((policy.choose(f"day {step // 4}"), 100.0 * (step // 4)))
        if step % 15 == 14:
            policy = bandits.Policy.from_dict(json.loads(json.dumps(policy.to_dict())))
            while waiting:
                decision, shift = waiting.pop()
                policy.update(decision.id, decision.arm + shift)
    assert policy.best == 3
    assert policy.result().solution.differences == pytest.approx([-2, -1, 0])


def test_linlucb_survives_the_shifts_that_defeat_raw_means():
    world = bandits.Shifting([0, 0, 0.5, 0, 0], lengths=2)
    policies = {"ours": partial(bandits.LinLUCB, noise=None), "raw": "round_robin"}
    curves = bandits.simulate(policies, world, horizon=200, runs=800, points=1).solution
    assert curves.curve("ours", measure="error").mean[-1] <= 0.09
    assert curves.curve("raw", measure="error").mean[-1] >= 0.5


def test_the_bound_covers_the_shortfall_after_linlucb():
    means, missed = [0, 0, 0.3, 0, 0], 0
    for seed in range(300):
        policy = bandits.LinLUCB(5, rng=seed)
        played(policy, means, np.zeros(40), seed=seed)
        result = policy.result()
        missed += 0.3 - means[result.solution.arm] > result.certificate.bound
    assert missed <= 15


def test_check_judges_a_result_at_the_confidence_that_it_claims():
    table = random_rows(1, noise=3)
    answer = bandits.compare_arms(table, confidence=0.8).to_dict()
    assert bandits.check(table, answer)
    assert not bandits.check(table, answer, confidence=0.95)
    answer["certificate"]["confidence"] = 0.999
    assert not bandits.check(table, answer)


def test_a_closing_total_is_skipped_and_mentioned(tmp_path):
    lines = ["arm,day,reward", *(f"{a},{p},{r}" for a, p, r in EXAMPLE), "Total,,39"]
    (path := tmp_path / "pulls.csv").write_text("\n".join(lines))
    found = bandits.compare_arms(path).solution
    assert found.differences == pytest.approx([0, -1.5])
    assert "Skipped row 8" in found.warnings[-1]
