"""Strategic games beside their peers: python benchmarks/games.py [SECTION ...]

One thread, warm, wall-clock medians. Our times include the checker; nobody's include building
the game object, unless a column says so. A peer's answer counts only if it is an equilibrium.
"""

from timing import duration, heading, in_turns, ratio, row, run_sections, timed  # isort: skip

import os
import shutil
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path
from statistics import mean, median

import numpy as np
import workloads

from regretless import games
from regretless.games import StrategicGame

PEER_TOLERANCE = 1e-5
PEER_SECONDS = 120.0


def ours(game, question=games.nash):
    question(game)
    seconds, result = timed(lambda: question(game))
    assert result.status == "solved", result
    return seconds, result


def counted(game, seconds, strategies):
    """A wrong answer counts as never finishing."""
    mixes = [np.maximum(mix, 0) / np.maximum(mix, 0).sum() for mix in map(np.array, strategies)]
    tol = PEER_TOLERANCE * np.ptp(game.payoffs[0])
    return seconds if games.check(game, mixes, tol=tol).passed else np.inf


def highs_minimax(table, solver):
    import highspy
    from scipy.sparse import csc_array

    m, n = table.shape
    matrix = csc_array(np.block([[table, -np.ones((m, 1))], [np.ones((1, n)), 0]]))
    highs = highspy.Highs()
    options = {"output_flag": False, "presolve": "off", "threads": 1, "time_limit": PEER_SECONDS}
    for name, value in {**options, "solver": solver}.items():
        highs.setOptionValue(name, value)
    highs.passModel(
        *(n + 1, m + 1, matrix.nnz, 1, 1, 0.0, np.append(np.zeros(n), 1)),
        *(np.append(np.zeros(n), -np.inf), np.full(n + 1, np.inf)),
        *(np.append(np.full(m, -np.inf), 1), np.append(np.zeros(m), 1)),
        *(matrix.indptr, matrix.indices, matrix.data, np.zeros(n + 1, np.int32)),
    )

    def run():
        highs.clearSolver()
        highs.run()
        solution = highs.getSolution()
        return -np.array(solution.row_dual[:m]), solution.col_value[:n]

    return run


def zero_sum_row(name, table):
    from quantecon.optimize import minmax

    minmax(np.eye(2))
    game = StrategicGame.zero_sum(table)
    peers = {"HiGHS interior point": highs_minimax(table, "ipm")}
    if len(table) <= 1000:  # Beyond this both simplex methods take minutes, and lose.
        peers["HiGHS simplex"] = highs_minimax(table, "simplex")
        peers["QuantEcon"] = lambda: minmax(table, max_iter=40 * len(table))[1:]
    times = {peer: counted(game, *timed(call)) for peer, call in peers.items()}
    best = min(times, key=times.get)
    seconds, result = ours(game)
    peer = f"{duration(times[best])}, {best}"
    row(name, duration(seconds), result.method, peer, ratio(times[best], seconds))


def zero_sum():
    heading("Random zero-sum", "regretless", "Method", "Fastest peer", "Speed-up")
    for n in (500, 1000, 2000):
        zero_sum_row(f"{n} x {n}", workloads.uniform((n, n))[0])


def structured():
    heading("Zero-sum, about 500 actions", "regretless", "Method", "Fastest peer", "Speed-up")
    for name, table in workloads.structured().items():
        zero_sum_row(name, table)


def bimatrix():
    from quantecon import game_theory

    heading("Random bimatrix, 20 games", "regretless", "QuantEcon", "Speed-up")
    for n in (200, 500):
        mine, theirs = [], []
        for seed in range(20):
            a, b = workloads.uniform((n, n), 2, seed)
            game = StrategicGame([a, b])
            peer = game_theory.NormalFormGame([game_theory.Player(a), game_theory.Player(b.T)])
            call = partial(game_theory.lemke_howson, peer, capping=10)
            call()
            theirs.append(counted(game, *timed(call, 0.3)))
            mine.append(ours(game)[0])
        us, them = median(mine), median(theirs)
        row(f"{n} x {n}", duration(us), duration(them), ratio(them, us))


def lrsnash(tables, folder):
    path = Path(folder, "game")
    blocks = ("\n".join(" ".join(map(str, line)) for line in table) for table in tables)
    path.write_text("{} {}\n\n".format(*tables[0].shape) + "\n\n".join(blocks) + "\n")
    run = partial(subprocess.run, ["lrsnash", path], capture_output=True, text=True, check=True)
    seconds, done = timed(run)
    return seconds, int(done.stdout.split("equilibria found:")[1].split()[0])


def enumeration():
    if not shutil.which("lrsnash"):
        sys.exit("The enumeration section needs lrsnash, from the lrslib package.")
    heading("All equilibria, 3 games", "regretless", "lrsnash", "Speed-up")
    for n, levels, kinds in (
        (12, 10**6, 0),
        (15, 10**6, 0),
        (12, 4, 0),
        (12, 10**6, 4),
        (12, 10**15, 4),
    ):
        mine, theirs = [], []
        for seed in range(3):
            tables = [(t * levels).astype(int) for t in workloads.uniform((n, n), 2, seed)]
            if kinds:  # Large payoffs with ties.
                tables = [table[0, table % kinds] for table in tables]
            seconds, result = ours(StrategicGame(tables), games.all_nash)
            with tempfile.TemporaryDirectory() as folder:
                peer, count = lrsnash(tables, folder)
            assert count == len(result.solution), (count, result)
            mine.append(seconds), theirs.append(peer)
        us, them = median(mine), median(theirs)
        name = f"{n} x {n}, {f'{kinds} distinct ' * bool(kinds)}payoffs below {levels:.0e}"
        row(name, duration(us), duration(them), ratio(them, us))


def gambit_ipa(game):
    import pygambit

    peer = pygambit.StrategicGame.from_arrays(*game.payoffs)
    seconds, found = timed(lambda: pygambit.nash.ipa_solve(peer), 0.3)
    if (profile := found.equilibrium) is None:
        return np.inf
    return counted(game, seconds, [[p for _, p in profile[player]] for player in peer.players])


def many_players():
    heading("Random games", "regretless", "Gambit ipa", "Speed-up", "Our mean")
    for players, actions in ((3, 10), (5, 5)):
        shape = (actions,) * players
        drawn = [StrategicGame(workloads.uniform(shape, players, seed)) for seed in range(100)]
        assert all(games.nash(game).status == "solved" for game in drawn)
        mixed = [game for game in drawn if not len(games.pure_nash(game).solution)]
        for name, chosen in (("first 20", drawn), ("first 20 with no pure equilibrium", mixed)):
            mine = [ours(game)[0] for game in chosen[:20]]
            us, them = median(mine), median(map(gambit_ipa, chosen[:20]))
            cells = duration(us), duration(them), ratio(them, us), duration(mean(mine))
            row(f"{players} players x {actions}, {name}", *cells)


SCRIPT = """
import sys, highspy, numpy as np
name = sys.argv[1]
table = np.load(name) if name.endswith(".npy") else np.loadtxt(name, delimiter=",")
(m, n), lp = table.shape, highspy.Highs()
lp.silent()
lp.addCols(n, -np.ones(n), np.zeros(n), np.full(n, np.inf), 0, [], [], [])
entries = m * n, np.arange(m) * n, np.tile(np.arange(n), m), (table - table.min() + 1).ravel()
lp.addRows(m, np.full(m, -np.inf), np.ones(m), *entries)
lp.run()
print(-1 / lp.getObjectiveValue() + table.min() - 1, lp.getSolution().col_value)
"""


def start_up():
    """Whole processes as a user starts them, on every core and with nothing in the cache."""
    heading("solve", "regretless", "Times import numpy", "A script for HiGHS")
    kicks = Path(__file__).parent.parent / "examples" / "penalty_kicks.csv"
    command = [Path(sys.executable).with_name("regretless"), "solve"]
    environment = {name: value for name, value in os.environ.items() if "THREADS" not in name}
    with tempfile.TemporaryDirectory() as folder:
        run = partial(subprocess.run, capture_output=True, check=True, cwd=folder)
        run = partial(run, env={**environment, "NUMBA_CACHE_DIR": folder})
        cases = [[kicks], [kicks, "--all"], ["builtin:leduc_poker"]]
        for shape in ((50, 50), (10, 10, 10)):
            tables = [t.round(4).astype(str) for t in workloads.uniform(shape, len(shape), 1)]
            cases.append([f"{'x'.join(map(str, shape))}.nfg"])
            games.write(StrategicGame(tables), Path(folder, *cases[-1]))
        for n in (300, 1000, 2000):
            table = workloads.uniform((n, n))[0].round(4)
            np.savetxt(f"{folder}/{n}.csv", table, "%.4f", ",")
            np.save(f"{folder}/{n}.npy", table)
            cases += [[f"{n}.csv"], [f"{n}.npy"]]
        for arguments in cases:
            base = partial(run, [sys.executable, "-c", "import numpy"])
            ours, numpy = in_turns(partial(run, command + arguments), base, 6.0)
            name, peer = " ".join(Path(word).name for word in arguments), ""
            if name in ("300.csv", "1000.csv"):
                peer = duration(timed(partial(run, [sys.executable, "-c", SCRIPT, name]), 3.0)[0])
            row(name, duration(ours), f"{ours / numpy:.1f}", peer)
        assert not list(Path(folder).rglob("*.o")), "a kernel was missing from the build"


MEMORY = """
import resource, numpy as np
from regretless import games
table = np.random.default_rng(0).random((5000, 5000))
result = games.nash(games.StrategicGame.zero_sum(table))
assert result.status == "solved"
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(f"{result.seconds:.2g} s | {peak / 1e6:.0f} MB | {peak / table.nbytes:.1f}")
"""


def memory():
    heading("Random zero-sum", "Time", "Peak of the whole process", "Payoff arrays")
    row("5000 x 5000", subprocess.check_output([sys.executable, "-c", MEMORY], text=True).strip())


if __name__ == "__main__":
    run_sections(memory, start_up, zero_sum, structured, bimatrix, enumeration, many_players)
