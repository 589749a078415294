"""Choosing among programs: `python benchmarks/programs.py [section ...]`."""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np

from regretless.answers import best_program, pass_matrix

METHODS = "maxpass", "mbr_exec", "codet", "b4"


def hits(tasks, **options):
    return np.array(
        [right[list(best_program(rows, **options).solution.ties)].mean() for rows, right in tasks]
    )


def compare(name, tasks, **priors):
    found = [hits(tasks, method=method, **priors) for method in METHODS]
    chance = np.mean([right.mean() for _, right in tasks])
    lead = 100 * (found[-1] - found[-2])
    draws = [np.random.default_rng(i).choice(lead, len(lead)).mean() for i in range(2000)]
    low, high = np.quantile(draws, [0.025, 0.975])
    shares = (f"{100 * np.mean(share):.1f}" for share in (chance, *found))
    row(name, f"{len(tasks):,}", *shares, f"{low:+.1f} to {high:+.1f}")


def humaneval(distinct):
    path = Path(os.environ["REGRETLESS_DATA"], "humaneval-pass-matrices/codegen16b.jsonl.gz")
    with gzip.open(path) as lines:
        for task in map(json.loads, lines):
            kept = np.unique(task["text_id"], return_index=True)[1] if distinct else slice(None)
            right = np.array(task["correct"])[kept]
            if task["n_tests"] and 0 < right.mean() < 1:
                yield np.array(task["rows"])[kept].tolist(), right


def accuracy():
    heading("Tasks", "Count", "Random", *METHODS, "b4 less codet, 95% interval")
    if "REGRETLESS_DATA" in os.environ:
        compare("HumanEval, distinct programs", list(humaneval(True)))
        compare("HumanEval, all samples", list(humaneval(False)))
    rng, tasks = np.random.default_rng(0), []
    while len(tasks) < 20_000:
        x, y = rng.random(10) < 0.2, rng.random(30) < 0.3
        if 0 < x.sum() < 10:
            tasks.append((np.where(x[:, None], y, rng.random((10, 30)) < 0.1 + 0.3 * y), x))
    compare("Simulated, `alpha=10, beta=10`", tasks, alpha=10, beta=10)


def scoring():
    heading("Programs x tests", "All four methods")
    for shape in (4, 4), (100, 40), (1000, 1000), (10_000, 1000), (10_000, 10_000):
        table = np.random.default_rng(0).integers(0, 2, shape, dtype=bool)
        passes = table.tolist() if table.size < 100 else table
        row("{:,} x {:,}".format(*shape), duration(timed(partial(best_program, passes))[0]))


def running():
    programs = [f"def f(x):\n    return x * {i}" for i in range(50)]
    tests = [f"assert f({j}) == {2 * j}" for j in range(40)]
    fresh = [sys.executable, "-SI", "-c", f"{programs[2]}\n{tests[1]}"]
    peer = timed(lambda: subprocess.run(fresh, check=True))[0]
    ours = timed(lambda: pass_matrix(programs, tests), budget=4)[0] / 2000
    heading("A pair, in the sandbox", "A bare interpreter for each pair", "Ratio")
    row(duration(ours), duration(peer), ratio(peer, ours))


def streaming():
    heading("Lines of 4 x 4", "Time", "Peak memory")
    start = "from regretless._cli import main; main()"
    for lines in 10_000, 1_000_000:
        with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as file:
            file.writelines('{"passes": ["1001", "1110", "0100", "1110"]}\n' for _ in range(lines))
            file.flush()
            command = [sys.executable, "-c", start, "pick", "code", file.name, "--json"]
            started = time.perf_counter()
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
                peak = 0
                while process.poll() is None:
                    # getrusage would count the memory that this process had when it forked.
                    words = Path(f"/proc/{process.pid}/status").read_text().split()
                    peak = int(words[words.index("VmHWM:") + 1]) if "VmHWM:" in words else peak
                    time.sleep(0.05)
            assert process.returncode == 0
            row(f"{lines:,}", duration(time.perf_counter() - started), f"{peak / 1024:.0f} MB")


if __name__ == "__main__":
    run_sections(accuracy, scoring, running, streaming)
