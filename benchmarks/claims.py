"""Win rates on the random board against the formula, and the cost of games and rounds."""

from timing import duration, heading, row, run_sections, timed  # isort: skip

import math
import runpy
from functools import partial
from pathlib import Path

import numpy as np

from regretless import markets

EXAMPLE = runpy.run_path(str(Path(__file__).parent.parent / "examples" / "open_claims.py"))
first = EXAMPLE["first"]


def board(games=10_000):
    heading("Rows named", "1 more cell", "10 more", "100 more")
    rng = np.random.default_rng(0)
    for m in (1, 10, 100):
        cells = []
        for k in (1, 10, 100):
            worlds = (EXAMPLE["random_board"](rng) for _ in range(games))
            wins = sum(
                markets.play_claim(w, first(m), first(k + 1)).winner == "verifier" for w in worlds
            )
            c = math.exp(-sum(1 / j**2 for j in range(1, k + 1)))
            formula = 1 - math.prod(1 - c / x**2 for x in range(1, m + 1))
            cells.append(f"{wins / games:.4f} ({formula:.4f})")
        row(m, *cells)


def speed():
    heading("Task", "Time", "Checking")
    claim = markets.Claim("forall x forall y", lambda x, y: x + y >= 0, name="c")
    seconds, game = timed(lambda: markets.play_claim(claim, first(1), first(300)))
    checking, audit = timed(lambda: markets.check(claim, game))
    assert audit
    row(f"a game of {len(game.facts):,} facts", duration(seconds), duration(checking))
    for count in (10, 1000):
        demands = (markets.belief_demand({"c": (i + 0.5) / count}) for i in range(count))
        traders = [
            markets.ClaimTrader(str(i), cash=1, demand=d, strategy=first(3))
            for i, d in enumerate(demands)
        ]
        seconds, market = timed(partial(one_round, claim, traders))
        checking, audit = timed(market.check)
        assert audit
        row(f"a round of {count:,} traders", duration(seconds), duration(checking))


def one_round(claim, traders):
    market = markets.ClaimMarket(claim, traders, rng=0)
    market.step()
    return market


if __name__ == "__main__":
    run_sections(board, speed)
