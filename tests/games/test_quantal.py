from dataclasses import asdict, replace

import numpy as np
import pytest

from regretless import InputError
from regretless.games import StrategicGame, check, quantal

# From pygambit 17.0.0b2: qre.logit_solve_lambda(game, 0.3), and qre.logit_estimate(counts).
GAMBIT_PROFILES = [
    (1, (3, 3), [2.51e-06, 0.0, 0.99999749, 0.0, 0.99987661, 0.00012339]),
    (
        2,
        (5, 4),
        [
            0.13292067,
            0.18073956,
            0.00296385,
            0.68195123,
            0.00142469,
            0.55620609,
            0.44261089,
            0.00118302,
            0.0,
        ],
    ),
    (3, (2, 2, 2), [0.54146625, 0.45853375, 0.53735253, 0.46264747, 0.97577336, 0.02422664]),
    (4, (3, 3, 3), [2e-08, 0.99940525, 0.00059473, 0.0, 0.0, 1.0, 0.0, 0.98487921, 0.01512079]),
]
GAMBIT_FITS = [
    (1, [[34, 8, 173], [7, 185, 22]], 0.040445502, -229.59353206),
    (2, [[51, 39, 28, 80, 27], [124, 70, 14, 11]], 0.042112379, -564.49290016),
    (3, [[92, 118], [147, 63], [135, 75]], 0.046486733, -409.14922585),
]
DILEMMA = StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])


def random_game(seed, shape, scale=1):
    tables = np.random.default_rng(seed).integers(0, 100, (len(shape), *shape))
    return StrategicGame([own * k * scale for own, k in zip(tables, (1, 3, 2), strict=False)])


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
@pytest.mark.parametrize(("seed", "shape", "expected"), GAMBIT_PROFILES)
def test_agrees_with_gambit_in_any_units(seed, shape, expected, scale):
    result = quantal(random_game(seed, shape, scale), rationality=0.3 / scale)
    assert result.status == "solved"
    assert np.concatenate(result.solution.strategies) == pytest.approx(expected, abs=2e-8)


@pytest.mark.parametrize("scale", [1, 1e-9, 1e9])
@pytest.mark.parametrize(("seed", "counts", "rationality", "likelihood"), GAMBIT_FITS)
def test_fit_agrees_with_gambit(seed, counts, rationality, likelihood, scale):
    result = quantal(random_game(seed, tuple(map(len, counts)), scale), observed=counts)
    assert result.status == "solved"
    assert result.solution.rationality * scale == pytest.approx(rationality, rel=1e-6)
    assert result.solution.log_likelihood == pytest.approx(likelihood, abs=1e-6)


@pytest.mark.parametrize("edge", [1e-2, 1e-4, 1e-7])
def test_a_near_fork_is_not_jumped(edge):
    table = [[1 + edge, 0], [0, 1]]  # The branch leads to the risk-dominant equilibrium.
    solution = quantal(StrategicGame([table, table]), rationality=10).solution
    assert solution.strategies[0][0] > 0.999
    assert not solution.forks


def test_a_true_fork_is_reported():
    game = StrategicGame([np.eye(2)] * 2)
    solution = quantal(game, rationality=50).solution
    assert solution.strategies[0] == pytest.approx([0.5, 0.5])
    assert solution.forks == pytest.approx([2], abs=1e-3)  # Where the response has slope 1.
    audit = check(game, [[1, 0], [1, 0]], question="quantal", rationality=50)
    assert audit.passed
    assert "principal branch" in audit.findings[0].message


def test_the_ends_of_the_branch():
    assert quantal(DILEMMA, rationality=0).solution.strategies[0].tolist() == [0.5, 0.5]
    assert quantal(DILEMMA, observed=[[9, 1], None]).solution.rationality == 0
    assert quantal(DILEMMA, observed=[[0, 9], [0, 9]]).status == "unbounded"
    assert quantal(DILEMMA, observed=[[1, 9], [1, 9]], time_limit=0).status == "limit"


def test_wrong_answers_fail():
    def audit(mix, **terms):
        return check(DILEMMA, [mix, mix], question="quantal", rationality=1, **terms)

    right = 1 / (1 + np.e)
    assert 0.5 - right <= audit([0.5, 0.5]).certificate.bound <= 0.5 - right + 1e-12
    assert audit([0.27, 0.73], decimals=2)
    assert not audit([0.27, 0.73])
    assert not audit([0.28, 0.72], decimals=2)
    assert not audit([2 * right, 2 - 2 * right])
    assert not audit([right, 1 - right], observed=[[1, 9], [1, 9]])


@pytest.mark.parametrize(
    "terms", [{}, {"rationality": -1}, {"rationality": np.inf}, {"observed": [[0, 0], [0, 0]]}]
)
def test_bad_terms(terms):
    with pytest.raises(InputError):
        quantal(DILEMMA, **terms)


def test_a_fit_from_a_log_verifies(cli, tmp_path):
    (log := tmp_path / "log.csv").write_text("Row,Column\n" + "wait,wait\n" * 3 + "go,go\n" * 2)
    game, saved, page = "examples/chicken.csv", tmp_path / "a.json", tmp_path / "a.html"
    flags = ["--observed", log, "--output", saved, "--report", page]
    assert f"{5 * np.log(1.5):.6g}" in cli("solve", game, "--concept", "quantal", *flags)[1]
    assert "Likelihood" in page.read_text("utf-8")
    assert cli("verify", game, saved)[0] == 0
    assert cli("verify", game, saved, "--rationality", 1)[0] == 1


def test_the_strategies_are_fields_of_the_solution():
    solution = quantal("examples/chicken.csv", rationality=1).solution
    assert list(asdict(solution))[:4] == ["players", "actions", "strategies", "payoffs"]
    assert replace(solution, strategies=tuple(np.eye(2)))["Column"] == {"wait": 0, "go": 1}


@pytest.mark.parametrize(
    "invented",
    [{"interval": [1.09, 1.1]}, {"interval": [0.5, None]}, {"log_likelihood": -40.0}],
)
def test_a_stated_fit_is_checked(invented):
    dilemma = StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
    data = quantal(dilemma, observed=(seen := [[10, 30], [10, 30]]), confidence=0.9).to_dict()
    assert check(dilemma, data)
    data["solution"] |= invented
    for terms in ({}, {"observed": seen}):
        assert "not the stated" in check(dilemma, data, **terms)._view().promise


def test_an_answer_at_another_rationality_is_told_so():
    result = quantal("examples/chicken.csv", rationality=2.5)
    found = check("examples/chicken.csv", result, rationality=2)
    assert not found
    assert "--rationality 2.5" in str(found.findings[0])
