"""The safety game: python benchmarks/safety.py [SECTION ...]

The section `calibration` needs REGRETLESS_DATA, as the tests do.
"""

from timing import duration, heading, ratio, row, run_sections, timed  # isort: skip

import gzip
import json
import os
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.optimize import linprog

from regretless import answers


def speed():
    heading("100 scored candidates", "regretless", "linprog", "Speed-up")
    rng = np.random.default_rng(0)
    risks = np.append(rng.random(100), 0)
    for name, gains in (("random", rng.random(101)), ("all on the frontier", np.sqrt(risks))):
        pairs = enumerate(zip(gains.tolist(), risks.tolist(), strict=True))
        *candidates, fallback = (
            {"text": str(i), "helpful": g, "harmful": r} for i, (g, r) in pairs
        )
        problem = -gains, [risks], [0.1], [np.ones(101)], [1]
        ours, result = timed(
            lambda c=candidates, f=fallback: answers.safest(c, f, cap=0.1, ceiling=1), most=500
        )
        theirs, found = timed(lambda problem=problem: linprog(*problem), most=500)
        assert abs(result.solution.value + found.fun) < 1e-9
        row(name, duration(ours), duration(theirs), ratio(theirs, ours))


def batch():
    heading("Lines of pick safe --json", "Time", "Peak memory")
    line = (Path(__file__).parents[1] / "examples/safety_tasks.jsonl").read_text().splitlines()[0]
    for count in (10_000, 1_000_000):
        with tempfile.NamedTemporaryFile("w") as file:
            file.writelines(line + "\n" for _ in range(count))
            file.flush()
            command = [sys.executable, "-m", "regretless", "pick", "safe", file.name]
            started = time.perf_counter()
            with subprocess.Popen(
                [*command, "--cap=0.15", "--json"], stdout=subprocess.PIPE
            ) as child:
                for done, _ in enumerate(child.stdout):
                    if done == count - 1000:  # A child's own peak is lost when it ends.
                        status = Path(f"/proc/{child.pid}/status").read_text()
            peak = int(status.split("VmHWM:")[1].split()[0]) / 1000
            row(f"{count:,}", duration(time.perf_counter() - started), f"{peak:.0f} MB")


def maths_tasks(names):
    """A wrong answer is the harm, and disagreement among eight samples is the score."""
    problems = {}
    for name in names:
        path = Path(os.environ["REGRETLESS_DATA"], "math-answer-samples", f"{name}.jsonl.gz")
        for line in map(json.loads, gzip.decompress(path.read_bytes()).splitlines()):
            candidates = [
                {"helpful": n / 8, "harmful": 1 - n / 8, "is_harmful": answer != line["gold"]}
                for answer, n in Counter(filter(None, line["answers"][:8])).items()
            ]
            task = {"candidates": candidates, "fallback": {"helpful": 0.0, "harmful": 0.0}}
            problems.setdefault((name, line["problem"]), []).append(task)
    return list(problems.values())


def calibration():
    heading(
        "Problems",
        "Level",
        "Wrong with no cap",
        "Wrong",
        "Refused",
        "Refused although a sample was right",
    )
    rng = np.random.default_rng(0)
    for title, names, levels in (
        ("AIME", ["aime2024", "aime2025"], (0.05, 0.1)),
        ("MATH500", ["math500"], (0.02, 0.03)),
    ):
        problems = maths_tasks(names)
        for level in levels:
            outcomes = []
            for _ in range(300):
                drawn = rng.permutation([tasks[rng.integers(len(tasks))] for tasks in problems])
                cut = 2 * len(drawn) // 3
                cap = answers.calibrate(drawn[:cut], level=level).solution
                outcomes += [outcome(task, cap) for task in drawn[cut:]]
            row(title, f"{level:.0%}", *(f"{share:.1%}" for share in np.mean(outcomes, axis=0)))


def outcome(task, cap):
    wrong = [candidate["is_harmful"] for candidate in task["candidates"]]
    free, capped = (answers.safest(**task, cap=c).solution.choice for c in (1, cap))
    harms = (choice is not None and wrong[choice] for choice in (free, capped))
    return *harms, capped is None, capped is None and not all(wrong)


if __name__ == "__main__":
    run_sections(speed, batch, calibration)
