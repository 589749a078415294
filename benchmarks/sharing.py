"""Cooperative games beside coopgame-py: python benchmarks/sharing.py [SECTION ...]

Our times include the checker and the verdict on the core. Nobody's include building the game.
"""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import subprocess
import sys
from functools import partial

import coopgame
import numpy as np

from regretless import sharing
from regretless.sharing._coalitions.masks import subset_sums


def games(players):
    rng = np.random.default_rng(0)
    sizes, weights = subset_sums(np.ones(players)), subset_sums(1.0 * rng.integers(1, 30, players))
    yield "random", np.append((rng.random(sizes.size) * sizes * (sizes > 1))[:-1], players)
    yield "bankruptcy", np.maximum(weights - weights[-1] / 2, 0)
    yield "voting", 1.0 * (weights > weights[-1] / 2)
    yield "convex", weights**2


def compare(question, players):
    for name, values in games(players):
        game, peer = sharing.CoalitionGame(values), coopgame.Game(values[1:].tolist())
        getattr(sharing, question)(game)
        ours, result = timed(partial(getattr(sharing, question), game))
        theirs, found = timed(partial(getattr(coopgame, question), peer))
        assert result.status == "solved"
        shares = found["allocation"] if isinstance(found, dict) else found
        agrees = np.allclose(shares, result.solution.shares, atol=1e-6 * values[-1])
        cells = duration(ours), duration(theirs) + " (differs)" * (not agrees)
        row(f"{players}, {name}", *cells, ratio(theirs, ours))


def nucleolus():
    heading("Nucleolus: players", "regretless", "coopgame-py", "Speed-up")
    compare("nucleolus", 16)
    compare("nucleolus", 20)


def shapley():
    heading("Shapley value: players", "regretless", "coopgame-py", "Speed-up")
    compare("shapley", 20)


MEMORY = """
import resource, sys, numpy as np
from regretless import sharing
values = np.random.default_rng(0).random(1 << 25)
values[[0, *(1 << np.arange(25))]] = 0
result = getattr(sharing, sys.argv[1])(values)
assert result.status == "solved"
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
print(f"{result.seconds:.2g} s | {peak / 1e9:.2g} GB")
"""


def memory():
    heading("25 players, random", "Time", "Peak of the whole process")
    for question in ("shapley", "nucleolus"):
        row(
            question,
            subprocess.check_output([sys.executable, "-c", MEMORY, question], text=True).strip(),
        )


if __name__ == "__main__":
    run_sections(memory, nucleolus, shapley)
