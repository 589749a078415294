"""`analyze` on long logs against `pandas.read_csv`, and its error rates."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import duration, heading, row, run_sections

ROWS = int(os.environ.get("ROWS", "10000000"))
RUNS = int(os.environ.get("RUNS", "5"))
LOGS = {
    "arm and reward": ("unit arm reward", {}, []),
    "periods": ("unit day arm reward", {}, []),
    "chosen probability": ("unit day arm reward probability", {}, []),
    "every probability": ("unit day arm reward p_A p_B p_C", {}, []),
    "semicolons, decimal commas": (
        "unit day arm revenue",
        {"separator": ";", "decimal_comma": True},
        [],
    ),
    "off-policy": ("unit day arm reward probability", {}, ["--target", "uniform"]),
}
_TIMED = """
import sys, time
import {module}
started = time.process_time()
{call}
peak = next(line for line in open("/proc/self/status") if "VmHWM" in line).split()[1]
print(time.process_time() - started, peak, file=sys.stderr)
"""


def _frame():
    import numpy as np
    import polars as pl

    rng = np.random.default_rng(0)
    day = np.arange(ROWS) * 28 // ROWS
    chances = np.array([[0.5 - d / 100, 0.25, 0.25 + d / 100] for d in range(28)]).round(2)[day]
    arm = (rng.random(ROWS)[:, None] > chances.cumsum(axis=1)[:, :2]).sum(axis=1)
    reward = (rng.random(ROWS) < 0.05 + day / 500 + arm / 1000).astype(np.int8)
    return pl.DataFrame(
        {
            "unit": np.arange(ROWS),
            "day": pl.Series([f"2025-02-{d + 1:02}" for d in range(28)]).gather(day),
            "arm": pl.Series(["A", "B", "C"]).gather(arm),
            "reward": reward,
            "revenue": (reward * rng.exponential(30, ROWS)).round(2),
            "probability": chances[np.arange(ROWS), arm],
            **{f"p_{name}": chances[:, i] for i, name in enumerate("ABC")},
        }
    )


def _run(module, call):
    """Return the processor seconds of a call in a fresh process, and its peak memory in MB."""
    code, one = _TIMED.format(module=module, call=call), {**os.environ, "POLARS_MAX_THREADS": "1"}
    done = subprocess.run([sys.executable, "-c", code], env=one, capture_output=True, check=True)
    seconds, peak = done.stderr.split()[-2:]
    return float(seconds), int(peak) / 1024


def speed():
    """The whole command, its imports included, against `read_csv` without its import."""
    heading("Log", "`analyze`", "`pandas.read_csv`", "Ratio", "Peak memory")
    frame = _frame()
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, "log.csv"))
        for name, (columns, saving, flags) in LOGS.items():
            frame.select(columns.split()).write_csv(path, **saving)
            german = ", sep=';', decimal=','" * bool(saving)
            read = f"pandas.read_csv({path!r}{german})"
            call = f"assert regretless._cli.run({['analyze', path, *flags]!r}) == 0"
            turns = [(_run("pandas", read), _run("regretless._cli", call)) for _ in range(RUNS)]
            (peer, _), (ours, peak) = map(min, zip(*turns, strict=True))
            row(name, duration(ours), duration(peer), f"{ours / peer:.2f}", f"{peak:.0f} MB")


def errors(runs=400):
    """Logs that mislead a reader who takes each row for a unit, first with equal arms."""
    import numpy as np
    from logs import KINDS

    from regretless._core.errors import InputError
    from regretless.experiments import analyze

    def shipped(log):
        try:
            found = analyze(log).solution
        except InputError:
            return "stopped"
        return found.leader if found.decided else None

    heading("The log has", "False verdicts", "Stops", "Ships a better arm", "Ships a worse one")
    for name, make in KINDS.items():
        rng = np.random.default_rng(0)
        equal, apart = ([shipped(make(rng, lift)) for _ in range(runs)] for lift in (1.0, 1.5))
        counts = (
            equal.count("A") + equal.count("B"),
            equal.count("stopped"),
            *map(apart.count, "BA"),
        )
        row(name, *(f"{count / runs:.1%}" for count in counts))


if __name__ == "__main__":
    run_sections(speed, errors)
