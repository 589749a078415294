"""Game trees beside their peers: python benchmarks/trees.py [SECTION ...]

One thread, warm, from the loaded game to an answer. Our times include folding the tree and the
checker. The peers' leave out set-up and all checks, and the linear program is handed over ready.
"""

from timing import duration, heading, in_turns, ratio, row, run_sections, timed  # isort: skip

import io
import multiprocessing
import tempfile
import time
from contextlib import redirect_stdout
from functools import cache, partial

import numpy as np
import pyspiel

from regretless import games
from regretless.games._nash.methods.trees.cfr import DCFR
from regretless.games._nash.methods.trees.sequence_form import sequence_form
from regretless.games._nash.methods.trees.sequence_lp import minimax_program
from regretless.games._nash.methods.trees.sweeps import Iteration

NAMES = {
    "Leduc": "leduc_poker",
    "Goofspiel 5": "goofspiel(num_cards=5,imp_info=True,points_order=descending)",
    "Liar's dice": "liars_dice",
}
ROUGH = 1e-3
PEER_SECONDS = 150
LOGIT_SECONDS = 30


def peer_game(name):
    game = pyspiel.load_game(NAMES[name])
    simultaneous = game.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS
    return pyspiel.convert_to_turn_based(game) if simultaneous else game


@cache
def loaded(name):
    return games.from_openspiel(NAMES[name])


def solved(name, tol):
    result = games.nash(loaded(name), tol=tol)
    assert result.status == "solved", result
    return result.method


def ours(name, tol):
    solved(name, tol)
    return timed(partial(solved, name, tol))


def highs(name):
    """The dual simplex method with HiGHS's default options."""
    from scipy.optimize import linprog

    cost, matrix, (lower, upper), bounds = minimax_program(sequence_form(loaded(name)._tree))
    matrix, open_ = matrix.tocsr(), np.isinf(upper)
    parts = -matrix[open_], -lower[open_], matrix[~open_], lower[~open_], np.column_stack(bounds)
    solve = partial(linprog, cost, *parts, method="highs-ds")
    assert solve().success
    return solve


def iterate_until_rough(step, regret):
    """Time the steps alone, up to the last check that failed, which flatters the peer."""
    spent = before = 0.0
    count = 0
    while spent < PEER_SECONDS:
        started, batch = time.perf_counter(), 5 + count // 10
        for _ in range(batch):
            step()
        before, spent, count = spent, spent + time.perf_counter() - started, count + batch
        if regret() <= ROUGH:
            return before, ""
    return spent, "over "


def openspiel():
    heading("To total regret 1e-3", "regretless", "OpenSpiel CFR+", "Speed-up")
    for name in NAMES:
        game = peer_game(name)
        solver = pyspiel.CFRPlusSolver(game)
        peer, over = iterate_until_rough(
            solver.evaluate_and_update_policy,
            lambda game=game, solver=solver: pyspiel.nash_conv(game, solver.average_policy(), True),
        )
        seconds = ours(name, ROUGH)[0]
        row(name, duration(seconds), over + duration(peer), over + ratio(peer, seconds))


def tolerances():
    tols = [1e-3, 1e-5, 1e-7, 1e-9]
    others = (f"At {tol:.0e}" for tol in tols)
    heading("At the default tolerance", "regretless", "Method", "HiGHS", "Speed-up", *others)
    for name in NAMES:
        peer, method = highs(name), solved(name, None)
        theirs, mine = in_turns(peer, partial(solved, name, None))
        cells = (ratio(*in_turns(peer, partial(solved, name, tol))) for tol in tols)
        row(name, duration(mine), method, duration(theirs), ratio(theirs, mine), *cells)


def liteefg():
    try:
        import LiteEFG
        from LiteEFG.baselines import DCFR, PCFR, CFRplus
    except ImportError:
        print("\nLiteEFG is not installed.")
        return
    heading("To total regret 1e-3", "regretless", "LiteEFG", "Its rule", "Speed-up")
    for name, rule in zip(NAMES, (CFRplus, PCFR, DCFR), strict=True):
        with redirect_stdout(io.StringIO()):
            env = LiteEFG.OpenSpielEnv(peer_game(name), traverse_type="Enumerate")
            graph = rule.graph()
        env.set_graph(graph)
        average = "last-iterate" if rule is DCFR else "linear-avg-iterate"
        strategy = graph.current_strategy(*["average-iterate"] * (rule is DCFR))

        def step(env=env, graph=graph, strategy=strategy):
            graph.update_graph(env)
            env.update_strategy(strategy, update_best=False)

        def regret(env=env, strategy=strategy, average=average):
            return sum(env.exploitability(strategy, average))

        peer, over = iterate_until_rough(step, regret)
        seconds, label = ours(name, ROUGH)[0], rule.__name__.rpartition(".")[2]
        row(name, duration(seconds), over + duration(peer), label, over + ratio(peer, seconds))


def scaling():
    heading("Leduc ranks", "Nodes", "One iteration", "Per node")
    for ranks in (3, 6, 12, 18, 27):
        game = games.leduc_poker(ranks=ranks)
        run = Iteration(game._tree)
        run.advance(DCFR, 20)
        seconds = timed(lambda run=run: run.advance(DCFR, 20))[0] / 21
        row(
            ranks,
            f"{game.n_nodes:,}",
            duration(seconds),
            f"{1e9 * seconds / game.n_nodes:.2f} ns",
        )


def gambits_logit(path):
    import pygambit

    seconds, found = timed(partial(pygambit.nash.logit_solve, pygambit.read_efg(path)))
    return seconds, "no answer after " * (found.equilibrium is None)


def sequential():
    """Gambit's way to a sequential equilibrium is the end of its agent logit path."""
    heading("Sequential equilibrium", "Moves", "regretless", "Gambit's logit", "Speed-up")
    names = ["builtin:kuhn_poker", "openspiel:kuhn_poker(players=3)", "builtin:liars_dice(sides=3)"]
    with tempfile.TemporaryDirectory() as folder:
        for name in ["examples/beer_quiche.efg", *names, "builtin:leduc_poker(ranks=2,raises=1)"]:
            games.write(game := games.read(name), path := f"{folder}/game.efg")
            solve = partial(games.nash, game, sequential=True)
            assert solve().solution.sequential
            with multiprocessing.Pool(1) as pool:
                (peer := pool.apply_async(gambits_logit, [path])).wait(LOGIT_SECONDS)
                other, over = peer.get() if peer.ready() else (LOGIT_SECONDS, "over ")
            seconds = timed(solve)[0]
            cells = over + duration(other), "over " * bool(over) + ratio(other, seconds)
            row(name, game._tree.decisions.moves, duration(seconds), *cells)


if __name__ == "__main__":
    run_sections(scaling, tolerances, sequential, openspiel, liteefg)
