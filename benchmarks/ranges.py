"""Range games beside postflop-solver: python benchmarks/ranges.py [SECTION ...]

Warm, from the spot's description to a total regret of 0.2% of the pot, our check included.
POSTFLOP_SOLVER names a program of your own around that library, which is AGPL. It is called with
the board, pot, stack, both ranges, bets, raises and total regret, and prints JSON with `seconds`,
`value` and its peak `bytes`. Without it, only our columns are filled.
"""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import json
import os
import statistics
import subprocess
import sys
import time
from functools import partial

import numpy as np

from regretless import games
from regretless._numerics.arrays import aligned
from regretless.games._nash.methods.ranges import discounts
from regretless.games._nash.methods.ranges.iteration import Iteration

NARROW = (
    "55+,A2s+,KTs+,QTs+,JTs,T9s,98s,87s,76s,ATo+,KJo+",
    "JJ-22,AQs-A2s,K9s+,Q9s+,J9s+,T8s+,97s+,86s+,65s,AQo-ATo,KTo+,QTo+,JTo",
)
ANY = "any", "any"
POT, STACK, TOL = 200, 900, 0.4
SPOTS = {
    "river": ("Td9d6hQc2s", NARROW, "100%", "all-in"),
    "river, any two cards": ("Td9d6hQc2s", ANY, "100%", "all-in"),
    "river, three sizes": ("Ks8d5h2c7s", NARROW, "25%,75%,150%", "3x,all-in"),
    "turn": ("Td9d6hQc", NARROW, "100%", "all-in"),
    "turn, any two cards": ("Td9d6hQc", ANY, "100%", "all-in"),
    "turn, two sizes": ("Ah7h2c5h", NARROW, "50%,100%", "3x"),
    "flop": ("Td9d6h", NARROW, "100%", "all-in"),
    "flop of one suit": ("Ks8s5s", NARROW, "100%", "all-in"),
}


def spot(name):
    board, ranges, bets, raises = SPOTS[name]
    return games.holdem(board, pot=POT, stack=STACK, ranges=ranges, bets=bets, raises=raises)


def solved(build, threads=1, **options):
    os.environ["OMP_NUM_THREADS"] = str(threads)
    started = time.perf_counter()
    result = games.nash(build(), **options)
    assert result.status == "solved", result
    return {"seconds": time.perf_counter() - started, "value": result.solution.payoffs[0]}


def peer(name, threads=1):
    if not (program := os.environ.get("POSTFLOP_SOLVER")):
        return dict.fromkeys(("seconds", "value", "bytes"), np.nan)
    board, ranges, bets, raises = SPOTS[name]
    words = program, board, POT, STACK, *ranges, bets, raises, TOL
    environment = os.environ | {"RAYON_NUM_THREADS": str(threads)}
    return json.loads(subprocess.check_output(list(map(str, words)), env=environment))


def holdem():
    heading(
        "Spot",
        "regretless",
        "postflop-solver",
        "Speed-up",
        "Two threads",
        "Its two threads",
        "Values",
    )
    solved(partial(spot, "river"))
    for name in SPOTS:
        ours = partial(solved, partial(spot, name), tol=TOL)
        calls, runs, started = (
            (ours, partial(peer, name), partial(ours, 2), partial(peer, name, 2)),
            [],
            time.time(),
        )
        while not runs or (len(runs) < 15 and time.time() - started < 20):
            runs.append([call() for call in calls])
        one, its, two, its_two = (
            statistics.median(r["seconds"] for r in own) for own in zip(*runs, strict=True)
        )
        values = " and ".join(f"{run['value']:.2f}" for run in runs[0][:2])
        row(
            name,
            duration(one),
            duration(its),
            ratio(its, one),
            ratio(one, two),
            ratio(its, its_two),
            values,
        )


def memory():
    heading("Spot", "regretless", "Beyond a tiny spot", "postflop-solver")

    def ours(name):
        code = f"from ranges import *; games.nash(spot({name!r}), tol=TOL); "
        code += "print(open('/proc/self/status').read())"
        status = subprocess.check_output([sys.executable, "-c", code], cwd=sys.path[0], text=True)
        return 1024 * int(status.partition("VmHWM:")[2].split()[0])

    least = ours("river")
    for name in ("turn", "turn, any two cards", "flop", "flop of one suit"):
        sizes = (own := ours(name)), own - least, peer(name)["bytes"]
        row(name, *(f"{size / 1e6:,.0f} MB" for size in sizes))


def built_in():
    heading("Game", "Total regret", "Range against range", "Tree of all deals", "Speed-up")
    for name, tol in [
        ("leduc_poker(ranks=4)", 1e-3),
        ("leduc_poker(ranks=6)", 1e-3),
        ("leduc_poker(ranks=27)", 1e-3),
        ("liars_dice", 1e-3),
        ("liars_dice(dice=2,sides=4)", 1e-3),
    ]:
        solve = partial(solved, partial(games.read, f"builtin:{name}"), tol=tol)
        ours, tree = (timed(partial(solve, method=own), 3)[0] for own in ("range_dcfr", "dcfr"))
        row(name, f"{tol:g}", duration(ours), duration(tree), ratio(tree, ours))


def two_dice():
    heading("Two dice each", "Public nodes", "Time", "Total regret", "Value")
    os.environ["OMP_NUM_THREADS"] = "2"
    for sides in (5, 6):
        game = games.read(f"builtin:liars_dice(dice=2,sides={sides})")
        result = games.nash(game, tol=1e-3, time_limit=900)
        cells = (
            duration(result.seconds),
            f"{result.certificate.bound:.2g}",
            f"{result.solution.payoffs[0]:.4f}",
        )
        row(f"{sides} sides", f"{game._public.owner.size:,}", *cells)


def scheduled(iterations, gamma):
    """After Zhang, McAleer and Sandholm 2024."""
    done = np.array(iterations) / 1000
    return discounts(iterations, 1 + 3 * done, -1 - 2 * done, gamma - 5 * done)


def clipped(iterations, alpha, gamma):
    return discounts(iterations, alpha, 0, gamma) * np.float32([1, 0, 1])


def rules():
    variants = {
        "DCFR (1.5, 0, 3)": discounts,
        "DCFR (1.5, 0, 2)": partial(discounts, gamma=2),
        "DCFR+ (1.5, 4)": partial(clipped, alpha=1.5, gamma=4),
        "Schedule from 15": partial(scheduled, gamma=15),
        "Schedule from 30": partial(scheduled, gamma=30),
        "CFR+": partial(clipped, alpha=50, gamma=2),
    }
    heading("Iterations", *variants)
    for name in SPOTS:
        game, counts = spot(name), []
        for rule in variants.values():
            run, count = Iteration(game, game._public, aligned(game._public.boards.cells)), 0
            while not count or run.gap() > TOL:
                run.learn(rule(range(count, count := count + 5)))
            counts.append(count)
        row(name, *counts)


if __name__ == "__main__":
    run_sections(holdem, memory, built_in, rules, two_dice)
