import json
from fractions import Fraction
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.optimize import linprog
from scipy.sparse import csr_array

from regretless import InputError, games

EXAMPLES = Path(__file__).parents[2] / "examples"
REMATCH, FISHERY = EXAMPLES / "rematch.csv", EXAMPLES / "fishery.csv"
WORTH = (73**0.5 - 7) / 2  # By hand: v = (3 + v/2) / (4 + v/2).


def random_arrays(seed, players, states=3, most=3, ties=False, zero_sum=False):
    rng = np.random.default_rng(seed)
    shapes = [tuple(rng.integers(1, most + 1, players)) for _ in range(states)]
    draw = (
        (lambda size: rng.integers(3, size=size)) if ties else (lambda size: rng.normal(size=size))
    )
    payoffs = [draw((players, *shape)) for shape in shapes]
    moves = [rng.dirichlet(np.full(states, 0.3), shape) for shape in shapes]
    if ties:
        moves = [np.eye(states)[own.argmax(axis=-1)] for own in moves]
    return [np.stack([own[0], -own[0]]) for own in payoffs] if zero_sum else payoffs, moves


def values_of(payoffs, moves, profile, discount):
    """A row for each state."""
    rewards, chain = [], []
    for paid, move, mixes in zip(payoffs, moves, profile, strict=True):
        joint = np.array([np.prod(own) for own in product(*mixes)])
        rewards.append(paid.reshape(len(paid), -1) @ joint)
        chain.append(joint @ move.reshape(len(joint), -1))
    return np.linalg.solve(np.eye(len(chain)) - discount * np.array(chain), rewards)


def true_gain(payoffs, moves, profile, discount):
    """Try every pure stationary policy of every player."""
    now, gains = values_of(payoffs, moves, profile, discount), []
    for player in range(len(payoffs[0])):
        for policy in product(*(np.eye(len(mixes[player])) for mixes in profile)):
            changed = [
                [*mixes[:player], pure, *mixes[player + 1 :]]
                for mixes, pure in zip(profile, policy, strict=True)
            ]
            gains.append((values_of(payoffs, moves, changed, discount) - now)[:, player].max())
    return max(gains)


def matrix_value(table):
    m, n = table.shape
    rows, sums = np.c_[-table.T, np.ones(n)], [[1] * m + [0]]
    return -linprog([0] * m + [-1], rows, [0] * n, sums, [1], [(0, 1)] * m + [(None, None)]).fun


def edited(tmp_path, path, *changes):
    text = path.read_text()
    for old, new in changes:
        assert old in text
        text = text.replace(old, new)
    (copy := tmp_path / "game.csv").write_text(text)
    return copy


def test_the_game_that_repeats_in_one_cell():
    result = games.stochastic_nash(REMATCH, discount=0.5)
    solution = result.solution
    assert result.status == "solved"
    assert solution.values["play"] == pytest.approx((WORTH, -WORTH), abs=1e-12)
    assert abs(solution.values["play"][0] - WORTH) <= solution.value_error < 1e-8
    assert solution["play"]["Row"]["top"] == pytest.approx(1 / (4 + WORTH / 2))
    assert (solution.values["end"], solution["end"]) == ((0, 0), {"Row": {}, "Column": {}})


@pytest.mark.parametrize("discount", [0, 0.9, 0.9999])
def test_the_big_match_is_worth_half_a_unit_a_step(discount):
    """Blackwell and Ferguson 1968: the first player stops with probability (1 - g) / (2 - g)."""
    stay, won, lost = np.eye(3)
    game = games.StochasticGame(
        [np.eye(2), [[1]], [[0]]], [[[stay, stay], [lost, won]], [[won]], [[lost]]]
    )
    result = games.stochastic_nash(game, discount=discount)
    assert result.status == "solved"
    assert result.solution.values["1"][0] == pytest.approx(0.5 / (1 - discount))
    assert result.solution.strategies["1"][0][1] == pytest.approx((1 - discount) / (2 - discount))


@pytest.mark.parametrize("ties", [False, True])
@pytest.mark.parametrize("seed", range(6))
def test_zero_sum_values_satisfy_shapleys_equation(seed, ties):
    payoffs, moves = random_arrays(seed, 2, states=8, most=7, ties=ties, zero_sum=True)
    result = games.stochastic_nash(games.StochasticGame(payoffs, moves), discount=0.99)
    assert (result.status, result.method) == ("solved", "policy_iteration")
    values = np.array([own[0] for own in result.solution.values.values()])
    swept = [matrix_value(u[0] + 0.99 * p @ values) for u, p in zip(payoffs, moves, strict=True)]
    assert swept == pytest.approx(values, abs=1e-6)


def test_a_long_ring_on_which_newtons_method_alone_cycles():
    rng, states = np.random.default_rng(0), 1200
    targets = (np.arange(states).repeat(27) + rng.integers(-1, 2, 27 * states)) % states
    chances = rng.dirichlet(np.ones(3), 9 * states).ravel()
    moves = csr_array((chances, targets, np.arange(0, 27 * states + 1, 3)))
    payoffs = rng.random((states, 3, 3))
    result = games.stochastic_nash(games.StochasticGame(payoffs, moves), discount=0.99)
    assert result.status == "solved"
    values = np.array([own[0] for own in result.solution.values.values()])
    tables = payoffs + 0.99 * (moves @ values).reshape(payoffs.shape)
    assert list(map(matrix_value, tables[::60])) == pytest.approx(values[::60], abs=1e-6)


@pytest.mark.parametrize("method", ["stage_iteration", "logit"])
@pytest.mark.parametrize(("players", "ties"), [(2, False), (2, True), (3, False), (4, True)])
@pytest.mark.parametrize("seed", range(3))
def test_no_pure_policy_gains_on_a_general_sum_answer(seed, players, ties, method):
    payoffs, moves = random_arrays(seed, players, ties=ties)
    result = games.stochastic_nash(
        games.StochasticGame(payoffs, moves), discount=0.9, method=method
    )
    profile = list(result.solution.strategies.values())
    assert result.status == "solved"
    assert true_gain(payoffs, moves, profile, 0.9) - 1e-13 <= result.certificate.bound < 1e-7
    apart = values_of(payoffs, moves, profile, 0.9) - list(result.solution.values.values())
    assert np.abs(apart).max() <= result.solution.value_error + 1e-13


@pytest.mark.parametrize("seed", range(8))
def test_the_audit_finds_the_true_gain_from_a_random_profile(seed):
    payoffs, moves = random_arrays(seed, 2 + seed % 2)
    rng = np.random.default_rng(seed)
    profile = [[rng.dirichlet(np.ones(n)) for n in own.shape[1:]] for own in payoffs]
    audit = games.check(games.StochasticGame(payoffs, moves), profile, discount=0.95)
    gain = true_gain(payoffs, moves, profile, 0.95)
    assert not audit.passed
    assert gain <= audit.certificate.bound <= gain + 1e-9
    assert max(finding.gain for finding in audit.findings) == pytest.approx(gain)


def test_the_bound_covers_a_gain_of_one_rounding_error():
    better, discount = np.nextafter(1e6, 2e6), 0.999
    game = games.StochasticGame([[[1e6], [better]]], [np.ones((2, 1, 1))])
    gain = (Fraction(better) - 10**6) / (1 - Fraction(discount))
    audit = games.check(game, [[[1, 0], [1]]], discount=discount, tol=0)
    assert not audit.passed
    assert gain <= audit.certificate.bound < 0.1


@pytest.mark.parametrize("zero_sum", [False, True])
def test_a_limit_keeps_a_true_bound(zero_sum):
    payoffs, moves = random_arrays(1, 2, zero_sum=zero_sum)
    result = games.stochastic_nash(games.StochasticGame(payoffs, moves), discount=0.9, time_limit=0)
    profile = list(result.solution.strategies.values())
    assert result.status == "limit"
    assert 0 < true_gain(payoffs, moves, profile, 0.9) <= result.certificate.bound
    apart = values_of(payoffs, moves, profile, 0.9) - list(result.solution.values.values())
    assert np.abs(apart).max() <= result.solution.value_error


def test_a_tolerance_beyond_floats_ends_as_a_limit():
    result = games.stochastic_nash(REMATCH, discount=0.5, tol=0)
    assert result.status == "limit"
    assert result.certificate.bound < 1e-12


@pytest.mark.parametrize(("scale", "shift"), [(1e-9, 0), (1e12, 0), (1, 1e5), (-0.0, 7)])
@pytest.mark.parametrize("zero_sum", [False, True])
def test_units_do_not_matter(scale, shift, zero_sum):
    payoffs, moves = random_arrays(2, 2, zero_sum=zero_sum)
    game = games.StochasticGame([own * scale + shift for own in payoffs], moves)
    result = games.stochastic_nash(game, discount=0.9)
    assert result.status == "solved"
    profile = list(result.solution.strategies.values())
    assert not scale or true_gain(payoffs, moves, profile, 0.9) < 1e-6


def test_a_huge_penalty_does_not_loosen_the_answer(tmp_path):
    rows = "play,fall,left,end,1,-1e12\nplay,fall,right,end,1,-1e12\nplay,top,left"
    game = edited(tmp_path, REMATCH, ("play,top,left", rows))
    result = games.stochastic_nash(game, discount=0.5)
    assert result.solution.values["play"][0] == pytest.approx(WORTH, abs=1e-9)
    assert not games.check(game, {"play": ["top", "left"]}, discount=0.5)


def test_the_order_of_rows_and_columns_does_not_matter():
    frame = pd.read_csv(FISHERY)
    first = games.stochastic_nash(frame, discount=0.9)
    shuffled = frame.sample(frac=1, random_state=0).iloc[:, [6, 3, 2, 4, 0, 1, 5]]
    assert games.check(shuffled, first).passed
    assert games.check(shuffled, first.to_frame(), discount=0.9).passed
    assert first.solution.actions["scarce"] == (("rest", "light"),) * 2


def test_a_payoff_is_earned_on_its_own_outcome_and_rounded_chances_are_rescaled(tmp_path):
    rows = "s,a,b,s,0.333,9\ns,a,b,won,0.333,3\ns,a,b,lost,0.333,0\n"
    (game := tmp_path / "game.csv").write_text(f"state,X,Y,next_state,probability,payoff\n{rows}")
    result = games.stochastic_nash(game, discount=0.5, terminal=["won", "lost"])
    assert result.solution.values["s"][0] == pytest.approx(4 / (1 - 0.5 / 3))
    assert "rescaled" in " ".join(result.notes)


def test_one_payoff_column_belongs_to_the_player_that_it_names(tmp_path):
    game = edited(tmp_path, REMATCH, ("payoff", "Column payoff"))
    solution = games.stochastic_nash(game, discount=0.5).solution
    assert solution.players == ("Column", "Row")
    assert solution.values["play"][0] == pytest.approx(WORTH)


def written(tmp_path, text):
    (game := tmp_path / "game.csv").write_text(text.replace("|", "\n") + "\n")
    return game


NUMBERED = "0,0,0,0,1,3{0}|0,0,1,end,1,0{0}|0,1,0,end,1,0{0}|0,1,1,end,1,1{0}"


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("state,a1,a2,next_state,trans_prob,payoff|" + NUMBERED.format(""), (WORTH, -WORTH)),
        ("state,a1,a2,next_state,p,payoff,discount|" + NUMBERED.format(",.5"), (WORTH, -WORTH)),
        ("state,X,Y,next_state,w,payoff|0,a,b,0,.5,3|0,a,b,end,.5,3", (4, -4)),
        ("state,X,Y,next_state,win_prob|0,a,b,0,.5", (1, -1)),
        ("state,attacker,defender,next_state,def_reward,att_reward|0,a,b,0,30,3", (6, 60)),
    ],
)
def test_columns_are_told_by_what_they_hold(tmp_path, text, values):
    solution = games.stochastic_nash(written(tmp_path, text), discount=0.5).solution
    assert solution.values["0"] == pytest.approx(values)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("state,X,Y,next_state,pr,payoff|s,c,c,s,0.5,1", "look like probabilities"),
        ("state,X,Y,next_state,pr,damage|s,c,c,s,0.5,7", "look like probabilities"),
        ("state,X,Y,next_state,w,u1,u2|s,c,c,s,0.5,1,2", "look like probabilities"),
        ("state,X,Y,next_state,profit,surplus|s,a,b,s,3,1|s,a,c,s,0,2", '"Y payoff"'),
        ("state,a1,a2,next_state,p,payoff,stock|" + NUMBERED.format(",7"), "stock.*or neither"),
        ("state,X,Y,next_state,payoff|war,a,b,war,3|war,a,c,wra,0", "--terminal"),
        ("state,X,Y,next_state,payoff|high,a,b,high,3|high,a,c,hi,0", "--terminal"),
    ],
)
def test_doubts_stop_the_reading(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        games.stochastic_nash(written(tmp_path, text), discount=0.5)


@pytest.mark.parametrize("rows", ["", "|t,a,b,t,4"])
def test_an_answer_carries_its_terminal_states(cli, tmp_path, rows):
    game = written(tmp_path, f"state,X,Y,next_state,payoff|s,a,b,t,3{rows}")
    result = games.stochastic_nash(game, discount=0.5, terminal=["t"])
    assert result.solution.values["s"] == pytest.approx((3, -3))
    assert games.check(game, result)
    (saved := tmp_path / "answer.json").write_text(json.dumps(result.to_dict()))
    code, out, _ = cli("verify", game, saved)
    assert code == 0
    assert 'play ends at "t"' in out


@pytest.mark.parametrize(
    "answer",
    [
        '{"strategies": [[1, 0], [0, 1]], "values": [2, 7]}',
        '{"strategies": [[1, 0], [0, 1]], "populations": [5, 5], "steps": 9, "weak": true,'
        ' "actions": [["wait", "go"], ["wait", "go"]]}',
        "state,player,action,probability|1,Row,wait,1|1,Column,go,1",
    ],
)
def test_further_keys_do_not_take_a_nash_answer_elsewhere(cli, tmp_path, answer):
    out = cli("verify", EXAMPLES / "chicken.csv", written(tmp_path, answer), "--json")[1]
    assert json.loads(out)["question"] == "nash"


def test_a_cell_may_hold_both_payoffs(tmp_path):
    text = 'state,X,Y,next_state,payoffs\ns,a,b,s,"(3, 1)"\n'
    (game := tmp_path / "game.csv").write_text(text)
    assert games.stochastic_nash(game, discount=0.5).solution.values["s"] == pytest.approx((6, 2))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (("play,bottom,left,end,1,0\n", ""), 'Row plays "bottom" and Column plays "left"'),
        (("left,play,1", "left,play,0.9"), "row 2: the probabilities .* add up to 0.9"),
        (("left,play,1", "left,plya,1"), '"plya", which has no actions.*\n.*--terminal'),
        (("left,play,1", "left,Play 2,1"), "not marked terminal"),
        (("top,right,end", "top,,end"), "row 3, column 3 .* empty"),
        (("1,3", "1,three"), "row 2, column 6"),
        (("payoff", "cost"), "maximise"),
        (("next_state", "then"), "no column is named next_state"),
    ],
)
def test_faults_in_the_table_are_named(tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        games.stochastic_nash(edited(tmp_path, REMATCH, change), discount=0.5)


def test_a_state_that_may_be_cut_from_a_series_must_be_marked(tmp_path):
    game = edited(tmp_path, REMATCH, ("play", "0"), ("end", "1"))
    with pytest.raises(InputError, match="--terminal"):
        games.stochastic_nash(game, discount=0.5)
    result = games.stochastic_nash(game, discount=0.5, terminal="1")
    assert result.solution.values["0"][0] == pytest.approx(WORTH)


def test_a_state_that_was_renamed_in_one_column_does_not_end_play(tmp_path):
    with pytest.raises(InputError, match='"scarce", which has no actions'):
        games.stochastic_nash(edited(tmp_path, FISHERY, ("\nscarce", "\nlean")), discount=0.9)


@pytest.mark.parametrize(
    ("payoffs", "moves", "message"),
    [
        ([[1, 2]], [[[1]]], r"payoffs\[0\] has shape"),
        ([[[1]]], [[[0.5, 0.5]]], r"transitions\[0\] has shape"),
        ([[[1]]], [[[[0.5]]]], "add up to 0.5"),
        ([[[np.nan]]], [[[[1]]]], "finite"),
        (None, None, "array of numbers"),
    ],
)
def test_faults_in_arrays_are_named(payoffs, moves, message):
    with pytest.raises(InputError, match=message):
        games.StochasticGame(payoffs, moves)


@pytest.mark.parametrize(
    ("top", "value", "passed"),
    [(0.228, 0.772, True), (0.229, 0.772, False), (0.228, 0.775, False), (0.25, 0.75, False)],
)
def test_a_rounded_answer_passes_only_if_an_equilibrium_rounds_to_it(top, value, passed):
    mixes = [[top, round(1 - top, 3)]] * 2
    answer = {"strategies": {"play": mixes}, "values": {"play": [value, -value]}}
    assert games.check(REMATCH, answer, discount=0.5).passed == passed
    assert not games.check(REMATCH, answer, discount=0.5, tol=1e-6)


@pytest.mark.parametrize(
    "answer",
    [
        {},
        {"play": [[1, 0]]},
        {"play": [[0.7, 0.7], [1, 0]]},
        {"play": [[1.5, -0.5], [1, 0]]},
        {"play": ["top", "middle"]},
        {"strategies": {"play": ["top", "left"]}, "values": {"play": [[1], [2]]}},
    ],
)
def test_a_malformed_answer_gets_no_bound(answer):
    audit = games.check(REMATCH, answer, discount=0.5)
    assert (audit.passed, audit.certificate.bound) == (False, None)


@pytest.mark.parametrize("flags", [["--discount", 0.5], ["--discount=0.5", "--concept", "nash"]])
def test_a_discount_chooses_the_question(cli, flags):
    code, out, _ = cli("solve", REMATCH, *flags, "--json")
    assert code == 0
    assert json.loads(out)["solution"]["values"]["play"] == pytest.approx([WORTH, -WORTH])


@pytest.mark.parametrize(
    "flags", [[], ["--all"], ["--layout", "long"], ["--concept", "stochastic"]]
)
def test_without_a_discount_solve_asks_for_one(cli, flags):
    code, _, err = cli("solve", REMATCH, *flags)
    assert code == 2
    assert "--discount" in err


def test_solve_sends_a_table_for_one_player_to_plan(cli):
    code, _, err = cli("solve", EXAMPLES / "machine.csv", "--discount", 0.9)
    assert code == 2
    assert "use plan" in err


@pytest.mark.parametrize(
    ("model", "answer", "question"),
    [
        (REMATCH.read_text(), '{"play": ["top", "left"]}', "stochastic_nash"),
        (REMATCH.read_text(), "state,player,action,probability\nplay,Row,top,1", "stochastic_nash"),
        ("state,action,next_state,reward\ns,go,s,1", '{"s": "go"}', "optimal_policy"),
        ("from,a,to,reward\ns,go,s,1", '{"s": "go"}', "optimal_policy"),
        ("state,action,next_state,reward\ns,go,s,1", "state,action\ns,go", "optimal_policy"),
    ],
)
def test_verify_tells_a_game_from_a_plan(cli, tmp_path, model, answer, question):
    (tmp_path / "model.csv").write_text(model)
    (tmp_path / "answer.txt").write_text(answer)
    files = tmp_path / "model.csv", tmp_path / "answer.txt"
    assert json.loads(cli("verify", *files, "--discount", 0.5, "--json")[1])["question"] == question


def test_a_loss_is_drawn_and_a_wrong_value_named():
    game = games.StochasticGame([[[1]]], [[[[1]]]])
    result = games.stochastic_nash(game, discount=0.5)
    (figure,) = result._view().charts()[0].figures
    assert [chart.bars[0].length for chart in figure.charts] == [1, -1]
    data = result.to_dict()
    data["solution"]["values"] = {"1": [3, -3]}
    assert games.check(game, data)._view().promise.endswith("a stated value is wrong.")
