import json
import re
from fractions import Fraction
from itertools import product

import numpy as np
import pandas as pd
import pytest
from flint import arb, arb_series, ctx

from regretless import InputError, games
from regretless._cli.routes import audited
from regretless._core.view import Dot, Drawing
from regretless.games._evolution.checker import paths
from regretless.games._evolution.methods import dop853
from regretless.games._evolution.populations import Field, populations_of, state_of

HAWK_DOVE = [[-1, 2], [0, 1]]
CYCLE = np.array([[0, -1, 1], [1, 0, -1], [-1, 1, 0]])
HAWK_DOVE_FILE = ",hawk,dove\nhawk,-1,2\ndove,0,1\n"
EVOLUTION = "--concept", "evolution"


@pytest.fixture
def saved(tmp_path):
    def save(text, name="game.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return save


def stable(game, **options):
    found = games.stable_strategies(game, **options).solution
    assert found.complete
    return sorted([share for own in mix.shares for share in own] for mix in found.mixes)


def taylor(table, start, end, steps):
    """Solve the equation for the shares themselves by power series, to about 25 digits."""
    with ctx.workprec(120):
        cap, ctx.cap = ctx.cap, 22
        shares = [arb(str(share)) for share in start]
        for _ in range(steps):
            x = [arb_series([share], prec=1) for share in shares]
            for _ in range(21):
                earned = [sum(int(a) * y for a, y in zip(row, x, strict=True)) for row in table]
                mean = sum(a * y for a, y in zip(earned, x, strict=True))
                parts = zip(shares, x, earned, strict=True)
                x = [first + (y * (a - mean)).integral() for first, y, a in parts]
            step = arb(end) / steps
            shares = [sum(c * step**k for k, c in enumerate(y.coeffs())).mid() for y in x]
        ctx.cap = cap
    return np.array(list(map(float, shares)))


def test_hawks_follow_the_closed_form():
    result = games.replicator(HAWK_DOVE, 0.1, duration=1)
    path = result.solution
    assert round(path["1"][-1], 6) == 0.185593
    # x' = x (1 - x) (1 - 2x), so x (1 - x) / (1 - 2x)^2 grows as exp(t).
    exact = (1 - (1 + 4 * 0.09 / 0.64 * np.exp(path.times)) ** -0.5) / 2
    assert (np.abs(path["1"] - exact) <= path.errors).all()
    assert result.certificate.bound < 1e-10


@pytest.mark.parametrize("seed", range(3))
def test_the_bound_covers_the_error_of_good_and_spoilt_paths(seed):
    rng = np.random.default_rng(seed)
    table, start, times = rng.integers(-2, 3, (3, 3)), [0.2, 0.3, 0.5], np.linspace(0, 3, 41)
    exact, problem = taylor(table, start, 3, 40), populations_of(table, None, None)
    field = Field(problem, state_of(problem, start, ""))
    *_, logs = dop853(field, times)
    for drift in (0, 1e-9, 1e-5):
        spoilt = logs + drift * times[:, None] * rng.normal(size=3)
        shares, errors = paths.enclosure(field, times, spoilt)
        assert np.abs(shares[-1] - exact).max() <= errors[-1] <= 1e-10 + 300 * drift


def test_the_weights_are_as_the_bound_assumes():
    assert np.abs(paths.integrals()).sum(axis=1).max() < 9 / 8


def test_a_cycle_keeps_its_invariant_and_a_small_bound():
    result = games.replicator(CYCLE, [0.5, 0.3, 0.2], duration=100)
    assert result.solution.shares[0].prod(axis=1) == pytest.approx(0.03, abs=1e-11)
    assert result.certificate.bound < 1e-9  # Gronwall's inequality would give exp(100).


def test_a_share_that_underflows_comes_back_on_time():
    # The log-odds of the first action rise by exactly 1 per unit of time.
    path = games.replicator([[1, 1], [0, 0]], [1e-200, 1], duration=200 * np.log(10)).solution
    assert path.shares[0][-1] == pytest.approx([0.5, 0.5], abs=1e-8)


def test_three_populations_follow_their_own_payoffs():
    payoffs = np.random.default_rng(0).normal(size=(3, 2, 3, 4))
    x, y, z = start = [np.arange(1, n + 1) / (n * (n + 1) / 2) for n in (2, 3, 4)]
    earned = [
        np.einsum("abc,b,c", payoffs[0], y, z),
        np.einsum("abc,a,c", payoffs[1], x, z),
        np.einsum("abc,a,b", payoffs[2], x, y),
    ]
    path = games.replicator(games.StrategicGame(payoffs), start, duration=1e-5).solution
    for shares, first, own in zip(path.shares, start, earned, strict=True):
        assert (shares[-1] - first) / 1e-5 == pytest.approx(first * (own - first @ own), abs=1e-4)


def test_scale_shift_and_absent_actions_change_nothing():
    plain = games.replicator(HAWK_DOVE, 0.1, duration=1).solution.shares[0][-1]
    table = np.array([[-1, 2, 0], [0, 1, 0], [10**9] * 3]) * 1000 + 10**15
    path = games.replicator(table, [0.1, 0.9, 0], duration=1e-3).solution
    assert path.shares[0][-1] == pytest.approx([*plain, 0], abs=1e-11)


def test_a_saddle_is_not_called_solved_but_an_exact_rest_is():
    coordination = games.StrategicGame([np.eye(2)] * 2)
    result = games.replicator(coordination, [0.3, 0.7], duration=100, populations=2)
    assert result.status == "limit"
    assert games.check(coordination, result, populations=2).undecided
    resting = games.replicator([[2, 0], [0, 1]], Fraction(1, 3), duration=500)
    assert (resting.status, resting.solution["1"][-1]) == ("solved", 1 / 3)


def test_wrong_paths_fail():
    def audit(times, hawks, **terms):
        shares = [[[share, 1 - share] for share in hawks]]
        return games.check(
            HAWK_DOVE, {"times": times, "shares": shares}, question="evolution", **terms
        )

    assert audit([0, 1], [0.1, 0.185593])
    assert audit([1], [0.185593], start=0.1)
    euler = audit([0, 1], [0.1, 0.172])
    assert (euler.passed, euler.undecided) == (False, False)
    assert euler.certificate.bound == pytest.approx(0.013593, abs=1e-6)
    assert not audit([0, 1], [0.1, 0.185593], duration=2)
    assert not audit([0, 1], [0.1, 0.185593], start=0.2)
    assert not audit(list(range(30)), [1e-9] * 30)  # Each step alone is nearly right.
    assert audit([1, 0], [0.185593, 0.1]).certificate.bound is None


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (HAWK_DOVE, [[0.5, 0.5]]),
        ([[2, 0], [0, 1]], [[0, 1], [1, 0]]),
        (CYCLE, []),
        (CYCLE - np.eye(3), [[Fraction(1, 3)] * 3]),
        (CYCLE + np.eye(3), []),
        ([[1, 1], [1, 1]], []),
        ([[1, 1], [1, 0]], [[1, 0]]),
        ([[5]], [[1]]),
        # Against the first, both others tie. The form is copositive, but not definite.
        ([[0, 0, 0], [0, -1, -5], [0, -5, -1]], [[1, 0, 0]]),
        # It repels each of the others alone, but not the two together.
        ([[0, 0, 0], [0, -1, 3], [0, 3, -1]], [[0, 0.5, 0.5]]),
    ],
)
def test_stable_strategies_worked_by_hand(table, expected):
    assert stable(table) == expected


def test_a_cone_with_five_edges():
    # Horn's matrix is copositive, with zeros such as (1, 1, 0, 0, 0).
    horn = np.array([np.roll([1, -1, 1, 1, -1], shift) for shift in range(5)])
    for extra, expected in (0, False), (1, True):
        table = np.pad(-100 * horn - extra * np.eye(5, dtype=int), (1, 0))
        assert games.stable_strategies(table, mix="1").solution.mixes[0].stable == expected


@pytest.mark.parametrize("size", [3, 4])
def test_verdicts_agree_with_the_definition_in_games_full_of_ties(size):
    rng = np.random.default_rng(size)
    grid = np.array([own for own in product(range(13), repeat=size) if sum(own) == 12])
    for _ in range(60):
        table = rng.integers(-1, 2, (size, size))
        listed, against = stable(table), (grid @ table * grid).sum(axis=1)
        for x in rng.permutation(grid):
            if (table @ x).max() * 12 > x @ table @ x:
                continue
            mix = [Fraction(int(own), 12) for own in x]
            verdict = games.stable_strategies(table, mix=mix).solution.mixes[0]
            assert verdict.stable == (mix in listed)
            if verdict.stable:
                ties = (grid @ table @ x == x @ table @ x) & (grid != x).any(axis=1)
                assert (against < grid @ table.T @ x)[ties].all()
            else:
                y, own = np.array(verdict.mutant[0]), np.array(mix)
                assert (y.sum(), y.min() >= 0, (y != own).any()) == (1, True, True)
                assert (y @ table @ own, y @ table @ y) >= (own @ table @ own, own @ table @ y)
            if rng.random() < 0.2:
                break


def test_a_concave_game_has_its_one_equilibrium():
    table = np.random.default_rng(1).integers(-9, 9, (25, 25)) - 50 * np.eye(25, dtype=int)
    (mix,) = stable(table)
    assert (table @ np.array(mix)).max() == mix @ table @ mix
    assert 0 in mix


def test_between_populations_only_strict_equilibria_are_stable():
    assert stable(HAWK_DOVE, populations=2) == [[0, 1, 1, 0], [1, 0, 0, 1]]
    assert stable([[1, 1], [1, 0]], populations=2) == []
    assert not games.check(HAWK_DOVE, [0.5, 0.5], question="evolution", populations=2)


def test_wrong_verdicts_fail():
    table = [[2, 0], [0, 1]]
    right = games.stable_strategies(table).to_dict()["solution"]

    def audit(answer, **terms):
        return games.check(table, answer, question="stable_strategies", **terms)

    assert audit(right)
    assert "leaves out" in str(audit(right | {"mixes": right["mixes"][1:]}).findings[0])
    assert audit(right | {"mixes": right["mixes"][1:], "complete": False})
    assert "invades" in str(audit(["1/3", "2/3"]).findings[0])
    assert not audit({"mixes": [{"shares": [[1, 0]], "stable": False}]})
    unstable = {"shares": [[0.5, 0.5]], "stable": False}
    assert audit({"mixes": [unstable | {"mutant": [[1, 0]]}]})
    assert not audit({"mixes": [unstable | {"mutant": [[0, 1]]}]})
    assert not audit([1, 0], mix=[0, 1])
    assert not audit(games.replicator(table))


@pytest.mark.parametrize(
    "text",
    [
        HAWK_DOVE_FILE,
        "-1,2\n0,1\n",
        ",dove,Hawk\nhawk,2,-1\ndove,1,0\n",
        "hawk,dove\n-1,2\n0,1\n",
        "Focal \\ Opponent,hawk,dove\nhawk,-1,2\ndove,0,1\n",
        ',dove,hawk\nhawk,"2, 0","-1, -1"\ndove,"1, 1","0, 2"\n',
    ],
)
def test_a_biologists_matrix_is_a_symmetric_game(saved, text):
    for game in (path := saved(text), games.read(path)):
        result = games.replicator(game, 0.1, duration=1)
        assert round(result.solution.shares[0][-1, 0], 6) == 0.185593
        assert "One population plays against itself." in result.notes
        assert not any("(zero-sum)" in note for note in result.notes)


def test_frames_and_arrays_are_read_alike(tmp_path):
    np.save(tmp_path / "game.npy", HAWK_DOVE)
    labelled = pd.DataFrame(HAWK_DOVE, ["hawk", "dove"], ["hawk", "dove"])
    for game in (tmp_path / "game.npy", pd.DataFrame(HAWK_DOVE), labelled, np.array(HAWK_DOVE)):
        assert stable(game) == [[0.5, 0.5]]


def test_a_zero_sum_game_stays_one_and_doubt_is_settled_by_the_user(saved):
    assert stable(games.StrategicGame.zero_sum(HAWK_DOVE)) == [[0, 1, 1, 0]]
    assert stable(HAWK_DOVE, matrix="zero-sum") == [[0, 1, 1, 0]]
    for text in (",left,right\nup,-1,2\ndown,0,1\n", "Kicker/Keeper,a,b\na,-1,2\nb,0,1\n"):
        with pytest.raises(InputError, match="--matrix symmetric or --matrix zero-sum"):
            stable(saved(text))
        assert stable(saved(text), matrix="symmetric") == [[0.5, 0.5]]


@pytest.mark.parametrize(
    ("words", "said"),
    [
        ("--start 0.1,0.3", "add up to 0.4"),
        ("--start 0.1 0.3", "--populations"),
        ("--start hawk=0.1,owl=0.9", '"owl"'),
        ("--start 1.5,-0.5", "between"),
        ("--start nan,1", "finite"),
        ("--duration 1e9", "Shorten --duration"),
        ("--duration 0", "duration"),
        ("--mix 0.5 --duration 1", "--mix"),
        ("--populations 3", "must be 2"),
    ],
)
def test_bad_flags_are_explained(cli, saved, words, said):
    code, _, err = cli("solve", saved(HAWK_DOVE_FILE), *EVOLUTION, *words.split())
    assert (code, said in err) == (2, True)


def test_a_rounded_mix_is_said_to_be_rounded(cli, saved):
    game = saved("0,1\n2,0\n")

    def verdict(*words):
        result = json.loads(cli("solve", game, *EVOLUTION, "--json", "--mix", *words)[1])
        return result["solution"]["mixes"][0]["stable"], "rounded" in str(result["read_as"])

    assert verdict("1/3,2/3") == (True, False)
    assert verdict("0.33,0.67") == (True, True)
    assert verdict("0.33,0.67", "--tol", "0") == verdict("0.3") == (False, False)


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("[0.5, 0.5]", 0),
        ("[[0.5, 0.5], [0.5, 0.5]]", 0),
        ("[[1, 0], [0, 1]]", 1),
        ('{"dove": 1}', 1),
        ("dove,hawk\n1/2,1/2\n", 0),
        ("action,share\nhawk,0.5\ndove,0.5\n", 0),
        ("action,share\nhawk,0.45\ndove,0.55\n", 1),
        ("NE,1/2,1/2,1/2,1/2\n", 0),
        ("stable,hawk,dove\n", 1),
        ('"","time","dove","hawk"\n"1",0,0.9,0.1\n"2",1,0.814407,0.185593\n', 0),
        ("hawk,dove,time\n0.1,0.9,0\n0.185593,0.814407,1\n", 0),
        ("time,hawk,dove\n0,0.1,0.9\n1,0.1857,0.8143\n", 1),
        ("time,hawk,dove,owl\n0,0.1,0.8,0.1\n", 1),
        ("time,hawk,dove,note\n0,0.1,0.9,start\n", 0),
        ("share,action,note\n0.5,dove,a\n0.5,hawk,b\n", 0),
        ("player,action,probability\nRow,hawk,1\nColumn,dove,1\n", 1),
    ],
)
def test_verify_reads_answers_from_elsewhere(cli, saved, text, code):
    found, out, err = cli("verify", saved(HAWK_DOVE_FILE), saved(text, "answer.txt"), *EVOLUTION)
    assert found == code, out + err


@pytest.mark.parametrize("words", [[], ["--duration", "1"]])
def test_actions_may_be_named_like_our_columns(cli, saved, tmp_path, words):
    game, answer = saved(",time,stable\ntime,-1,3\nstable,0,1\n"), tmp_path / "answer.csv"
    assert cli("solve", game, *EVOLUTION, *words, "--output", answer)[0] == 0
    assert cli("verify", game, answer, *EVOLUTION)[0] == 0


@pytest.mark.parametrize(
    ("game", "populations", "rests", "stables"),
    [(HAWK_DOVE, 1, 3, 1), (CYCLE, 1, 4, 0), (HAWK_DOVE, 2, 5, 2)],
)
def test_the_phase_plot_marks_the_rest_points(tmp_path, game, populations, rests, stables):
    result = games.stable_strategies(game, populations=populations)
    (drawing,) = (own for part in result._view().charts() for own in part.figures)
    assert isinstance(drawing, Drawing)
    radii = [mark.radius for mark in drawing.marks if isinstance(mark, Dot)]
    assert (radii.count(6), radii.count(4.2)) == (rests, rests - stables)
    result.report(tmp_path / "page.html")
    assert len(re.findall("<circle", (tmp_path / "page.html").read_text("utf-8"))) == len(radii)
    assert len(result.plot().axes[0].patches) > len(radii)


@pytest.mark.parametrize("ask", [games.stable_strategies, games.replicator])
@pytest.mark.parametrize(
    ("header", "terms"),
    [
        (",h,d", {"populations": 2}),
        (",h,d", {"matrix": "zero-sum"}),
        (",x,y", {"matrix": "symmetric"}),
    ],
)
def test_an_answer_carries_its_options(cli, tmp_path, ask, header, terms):
    (game := tmp_path / "game.csv").write_text(f"{header}\nh,-1,2\nd,0,1\n")
    result = ask(game, **terms)
    assert games.check(game, result)
    (saved := tmp_path / "answer.json").write_text(json.dumps(result.to_dict()))
    assert cli("verify", game, saved)[0] == 0


@pytest.mark.parametrize(("share", "passes"), [(0.1856, True), (0.19, True), (0.1857, False)])
def test_a_rounded_path(tmp_path, share, passes):
    # By hand, x (1 - x) / (1 - 2x)^2 grows as e^t, which takes 0.1 to 0.185593 at time 1.
    path = tmp_path / "path.csv"
    path.write_text(f"time,hawk,dove\n0,0.1,0.9\n1,{share},{1 - share:.4g}\n")
    assert games.check("examples/hawk_dove.csv", path, question="evolution").passed is passes
    assert not games.check("examples/hawk_dove.csv", path, question="evolution", tol=1e-6)


@pytest.mark.parametrize("text", ["stable,hawk,dove\nyes,0.5,0.5\n", "time,hawk,dove\n0,0.1,0.9\n"])
def test_our_tables_find_their_question(tmp_path, text):
    (path := tmp_path / "answer.csv").write_text(text)
    assert audited(["verify", "examples/hawk_dove.csv", str(path)]).entry.concepts == ["evolution"]
