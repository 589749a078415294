"""Error rates and power of the confidence sequence: python benchmarks/evidence.py [SECTION...]"""

from timing import heading, row, run_sections

# isort: split
import os
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np

sys.path.insert(0, str(Path(__file__).parents[1] / "tests/experiments"))
import evidence_runs as runs

from regretless.experiments import units_needed

RUNS = 2000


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


if __name__ == "__main__":
    run_sections(errors, power)
