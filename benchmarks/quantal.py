"""Agent logit equilibria beside pygambit: python benchmarks/quantal.py [SECTION ...]

One thread, warm, medians of CPU time. Our times include the checker; nobody's include reading the
game. `catalogue` needs REGRETLESS_DATA. GAMBIT_PYTHON names an interpreter that has pygambit, if
this one has not.
"""

from timing import duration, heading, ratio, row, run_sections  # isort: skip

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np

from regretless import games

PEER_SECONDS = 60
PEER = """
import json, statistics, sys, time
import pygambit as gbt
for path, level in json.load(sys.stdin):
    try:
        game = gbt.read_efg(path)
    except ValueError:
        print("null")
        continue
    times = []
    while len(times) < 5 and sum(times) < 0.2:
        started = time.process_time()
        found = gbt.qre.logit_solve_lambda(game, level)[0].profile
        times.append(time.process_time() - started)
    sets = [gbt.H.path(*at.actions) for who in game.players for at in game.get_infosets(who)]
    mixes = [float(found[at][action]) for at in sets for action in game.get_actions(at)]
    print(json.dumps([statistics.median(times), mixes]))
"""


def peer(tasks):
    command = [os.environ.get("GAMBIT_PYTHON", sys.executable), "-I", "-c", PEER]
    given = json.dumps([(str(path), level) for path, level in tasks])
    done = subprocess.run(
        command, input=given, capture_output=True, text=True, check=True, timeout=PEER_SECONDS
    )
    return list(map(json.loads, done.stdout.splitlines()))


def ours(path, level):
    game, times = games.read(path), []
    while len(times) < 5 and sum(times) < 0.2:
        started = time.process_time()
        result = games.quantal(game, rationality=level, agent=True)
        times.append(time.process_time() - started)
    mixes = [p for own in result.solution.strategies for mix in own for p in mix]
    return median(times), np.array(mixes), result


def catalogue():
    folder = Path(os.environ["REGRETLESS_DATA"], "gambit")
    listed = json.loads((folder / "expected.json").read_text())["games"]
    paths = [folder / own["path"] for own in listed if own.get("perfect_recall") and "nodes" in own]
    heading("Rationality", "Trees", "Solved", "Agree to 1e-6", "Ours", "Gambit", "Speed")
    for level in (0.3, 2, 10):
        found = zip(paths, peer([(path, level) for path in paths]), strict=True)
        pairs = [(ours(path, level), theirs) for path, theirs in found if theirs]
        solved = sum(own[2].status == "solved" for own, _ in pairs)
        same = sum(np.allclose(own[1], theirs[1], rtol=0, atol=1e-6) for own, theirs in pairs)
        mine, other = (median(pair[side][0] for pair in pairs) for side in (0, 1))
        row(level, len(pairs), solved, same, duration(mine), duration(other), ratio(other, mine))


def larger():
    heading("Game at rationality 2", "Actions", "Ours", "Gambit", "Speed", "Largest difference")
    names = ["kuhn_poker", "liars_dice(sides=2)", "liars_dice(sides=3)"]
    with tempfile.TemporaryDirectory() as folder:
        for name in [*names, "leduc_poker(ranks=2,raises=1)"]:
            games.write(games.read(f"builtin:{name}"), path := Path(folder, "game.efg"))
            (seconds, mixes, _), ((other, theirs),) = ours(path, 2), peer([(path, 2)])
            times = duration(seconds), duration(other), ratio(other, seconds)
            row(name, mixes.size, *times, f"{np.abs(mixes - theirs).max():.1g}")


if __name__ == "__main__":
    run_sections(catalogue, larger)
