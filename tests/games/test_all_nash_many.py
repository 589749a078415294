"""Every equilibrium of one player, or of three or more."""

import json
from fractions import Fraction as F
from itertools import count, product

import numpy as np
import pytest

from regretless import games
from regretless._core import run as driver
from regretless._core.errors import InputError
from regretless._core.run import Interrupted
from regretless.games import StrategicGame, all_nash
from regretless.games._nash.checker.lists import Findings, Tally
from regretless.games._nash.methods import boxes, elimination, supports


def nine():
    """McKelvey and McLennan's game with the most equilibria that a regular 2 x 2 x 2 can have."""
    payoffs = np.zeros((2, 2, 2, 3), int)
    payoffs[0, 0, 0], payoffs[1, 1, 0] = (9, 8, 12), (9, 8, 2)
    payoffs[1, 0, 1] = payoffs[0, 1, 1] = (3, 4, 6)
    return StrategicGame(np.moveaxis(payoffs, -1, 0))


def with_gains(*gains):
    """Three players, whose first action earns gain(y, z) over the second at the others' mixes."""
    payoffs = np.zeros((3, 2, 2, 2), object)
    for player, gain in enumerate(gains):
        np.moveaxis(payoffs[player], player, 0)[0] = [[gain(y, z) for z in (1, 0)] for y in (1, 0)]
    return StrategicGame(payoffs)


def drawn(shape, seed, levels=None):
    rng, size = np.random.default_rng(seed), (len(shape), *shape)
    return StrategicGame(rng.integers(0, levels, size) if levels else rng.random(size))


def firsts(found):
    return {tuple(mix[0] for mix in one.exact.strategies) for one in found if one.exact}


def points(found):
    return np.array([np.concatenate(one.strategies) for one in found])


def earnings(payoffs, mixes, player):
    values = np.moveaxis(payoffs[player], player, 0)
    for mix in reversed([*mixes[:player], *mixes[player + 1 :]]):
        values = values @ mix
    return values


def indifference(game, support, x):
    """Return the mixes at these free probabilities, and what each used action loses there."""
    mixes, x = [np.zeros(size) for size in game.shape], list(x)
    for mix, (first, *rest) in zip(mixes, support, strict=True):
        mix[rest] = [x.pop(0) for _ in rest]
        mix[first] = 1 - mix.sum()
    values = [earnings(game.payoffs, mixes, i)[list(own)] for i, own in enumerate(support)]
    return mixes, np.concatenate([own[0] - own[1:] for own in values])


def jacobian(game, support, x):
    """The equations are linear in each unknown, so unit steps give exact slopes."""
    here = indifference(game, support, x)[1]
    return np.array([indifference(game, support, x + e)[1] - here for e in np.eye(len(x))]).T


def index(game, one):
    support = [np.flatnonzero(mix) for mix in one.strategies]
    x = np.concatenate([mix[own[1:]] for mix, own in zip(one.strategies, support, strict=True)])
    return np.sign(np.linalg.det(jacobian(game, support, x))) if x.size else 1


def newton_finds(game, rng, starts):
    for _ in range(starts):
        sizes = rng.integers(1, np.add(game.shape, 1))
        if 2 * (sizes.max() - 1) > (sizes - 1).sum():  # One player has more ties than can be met.
            continue
        support = [rng.permutation(n)[:k] for n, k in zip(game.shape, sizes, strict=True)]
        x = np.concatenate([rng.dirichlet(np.ones(k))[1:] for k in sizes])
        for _ in range(8 if x.size else 0):
            losses = indifference(game, support, x)[1]
            x = np.clip(x - np.linalg.lstsq(jacobian(game, support, x), losses)[0], -1, 2)
        mixes = indifference(game, support, x)[0]
        values = [earnings(game.payoffs, mixes, i) for i in range(len(mixes))]
        regret = sum(own.max() - own @ mix for own, mix in zip(values, mixes, strict=True))
        if min(map(min, mixes)) >= 0 and regret < 1e-13:
            yield np.concatenate(mixes)


def grid_equilibria(game, steps):
    """Try every profile whose probabilities are multiples of 1 / steps, in integers."""
    grids = [
        np.array([c for c in product(range(steps + 1), repeat=size) if sum(c) == steps])
        for size in game.shape
    ]
    stable = True
    for player, values in enumerate(game.payoffs):
        for other, grid in enumerate(grids):
            if other != player:
                values = np.moveaxis(np.tensordot(grid, values, (1, other)), 0, other)
        earned = np.moveaxis(np.tensordot(grids[player], values, (1, player)), 0, player)
        stable &= earned == steps * values.max(axis=player, keepdims=True)
    for cell in np.argwhere(stable):
        yield tuple(
            tuple(F(int(own), steps) for own in grid[at])
            for grid, at in zip(grids, cell, strict=True)
        )


def assert_none_is_missed(game, found, steps):
    listed = [one.exact.strategies for one in found if one.exact]
    assert len(set(listed)) == len(listed)
    for profile in grid_equilibria(game, steps):
        support = tuple(tuple(np.flatnonzero(mix).tolist()) for mix in profile)
        assert profile in listed or support in found.continua + found.unresolved


def test_the_nine_equilibria_of_mckelvey_and_mclennan():
    result = all_nash(nine())
    assert (result.status, result.solution.complete, result.certificate.bound) == (
        "solved",
        True,
        0,
    )
    assert len(result.solution) == 9
    assert firsts(result.solution) == {
        *[(1, 1, 1), (0, 0, 1), (0, 1, 0), (1, 0, 0)],
        *[(F(1, 2), F(1, 2), 1), (F(1, 3), 1, F(1, 4)), (0, F(1, 4), F(1, 3))],
        *[(F(1, 2), F(2, 5), F(1, 4)), (F(2, 5), F(1, 2), F(1, 3))],
    }


def test_an_irrational_equilibrium_is_listed_with_a_bound():
    result = all_nash(with_gains(*[lambda y, z: 2 * y * z - 1] * 3))
    assert (result.solution.complete, firsts(result.solution)) == (True, {(0, 0, 0), (1, 1, 1)})
    assert points(result.solution)[2, ::2] == pytest.approx([0.5**0.5] * 3, abs=1e-14)
    assert result.solution[2].exact is None
    assert 0 < result.certificate.bound < 1e-13


@pytest.mark.parametrize("shape", [(2, 2, 2), (3, 2, 4), (3, 3, 3), (2, 2, 2, 2), (2,) * 5])
def test_indices_add_up_to_one_and_newton_finds_no_other(shape):
    for seed in range(4):
        found = all_nash(game := drawn(shape, seed)).solution
        assert found.complete
        assert sum(index(game, one) for one in found) == 1
    others = list(newton_finds(game, np.random.default_rng(0), 120))
    assert others
    assert all(np.abs(points(found) - one).max(axis=1).min() < 1e-8 for one in others)


@pytest.mark.parametrize(
    ("shape", "levels", "steps"), [((2, 2, 2), 3, 24), ((3, 2, 2), 4, 12), ((2, 2, 2, 2), 5, 6)]
)
def test_games_with_ties_miss_nothing_on_a_grid(shape, levels, steps):
    for seed in range(12):
        assert_none_is_missed(game := drawn(shape, seed, levels), all_nash(game).solution, steps)


def test_algebra_alone_agrees_with_intervals(monkeypatch):
    cases = [drawn((2, 2, 2), seed, levels) for seed in range(10) for levels in (None, 6)]
    expected = [all_nash(game).solution for game in cases]

    def give_up(self, systems, effort, finest):
        return [[]] * len(systems), [False] * len(systems)

    monkeypatch.setattr(boxes.Boxes, "search", give_up)
    for game, known in zip(cases, expected, strict=True):
        found = all_nash(game).solution
        assert (found.continua, found.unresolved) == (known.continua, ())
        assert np.sort(points(found), 0) == pytest.approx(np.sort(points(known), 0), abs=1e-9)


@pytest.mark.parametrize(("gap", "roots"), [(0, 1), (F(1, 10**30), 2), (-F(1, 10**30), 0)])
def test_a_double_root_is_told_from_two_roots_and_from_none(gap, roots):
    # The first two force y = z and x = 1 - z, and then the third asks for z(1 - z) = 1/4 - gap.
    game = with_gains(
        lambda y, z: y - z, lambda x, z: x + z - 1, lambda x, y: x * y - F(1, 4) + gap
    )
    found = all_nash(game).solution
    assert (found.unresolved, sum(point.all() for point in points(found))) == ((), roots)


def test_a_root_on_the_boundary_of_a_larger_support_is_listed_once():
    # The first two play matching pennies. The third's gain is 0 at their only equilibrium.
    game = with_gains(lambda y, z: 2 * y - 1, lambda x, z: 2 - z - 2 * x, lambda x, y: x - y)
    found = all_nash(game).solution
    assert (F(1, 2), F(1, 2), 1) in firsts(found)
    assert (found.complete, len(found)) == (True, len(firsts(found)))


def test_a_continuum_is_named_with_its_ends():
    # The first is indifferent. The second agrees to 1 while x >= 1/3, and the third always does.
    game = with_gains(lambda y, z: y - 1, lambda x, z: 3 * x - 1, lambda x, y: 1)
    result = all_nash(game)
    found = result.solution
    assert (result.status, found.complete, found.examined_all) == ("limit", False, True)
    assert (found.continua, found.unresolved) == ((((0, 1), (0,), (0,)),), ())
    assert firsts(found) == {(1, 1, 1), (F(1, 3), 1, 1), (0, 0, 1)}
    assert json.loads(json.dumps(found.to_dict()))["continua"] == [[[0, 1], [0], [0]]]
    audit = games.check(game, result, question="all_nash")
    assert (audit.passed, audit.undecided) == (False, True)
    assert "infinitely many" in str(audit.findings[0])
    assert not games.check(game, list(found[1:]), question="all_nash").undecided


def test_what_neither_method_settles_is_left_open(monkeypatch):
    monkeypatch.setattr(elimination, "_EFFORT", 0)
    game = with_gains(lambda y, z: y - z, lambda x, z: x + z - 1, lambda x, y: 4 * x * y - 1)
    found = all_nash(game).solution
    assert not found.complete
    assert ((0, 1),) * 3 in found.unresolved


def test_a_flat_game_stops_once_many_supports_are_open(monkeypatch):
    monkeypatch.setattr(supports, "MOST_CONTINUA", 50)
    found = all_nash(StrategicGame(np.zeros((3, 6, 6, 6)))).solution
    assert (len(found), len(found.continua), found.examined_all) == (216, 50, False)


@pytest.mark.parametrize("scale", [F(1, 10**200), 10**200])
def test_scale_shift_and_a_huge_penalty_change_nothing(scale):
    payoffs = np.array(nine().payoffs).astype(int).astype(object) * scale + 7
    payoffs = np.concatenate([payoffs, payoffs[:, :1] - 10**280], axis=1)
    found = all_nash(StrategicGame(payoffs)).solution
    assert (found.complete, firsts(found)) == (True, firsts(all_nash(nine()).solution))


def test_one_player_mixes_the_best_actions():
    found = all_nash(StrategicGame([[3, 1, 3]])).solution
    assert (found.complete, found.components) == (True, ((0, 1),))
    assert points(found).tolist() == [[1, 0, 0], [0, 0, 1]]


def test_limits_keep_what_was_found(monkeypatch):
    assert all_nash(nine(), time_limit=0).status == "limit"
    with monkeypatch.context() as patch:
        patch.setattr(supports, "MOST_CELLS", 7)
        found = all_nash(nine()).solution
    assert (len(found), found.complete, found.examined_all) == (4, False, False)
    monkeypatch.setattr(driver, "_REPORT_SECONDS", 0.0)
    calls = count()

    def interrupt(progress):
        if next(calls) == 3000:
            raise KeyboardInterrupt

    with pytest.raises(Interrupted) as stop:
        all_nash(drawn((6, 6, 6), 0), progress=interrupt)
    assert len(stop.value.result.solution) > 0
    assert not stop.value.result.solution.complete


@pytest.mark.parametrize("mix", [{1: F(1)}, {0: F(1, 2), 1: F(1, 2)}, {0: 0.999, 1: 0.001}])
def test_the_checker_drops_a_wrong_profile_and_doubts_its_support(mix):
    right = ({0: F(1)},) * 3
    wrong, support = (mix, *right[1:]), (tuple(mix), (0,), (0,))
    for findings in Findings([right, wrong]), Findings([right], [(support, wrong)]):
        verdict = Tally(nine()).judge(findings._replace(last=True))
        found = verdict.solution
        assert (verdict.passed, len(found), found.continua, found.unresolved) == (
            False,
            1,
            (),
            (support,),
        )


@pytest.mark.parametrize("suffix", [".json", ".csv"])
def test_verify_passes_the_list_and_fails_a_shorter_one(cli, tmp_path, suffix):
    game, answer = "examples/market_entry.csv", tmp_path / f"all{suffix}"
    code, out, _ = cli("solve", game, "--all", "--output", answer, "--report", tmp_path / "a.html")
    assert (code, "The list is complete: 7 equilibria" in out) == (0, True)
    assert cli("verify", game, answer, "--all")[0] == 0
    assert cli("verify", game, answer, "--all", "--time-limit", 0)[0] == 3
    lines = [
        ",".join(["NE", *(f"{p:.6f}" for p in one)]) for one in points(all_nash(game).solution)
    ]
    for listed, code in (lines, 0), (lines[:-1], 1), ([*lines[:-1], lines[0]], 1):
        (short := tmp_path / "lines.txt").write_text("\n".join(listed))
        assert cli("verify", game, short, "--all")[0] == code


def test_each_method_is_for_its_number_of_players():
    with pytest.raises(InputError, match="auto, support_enumeration"):
        all_nash(nine(), method="vertex_enumeration")


def test_gambit_games_of_three_or_more_players(data):
    found = {}
    for path in sorted((data / "gambit").rglob("*.[ne]fg")):
        if path.stat().st_size < 3000 and len((game := games.read(path)).players) > 2:
            if max(games.to_strategic(game).shape if path.suffix == ".efg" else [0]) > 4:
                continue  # Hundreds of continua, which take a second.
            found[path.name] = solution = all_nash(game).solution
            assert solution.complete or solution.continua, path
            assert not solution.unresolved, path
            assert games.check(game, solution).passed, path
    assert len(found["2x2x2_nfg_from_local_max_cut_2_pure_1_mixed_eq.nfg"]) == 3
    assert found["sec5.nfg"].continua  # Nau, Gomez Canovas and Hansen 2004 give it a curve of them.
