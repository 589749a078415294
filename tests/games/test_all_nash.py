import json
import subprocess
import sys
from fractions import Fraction
from itertools import combinations, count

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless import games
from regretless._core import run as driver
from regretless._core.errors import InputError
from regretless._core.run import Interrupted
from regretless.games import StrategicGame, all_nash
from regretless.games._nash.checker import lists as enumeration
from regretless.games._nash.checker.lists import Batch, Ledger
from regretless.games._nash.methods import vertex_enumeration, vertices

BATTLE = [[[3, 0], [0, 2]], [[2, 0], [0, 3]]]
seeds = st.integers(0, 10**6)


def listed(game):
    result = all_nash(game if isinstance(game, StrategicGame) else StrategicGame(game))
    assert (result.status, result.solution.complete) == ("solved", True)
    assert (result.certificate.kind, result.certificate.bound) == ("exact", 0)
    found = [equilibrium.exact.strategies for equilibrium in result.solution]
    assert len(set(found)) == len(found)
    return set(found)


def solve_square(rows):
    rows = [list(map(Fraction, row)) for row in rows]
    for k in range(len(rows)):
        rows[k:] = sorted(rows[k:], key=lambda row: row[k] == 0)
        if rows[k][k] == 0:
            return None
        top = [entry / rows[k][k] for entry in rows[k]]
        rows = [[a - row[k] * b for a, b in zip(row, top, strict=True)] for row in rows]
        rows[k] = top
    return [row[-1] for row in rows]


def corners(payoffs):
    """Solve every square system of ties: each corner strategy, with its best replies."""
    rows, columns = payoffs.shape
    found = {}
    for size in range(1, min(rows, columns) + 1):
        for used in combinations(range(columns), size):
            for tied in combinations(range(rows), size):
                ties = [[*payoffs[i, list(used)], -1, 0] for i in tied]
                solution = solve_square([*ties, [1] * size + [0, 1]])
                if solution is None or min(solution[:-1]) < 0:
                    continue
                weights = dict(zip(used, solution, strict=False))
                mix = tuple(weights.get(j, Fraction(0)) for j in range(columns))
                values = payoffs.dot(mix)
                if values.max() == solution[-1]:
                    found[mix] = values == solution[-1]
    return found


def brute_force(a, b):
    xs, ys = corners(b.T), corners(a)
    return {
        (x, y)
        for x, columns in xs.items()
        for y, rows in ys.items()
        if rows[np.flatnonzero(x)].all() and columns[np.flatnonzero(y)].all()
    }


def small_game(seed, values=3):
    rng = np.random.default_rng(seed)
    return rng.integers(0, values, (2, *rng.integers(1, 6, 2))).astype(object)


@given(seeds, st.sampled_from([2, 3, 6, 1000, 10**9]))
def test_integer_games_match_brute_force(seed, values):
    a, b = small_game(seed, values)
    assert listed([a, b]) == brute_force(a, b)


@given(seeds, st.sampled_from([10**3, 10**7, 10**12, 10**15, 10**17, 10**40]))
def test_near_ties_match_brute_force(seed, scale):
    payoffs = small_game(seed) * scale
    payoffs += np.random.default_rng(seed).integers(-1, 2, payoffs.shape).astype(object)
    assert listed(payoffs) == brute_force(*payoffs)


@given(seeds)
def test_ties_among_floats_of_all_sizes_match_brute_force(seed):
    values = np.array(list(map(Fraction, [-1e200, 1e-200, 0.1, 0.3, 1e30])))
    payoffs = values[small_game(seed, 5).astype(int)][:, :4, :4]
    assert listed(payoffs.astype(float)) == brute_force(*payoffs)


@given(seeds, st.sampled_from([Fraction(1, 10**30), Fraction(7, 3), 10**30]))
def test_scale_and_shift_change_nothing(seed, scale):
    a, b = small_game(seed)
    assert listed([a * scale, b + 10**25]) == listed([a, b])


@given(seeds, st.sampled_from([2, 4, 50]))
def test_reordering_actions_and_players_changes_nothing(seed, values):
    rng = np.random.default_rng(seed)
    a, b = rng.integers(0, values, (2, 7, 7))
    rows, columns = rng.permutation(7), rng.permutation(7)
    moved = listed([b[rows][:, columns].T, a[rows][:, columns].T])
    assert moved == {
        (tuple(y[j] for j in columns), tuple(x[i] for i in rows)) for x, y in listed([a, b])
    }


@given(seeds)
def test_payoffs_floats_and_components_follow_from_the_strategies(seed):
    a, b = small_game(seed)
    found = all_nash(StrategicGame([a, b])).solution
    pairs = [equilibrium.exact.strategies for equilibrium in found]
    for equilibrium, (x, y) in zip(found, pairs, strict=True):
        assert equilibrium.exact.payoffs == (a.dot(y).dot(x), b.dot(y).dot(x))
        assert equilibrium.payoffs == tuple(map(float, equilibrium.exact.payoffs))
        assert np.concatenate(equilibrium.strategies).tolist() == list(map(float, x + y))
    linked = np.array([[p[0] == q[0] or p[1] == q[1] for p in pairs] for q in pairs])
    connected = np.linalg.matrix_power(linked, len(pairs))
    assert list(found.components) == sorted({tuple(np.flatnonzero(row)) for row in connected})


@pytest.mark.parametrize("diagonal", [[1] * 9, [10**k + 1 for k in range(9)]])
def test_coordination_has_an_equilibrium_on_every_support(diagonal):
    assert len(listed([np.diag(diagonal)] * 2)) == 2**9 - 1


def test_von_stengels_game_has_75_equilibria():
    # B. von Stengel (1999), "New maximal numbers of equilibria in bimatrix games".
    a = [
        [9504, -660, 19976, -20526, 1776, -8976],
        [-111771, 31680, -130944, 168124, -8514, 52764],
        [397584, -113850, 451176, -586476, 29216, -178761],
        [171204, -45936, 208626, -263076, 14124, -84436],
        [1303104, -453420, 1227336, -1718376, 72336, -461736],
        [737154, -227040, 774576, -1039236, 48081, -300036],
    ]
    b = [
        [72336, 48081, 29216, 14124, 1776, -8514],
        [-461736, -300036, -178761, -84436, -8976, 52764],
        [1227336, 774576, 451176, 208626, 19976, -130944],
        [-1718376, -1039236, -586476, -263076, -20526, 168124],
        [1303104, 737154, 397584, 171204, 9504, -111771],
        [-453420, -227040, -113850, -45936, -660, 31680],
    ]
    assert len(listed([a, b])) == 75


def test_a_lopsided_game_in_which_no_action_is_dominated():
    # The columns are tangents to a parabola, and the row player's better row alternates along it.
    # Each of the 199 kinks is then an equilibrium, and neither end is.
    t = np.arange(200)
    a, b = np.array([t % 2, 1 - t % 2]), np.array([-(t**2), -((199 - t) ** 2)])
    assert len(listed([a, b])) == len(listed([b.T, a.T])) == 199


def test_constant_payoffs_make_one_component_of_all_pure_profiles():
    found = all_nash(StrategicGame(np.zeros((2, 30, 20)))).solution
    assert found.components == (tuple(range(600)),)


def test_a_large_game_that_dominance_solves():
    guess = np.arange(300.0)  # Each player wants to name a little under half the other's number.
    a = -((guess[:, None] - guess / 2 + 0.1) ** 2)
    zero = (1, *[0] * 299)
    assert listed([a, a.T]) == {(zero, zero)}


def test_the_result_as_data_and_as_a_table():
    game = StrategicGame(BATTLE, players=["Ann", "Bo"], actions=[["opera", "ball"]] * 2)
    result = all_nash(game)
    data = json.loads(json.dumps(result.to_dict()))
    assert (data["question"], data["method"]) == ("all_nash", "vertex_enumeration")
    assert list(data["solution"]) == ["players", "actions", "equilibria", "components", "complete"]
    assert data["solution"]["equilibria"][2]["exact"]["payoffs"] == ["6/5", "6/5"]
    assert data["solution"]["components"] == [[0], [1], [2]]
    assert "missed no" in data["certificate"]["assumes"]
    header, *rows = result.solution._rows()
    assert header == ("equilibrium", "component", "player", "action", "probability", "exact")
    assert (len(rows), rows[-1]) == (12, (3, 3, "Bo", "ball", 0.6, "3/5"))


def assert_partial(result):
    assert (result.status, result.method) == ("limit", "vertex_enumeration")
    assert not result.solution.complete
    assert "may yet merge" in result.certificate.assumes
    assert sum(map(len, result.solution.components)) == len(result.solution)


def test_no_time_gives_an_empty_list():
    result = all_nash(StrategicGame(BATTLE), time_limit=0)
    assert_partial(result)
    assert len(result.solution) == 0


def test_ctrl_c_keeps_what_was_found(monkeypatch):
    monkeypatch.setattr(driver, "_REPORT_SECONDS", 0.0)
    calls = count()

    def interrupt(progress):
        if next(calls) == 500:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        all_nash(StrategicGame([np.eye(40)] * 2), progress=interrupt)
    assert_partial(stop.value.result)
    assert len(stop.value.result.solution) >= 40


@pytest.mark.parametrize("part", [vertices, enumeration])
def test_the_search_stops_before_memory_runs_out(monkeypatch, part):
    monkeypatch.setattr(part, "MEMORY_BYTES", 200_000)
    result = all_nash(StrategicGame([np.eye(40)] * 2))
    assert_partial(result)
    assert len(result.solution) > 0


def test_a_wide_game_takes_memory_only_for_the_edges_that_it_has(monkeypatch):
    rng = np.random.default_rng(1)
    own, other = rng.random((2, 3, 400))
    game = StrategicGame([own, other / other.sum(axis=0)])
    monkeypatch.setattr(vertices, "MEMORY_BYTES", 50_000)
    assert all_nash(game).solution.complete


def test_pure_equilibria_are_listed_before_any_search(monkeypatch):
    monkeypatch.setattr(vertices, "MEMORY_BYTES", 0)
    a, b = np.random.default_rng(0).integers(0, 2, (2, 40, 40))
    result = all_nash(StrategicGame([a, b]))
    assert_partial(result)
    assert len(result.solution) == np.sum(a & b)


def test_a_game_too_large_to_hold_exactly_is_not_started(monkeypatch):
    monkeypatch.setattr(vertex_enumeration, "MOST_CELLS", 3)
    assert_partial(all_nash(StrategicGame(BATTLE)))


@pytest.mark.parametrize(
    "wrong",
    [
        (((0, 1),), ((1, 1),)),
        (((0, 3 * 10**20 + 1), (1, 2 * 10**20)), ((0, 2), (1, 3))),
        (((0, 2),), ((0, 1),)),
        (((0, -3), (1, -2)), ((0, 2), (1, 3))),
        (((0, 1), (0, 1)), ((0, 1),)),
        (((2, 1),), ((0, 1),)),
        ((), ((0, 1),)),
    ],
)
def test_the_checker_drops_a_wrong_pair_and_doubts_the_rest(wrong):
    right = (((0, 1),), ((0, 1),))
    verdict = Ledger(StrategicGame(BATTLE)).judge(Batch([right, wrong, right], "complete"))
    assert (verdict.passed, verdict.solution.complete, len(verdict.solution)) == (False, False, 1)


def test_bare_arrays_are_refused():
    with pytest.raises(InputError, match=r"StrategicGame\(payoffs\)"):
        all_nash(BATTLE)


def test_an_unknown_method_is_refused():
    with pytest.raises(InputError, match="auto, vertex_enumeration"):
        all_nash(StrategicGame(BATTLE), method="lrs")


def test_nothing_heavy_is_imported():
    script = (
        "import sys; from regretless import games;"
        f"games.all_nash(games.StrategicGame({BATTLE}));"
        "assert not {'numba', 'scipy'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


def test_hard_games(data):
    for case in json.loads((data / "hard-games" / "cases.json").read_text()):
        expected = {tuple(tuple(map(Fraction, mix)) for mix in pair) for pair in case["equilibria"]}
        assert listed(case["payoffs"]) == expected, case["name"]


def test_gambit_games(data):
    records = json.loads((data / "gambit" / "expected.json").read_text())["games"]
    records = [record for record in records if "extreme_equilibria" in record]
    assert records
    for record in records:
        game = games.read(data / "gambit" / record["path"])
        assert len(listed(game)) == record["extreme_equilibria"], record["path"]
