from dataclasses import replace
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import exactly, true_regrets, uniform

from regretless import InputError, games
from regretless.games import StrategicGame

KICKS = StrategicGame.zero_sum(
    [["58.30", "94.97"], ["92.91", "69.92"]],
    players=["Kicker", "Keeper"],
    actions=[["left", "right"]] * 2,
)
BATTLE = StrategicGame([[[3, 0], [0, 2]], [[2, 0], [0, 3]]])


def test_names_who_gains_how_much_by_what():
    audit = games.check(KICKS, [[1, 0], [1, 0]])
    (finding,) = audit.findings
    assert (audit.passed, finding.who, finding.alternative) == (False, "Kicker", "right")
    assert finding.gain == pytest.approx(92.91 - 58.30)
    assert Fraction("34.61") <= audit.certificate.bound < 34.61 + 1e-12


@given(
    st.integers(0, 2**32),
    st.sampled_from([(3, 3), (9, 20), (40, 2), (4, 5, 4), (3, 3, 3, 3)]),
    st.sampled_from([-280, -30, 0, 30, 250]),
    st.sampled_from([0, 1, 3, 8, 14, 30]),
    st.booleans(),
    st.booleans(),
)
def test_bound_is_true_and_tight(seed, shape, scale, shift, as_floats, solved):
    rng = np.random.default_rng(seed)
    tables = exactly(rng.integers(-1000, 1000, (len(shape), *shape))) / 997
    tables = (tables + 10**shift) * Fraction(10) ** scale
    tables = tables.astype(float) if as_floats else tables
    game = StrategicGame(tables)
    answer = [rng.dirichlet(np.full(n, 0.05)) for n in shape]
    answer = games.nash(game).solution.strategies if solved else answer
    truth = sum(true_regrets(tables, answer))
    spread = sum(table.max() - table.min() for table in exactly(tables))
    assert truth <= games.check(game, answer).certificate.bound <= truth + spread / 10**10


def test_each_player_is_held_to_their_own_range():
    game = StrategicGame([np.array([[1, -1], [-1, 1]]) * 1e-20, [[-1e9, 1e9], [1e9, -1e9]]])
    answer = [[0.5, 0.5], [1, 0]]
    assert not games.check(game, answer).passed
    assert games.check(game, answer, tol=1e-19).passed


def test_exact_arithmetic_decides_what_floats_cannot():
    game = StrategicGame.zero_sum(np.eye(9))
    assert games.check(game, [[Fraction(1, 9)] * 9] * 2, tol=0).certificate.kind == "exact"
    nudged = [Fraction(1, 9) + Fraction(k - 4, 10**30) for k in range(9)]
    assert not games.check(game, [nudged] * 2, tol=0).passed


@pytest.mark.parametrize(
    "answer",
    [
        {"Keeper": {"left": "2505/5966", "right": "3461/5966"}, "Kicker": ["121/314", "193/314"]},
        [pd.Series({"right": 193 / 314, "left": 121 / 314}), pd.Series([2505, 3461]) / 5966],
        games.nash(KICKS),
        games.nash(KICKS, exact=True).solution,
        games.all_nash(KICKS),
    ],
)
def test_forms_of_an_answer(answer):
    audit = games.check(KICKS, answer)
    assert (audit.passed, audit.findings) == (True, ())


@pytest.mark.parametrize("first", [[0.6, 0.6], [1.5, -0.5], [np.nan, 1], [0, 0], [np.inf, 0]])
def test_non_probabilities_fail_with_no_bound(first):
    audit = games.check(KICKS, [first, [0.5, 0.5]])
    assert (audit.passed, audit.certificate.kind, audit.certificate.bound) == (False, "none", None)
    assert audit.findings[0].who == "Kicker"


def test_a_solvers_negative_zero_is_forgiven():
    assert games.check(BATTLE, [[1, -1e-17], [1, 0]]).passed


@pytest.mark.parametrize(
    "answer", [[[1, 0]], [[1, 0, 0], [1, 0]], ["left", "up"], {"Kicker": "left"}, 3, [1, 0]]
)
def test_an_answer_to_another_game_fails(answer):
    audit = games.check(KICKS, answer)
    assert (audit.passed, audit.certificate.measure) == (False, "a malformed answer")


@pytest.mark.parametrize(
    ("kicker", "decimals", "passed"),
    [(0.3854, 4, True), (0.3854, None, False), (0.3855, 4, False), (0.4, 1, False)],
)
def test_only_a_true_rounding_is_allowed_for(kicker, decimals, passed):
    answer = [[kicker, 1 - kicker], np.round([0.4199, 0.5801], decimals or 4)]
    audit = games.check(KICKS, answer, decimals=decimals)
    assert audit.passed == passed
    assert audit.certificate.bound > 1e-4


@given(st.integers(0, 2**32), st.sampled_from([(4, 4), (12, 9), (3, 3, 3)]), st.booleans())
def test_rounded_equilibria_pass(seed, shape, ties):
    tables = [np.round(3 * table) if ties else table for table in uniform(shape, seed)]
    game = StrategicGame(tables)
    printed = [mix.round(4) for mix in games.nash(game).solution.strategies]
    assert games.check(game, printed, decimals=4).passed


def test_pure_question():
    assert games.check(BATTLE, ["1", "1"], question="pure_nash").passed
    assert not games.check(BATTLE, [[0.6, 0.4], [0.4, 0.6]], question="pure_nash").passed
    none = games.pure_nash(KICKS)
    assert games.check(KICKS, none, question="pure_nash").passed
    assert not games.check(BATTLE, none, question="pure_nash").passed


def test_one_entry_does_not_stand_for_two_equilibria_that_nearly_coincide():
    table = [[1, 0], [0, 10**9]]  # The mixed equilibrium is within 1e-9 of the first pure one.
    game, pure = games.StrategicGame([table, table]), [[[1, 0], [1, 0]], [[0, 1], [0, 1]]]
    assert not games.check(game, pure, question="all_nash").passed
    assert games.check(game, games.all_nash(game)).passed


def test_a_list_must_be_complete_for_the_all_question():
    listed = [["1", "1"], ["2", "2"], [[0.6, 0.4], [0.4, 0.6]]]
    assert games.check(BATTLE, listed, question="all_nash").passed
    audit = games.check(BATTLE, listed[:2], question="all_nash")
    assert not audit.passed
    assert 'Row: "1" 0.6, "2" 0.4' in audit.findings[0].message
    assert not games.check(BATTLE, [*listed, ["1", "2"]], question="all_nash").passed


@pytest.mark.parametrize("question", [games.all_nash, games.pure_nash])
def test_a_list_is_held_to_its_own_question(question):
    assert games.check(problem=KICKS, answer=question(KICKS)).passed
    dominant = question(StrategicGame([[[1, 1], [0, 0]], [[1, 0], [1, 0]]]))
    assert games.check(BATTLE, dominant, question="nash").passed
    for answer in (dominant, dominant.solution):
        assert "The list lacks" in games.check(BATTLE, answer).findings[0].message
    assert games.check(BATTLE, replace(dominant.solution, complete=False)).passed


def test_decimals_must_be_whole():
    with pytest.raises(InputError, match="decimals must be a whole number"):
        games.check(BATTLE, ["1", "1"], decimals=2.5)


def test_a_needed_probability_may_round_to_zero():
    game = StrategicGame(
        [[[2, 2, 1], [9, 7, -(10**6)], [6, 1, 9]], [[8, 7, 7], [3, 4, 4], [0, 8, 3]]]
    )
    assert games.check(game, [[0.5, 0.5, 0], [0.2, 0.8, 0]], decimals=4).passed


def test_an_extreme_payoff_lets_no_real_gain_pass():
    game = StrategicGame([[[3, 0], [5, 1], [-1e10, -1e10]], [[3, 5], [0, 1], [-1e10, -1e10]]])
    audit = games.check(game, ["1", "1"])
    assert (audit.passed, [finding.gain for finding in audit.findings]) == (False, [2, 2])


def test_an_equilibrium_is_matched_by_its_labels():
    table = pd.DataFrame([[58, 95], [93, 70]], index=["left", "right"], columns=["l", "r"])
    result = games.nash(StrategicGame.zero_sum(table), exact=True)
    assert games.check(StrategicGame.zero_sum(table.iloc[::-1]), result).passed
    assert games.check(StrategicGame.zero_sum(table), result.solution.exact).passed
    assert games.check(BATTLE, games.pure_nash(BATTLE).solution[:1]).passed


def test_regret_at_a_temperature():
    pennies = games.StrategicGame.zero_sum([[1, -1], [-1, 1]])
    audit = games.check(pennies, [[1, 0], [0.5, 0.5]], temperature=2)
    # By hand: the row player forgoes the entropy of a coin, and the column player's best is
    # 2 log(exp(1/2) + exp(-1/2)) where even play earns 2 log 2.
    gains = [finding.gain for finding in audit.findings[1:]]
    assert gains == pytest.approx([2 * np.log(2), 2 * np.log(np.cosh(0.5))])
    assert (audit.passed, audit.certificate.bound) == (False, pytest.approx(1))
    assert games.check(pennies, [[0.5, 0.5]] * 2, temperature=2).passed
    assert games.check(pennies, [[0.5, 0.7]] * 2, temperature=2).certificate.bound is None


@pytest.mark.parametrize("question", ["stackelberg", "correlated", "quantal", "sink"])
def test_a_solution_names_its_question_and_stray_options_are_refused(question):
    chicken = games.StrategicGame([[[6, 2], [7, 0]], [[6, 7], [2, 0]]])
    terms = {"rationality": 1} if question == "quantal" else {}
    solution = getattr(games, question)(chicken, **terms).solution
    assert games.check(chicken, solution, time_limit=60).passed
    for stray in ("temperature", "weights"):
        with pytest.raises(InputError, match=f"{stray} does not apply"):
            games.check(chicken, solution, **{stray: 1})
