"""Error rates and power of the confidence sequence: python benchmarks/evidence.py [SECTION...]"""

from timing import heading, row, run_sections

# isort: split
import os
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/experiments"))
import evidence_runs as runs
import late_runs

from regretless.experiments import units_needed

RUNS = 2000
LIVE_RUNS = 40


def errors():
    worlds = dict(runs.WORLDS)
    if folder := os.environ.get("REGRETLESS_DATA"):
        worlds["a real path (ASOS)"] = runs.asos_path(Path(folder))
    heading("World", "z interval", "Per-arm sequence", "Ours", "Its 99% limit", "Ratio alarm")
    for name, world in worlds.items():
        parts = [runs.misses(world, RUNS // 4, seed) for seed in range(4)]
        z, per_arm, ours, alarm = (np.concatenate([p[key] for p in parts]) for key in parts[0])
        shares = z.mean(), per_arm.mean(), ours.mean(), runs.upper_limit(ours), alarm.mean()
        row(name, *(f"{share:.2%}" for share in shares))


def power():
    heading("Allocation", "Right verdicts", "Wrong", "Median units", "Ended within the plan")
    plan = units_needed(0.1, 0.03, arms=5)
    for allocator in ("decide", "even", "thompson"):
        units, chosen = runs.verdicts(replace(runs.ONE_BETTER, allocator=allocator), RUNS)
        median = f"{np.median(units):,.0f}".replace("inf", "not reached")
        shares = [f"{flags.mean():.2%}" for flags in (chosen == 0, chosen > 0, units <= plan)]
        row(allocator, *shares[:2], median, shares[2])


def late():
    heading("World", "Ever shipped A", "Median day of the first verdict", "Shipping A on day 12")
    for name, world in late_runs.WORLDS.items():
        first, last = [], []
        for seed in range(LIVE_RUNS):
            with tempfile.TemporaryDirectory() as folder:
                looks = late_runs.looks(Path(folder, "a.db"), world, days=12, seed=seed)
                found = {day: live.status().solution for day, live in looks}
            days = [day for day, one in found.items() if one.decided and one.leader == "A"]
            first.append(min(days, default=np.inf))
            last.append(12 in days)
        median = f"{np.median(first):g}".replace("inf", "none")
        row(name, str(np.isfinite(first).sum()), median, str(sum(last)))


if __name__ == "__main__":
    run_sections(errors, power, late)
