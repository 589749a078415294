"""Try to break the checkers: `python benchmarks/certificates.py [MODULE[.TRIAL]...]`.

The trials are in `tests/trials`. The exit code is 1 if a bound fell below the truth.
"""

import argparse
import sys
import time
from pathlib import Path

from timing import heading, row

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from trials import run, trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*")
    parser.add_argument("--cases", type=int, default=100_000)
    parser.add_argument("--first", type=int, default=0, help="the number of the first case")
    given = parser.parse_args()
    heading("Checker", "Cases", "Refused", "Within 2x", "Below the truth", "CPU seconds")
    broken = False
    for name, trial in trials(sorted({name.split(".")[0] for name in given.names})).items():
        if given.names and not {name, name.split(".")[0]} & set(given.names):
            continue
        started = time.process_time()
        tally = run(trial, given.cases, given.first)
        below = f"{len(tally.below):,}"
        if tally.allowed:
            below += f" ({tally.allowed:,.0f} allowed)"
        if not tally.holds or tally.cases < given.cases:
            broken, below = True, f"{below} MISSES, as in cases {tally.below[:5]}"
        tight, seconds = tally.tight / max(tally.cases, 1), time.process_time() - started
        row(name, f"{tally.cases:,}", f"{tally.refused:,}", f"{tight:.0%}", below, f"{seconds:.0f}")
    sys.exit(broken)


if __name__ == "__main__":
    main()
