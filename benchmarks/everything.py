"""Run every benchmark in one go: `python benchmarks/everything.py [SCRIPT...]`.

Each section gets a process of its own, so that one's memory or failure does not touch the next.
The tables are printed and kept in `build/benchmarks`. The exit code is 1 if a section failed.
"""

import argparse
import ast
import subprocess
import sys
import time
from pathlib import Path

from timing import duration, heading, row

HERE = Path(__file__).resolve().parent


def sections(script):
    """Read the names from the script's call of `run_sections`, without importing its peers."""
    for node in ast.walk(ast.parse(script.read_text("utf-8"))):
        if isinstance(node, ast.Call) and getattr(node.func, "id", None) == "run_sections":
            yield from (argument.id for argument in node.args)


def run(script, section, folder):
    """Return the section's outcome in words."""
    done = subprocess.run(
        [sys.executable, script, section], cwd=HERE.parent, stdout=subprocess.PIPE, text=True
    )
    print(f"\n## {script.name} {section}\n{done.stdout}", end="", flush=True)
    (folder / f"{script.stem}.{section}.md").write_text(done.stdout, "utf-8")
    if done.returncode:
        return "FAILED"
    return "disagrees with a known figure" if "MISSES" in done.stdout else "ran"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("names", nargs="*", help="scripts, as in games, or games.zero_sum")
    parser.add_argument("--folder", type=Path, default=HERE.parent / "build/benchmarks")
    given = parser.parse_args()
    known = {f"{p.stem}.{s}": (p, s) for p in sorted(HERE.glob("*.py")) for s in sections(p)}
    if unknown := set(given.names) - {*known, *(name.split(".")[0] for name in known)}:
        parser.error(f"{', '.join(sorted(unknown))}: choose among {', '.join(known)}")
    given.folder.mkdir(parents=True, exist_ok=True)
    outcomes = []
    for name, (script, section) in known.items():
        if not given.names or {name, script.stem} & set(given.names):
            started = time.perf_counter()
            outcome = run(script, section, given.folder)
            outcomes.append((name, duration(time.perf_counter() - started), outcome))
    heading("Section", "Time", "Outcome")
    for outcome in outcomes:
        row(*outcome)
    sys.exit(any(outcome[-1] == "FAILED" for outcome in outcomes))


if __name__ == "__main__":
    main()
