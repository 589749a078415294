"""Speed, memory and interval coverage of `rank`. The peer needs open_spiel and cvxpy."""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

from timing import duration, heading, in_turns, ratio, row, run_sections, timed

# isort: split
import numpy as np

from regretless import games


def margins_of(size, skill, rng):
    """Margins that mix an order by skill with noise that makes cycles."""
    strengths, noise = skill * rng.normal(size=size), rng.normal(size=(size, size))
    margins = np.tanh((strengths[:, None] - strengths + (noise - noise.T) / 2) / 2)
    return (margins - margins.T) / 2


def peer():
    import pyspiel
    from open_spiel.python.algorithms.nash_averaging import nash_averaging

    heading("200 players", "In the mixture", "OpenSpiel", "Its edge", "rank", "Our bound", "Ratio")
    for name, skill in ("no order", 0), ("weak order", 0.1), ("strong order", 1):
        margins = margins_of(200, skill, np.random.default_rng(0))
        game = pyspiel.create_matrix_game(margins, -margins)
        games.rank(margins)
        nash_averaging(game)
        theirs, (_, ratings) = timed(partial(nash_averaging, game), budget=3)
        ours, result = timed(partial(games.rank, margins))
        assert result.status == "solved"
        mixed, bound = (result.solution.weights > 0).sum(), f"{result.certificate.bound:.0e}"
        edge = f"{ratings.max():.0e}"
        row(name, mixed, duration(theirs), edge, duration(ours), bound, ratio(theirs, ours))


def memory():
    rng, count = np.random.default_rng(0), 1_000_000
    a = rng.integers(500, size=count)
    b = (a + rng.integers(1, 500, size=count)) % 500
    won = rng.random(count) < (1 + margins_of(500, 1, rng)[a, b]) / 2
    heading("A million matches, 500 players", "Whole process", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "matches.csv")
        with path.open("w") as file:
            file.write("a,b,score_a,score_b\n")
            matches = zip(a, b, won, strict=True)
            file.writelines(f"player {i},player {j},{w:d},{1 - w}\n" for i, j, w in matches)
        for resamples in "0", "200":
            command = [sys.executable, "-m", "regretless", "rank", path, "--resamples", resamples]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as child:
                _, status, usage = os.wait4(child.pid, 0)
            assert status == 0
            seconds = duration(time.perf_counter() - started)
            row(f"{resamples} resamples", seconds, f"{usage.ru_maxrss / 1024:.0f} MB")


def season():
    """A season of knock-out events, in which a few players play most of the matches."""
    rng, size, count = np.random.default_rng(0), 377, 2743
    skill = rng.normal(size=size)
    often = np.exp(skill) / np.exp(skill).sum()
    a, b = np.transpose([rng.choice(size, 2, replace=False, p=often) for _ in range(count)])
    won = rng.logistic(size=count) < skill[a] - skill[b]
    heading("2,743 matches, whole process", "Default intervals", "--resamples 0", "Ratio")
    with tempfile.TemporaryDirectory() as folder:
        path, log = Path(folder, "season.csv"), np.where(won, [a, b], [b, a]).T
        np.savetxt(path, log, "p%d,p%d", header="winner,loser", comments="")
        command = [sys.executable, "-m", "regretless", "rank", path]
        run = partial(subprocess.run, capture_output=True, check=True)
        default, bare = in_turns(partial(run, command), partial(run, [*command, "--resamples=0"]))
    players = f"{np.unique(log).size} players"
    row(players, duration(default), duration(bare), f"{default / bare:.2f}")


def coverage():
    heading("95% intervals, 6 players", "Weights", "Ratings", "Bradley-Terry")
    for each in 1, 2, 20, 200:
        rng, hits = np.random.default_rng(0), []
        for _ in range(100):
            margins = margins_of(6, 0.3, rng)
            truth = games.rank(margins).solution
            wins = np.triu(rng.binomial(each, (1 + margins) / 2), 1)
            pairs = zip(*np.triu_indices(6, 1), strict=True)
            log = [(i, j, wins[i, j], each - wins[i, j]) for i, j in pairs]
            found = games.rank([("a", "b", "wins_a", "wins_b"), *log], rng=rng).solution
            hits.append(
                [
                    (ends[:, 0] - 1e-9 <= getattr(truth, name))
                    & (getattr(truth, name) <= ends[:, 1] + 1e-9)
                    for name, ends in found.intervals.items()
                ]
            )
        row(f"matches a pair: {each}", *(f"{share:.0%}" for share in np.mean(hits, axis=(0, 2))))


def sparse():
    heading("95% intervals, 200 players paired at random", "Bradley-Terry")
    for each in 2, 10, 50:
        rng, hits = np.random.default_rng(0), []
        for _ in range(20):
            truth = rng.normal(0, 200, 200)
            pairs = np.array([rng.permutation(200)[:2] for _ in range(100 * each)])
            lost = rng.random(len(pairs)) > 1 / (1 + 10 ** (np.diff(truth[pairs]).ravel() / 400))
            found = games.rank(np.where(lost[:, None], pairs[:, ::-1], pairs)).solution
            ends = dict(zip(found.players, found.intervals["bradley_terry"], strict=True))
            for group in found.groups:
                strengths = truth[list(map(int, group))]
                low, high = np.transpose([ends[name] for name in group]) + strengths.mean()
                hits += list((low <= strengths) & (strengths <= high))
        row(f"matches a player: {each}", f"{np.mean(hits):.0%}")


if __name__ == "__main__":
    run_sections(peer, memory, season, coverage, sparse)
