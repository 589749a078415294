"""The scorecard: error rates of every method, the units that each design takes, and speed."""

import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

from timing import duration, heading, in_turns, ratio, row, run_sections

RUNS = int(os.environ.get("RUNS", "400"))
ROWS = int(os.environ.get("ROWS", "10000000"))
UNITS, LOOKS = 6000, 8
METRICS = ["clicks", "orders", "revenue", "pages", "seconds"]
FIVE = ["bought", "spent", "clicks/views", "p90(latency)"]
METHODS = {
    "conversions": {"reward": "bought"},
    "amounts": {"reward": "spent"},
    "ratio": {"reward": "clicks", "per": "views"},
    "covariate": {"reward": "spent", "covariate": "before"},
    "cap at 99": {"reward": "spent", "cap": 99},
    "95th percentile": {"reward": "p95(latency)"},
    "four metrics and a guardrail": {"reward": FIVE, "guardrail": "errors:min"},
    "three segments": {"reward": "spent", "segment": "device"},
    "any time": {"reward": "spent", "any_time": True},
    "expected size": {"reward": "spent", "expected_size": UNITS // 2},
    "least effect": {"reward": "spent", "least_effect": 1.0},
    "planned end": {"reward": "spent", "planned_end": UNITS},
    "probabilities, covariate": {"reward": "spent", "covariate": "before", "probability": "p"},
    "probabilities, five metrics": {"reward": FIVE, "guardrail": "errors:min", "probability": "p"},
    "exact, 0 to 5,000": {"reward": "spent", "reward_range": (0, 5000), "probability": None},
}
WORLDS = {
    "Steady": {},
    "Drift and a ramp": {"drift": 3, "shares": (0.15, 0.85)},
    "Heavy tails": {"tail": 2.0},
    "Heavy tails, 90 to 10": {"tail": 2.0, "shares": (0.1, 0.1)},
}


def _equal_arms(rng, drift=1, shares=(0.5, 0.5), tail=0.7):
    """Users on eight days. Amounts are log-normal, and `tail` is their logarithm's spread."""
    import numpy as np
    import polars as pl

    day = np.arange(UNITS) * LOOKS // UNITS
    level, share = np.linspace(1, drift, LOOKS)[day], np.linspace(*shares, LOOKS)[day]
    second, keen = rng.random(UNITS) < share, rng.gamma(1, 1, UNITS)
    bought, views = rng.random(UNITS) < 0.1 * level * keen, np.ceil(rng.lognormal(1, tail, UNITS))
    return pl.DataFrame(
        {
            "arm": np.where(second, "B", "A"),
            "day": day,
            "p": np.where(second, share, 1 - share),
            "p_A": 1 - share,
            "p_B": share,
            "device": rng.choice(["phone", "desktop", "tablet"], UNITS, p=[0.6, 0.3, 0.1]),
            "before": keen * rng.lognormal(0, 0.3, UNITS),
            "bought": 1 * bought,
            "spent": bought * rng.lognormal(3 - tail**2 / 2, tail, UNITS),
            "views": views,
            "clicks": rng.binomial(views.astype(int), rng.beta(level, 9)),
            "latency": level * rng.lognormal(0, tail, UNITS),
            "errors": 1 * (rng.random(UNITS) < 0.01 * level),
        }
    )


def errors():
    """The share of logs of equal arms in which any interval, at any look, leaves out 0."""
    import numpy as np

    from regretless._io import columnar, long
    from regretless.experiments import analyze

    long.LONG_ROWS, columnar._HEAD_ROWS = 0, 30  # The same answers, sooner once Polars is loaded.

    def errs(log, terms):
        terms = {"probability": "", "count": "", "unit": "", "period": "day"} | terms
        found = analyze(log, control="A", **terms).solution
        parts = found.segments.values() or (*found.metrics.values(), *found.guardrails.values())
        wrong = any(own["B"].adjusted_p_value < 0.05 for own in parts if own["B"].interval)
        return wrong, found.any_time

    def ever_errs(log, terms):
        wrong, any_time = errs(log, terms)
        earlier = (log.head(UNITS * look // LOOKS) for look in range(1, LOOKS))
        return wrong or (any_time and any(errs(part, terms)[0] for part in earlier))

    heading("Method", *WORLDS)
    for name, terms in METHODS.items():
        cells = []
        for world in WORLDS.values():
            logs = (_equal_arms(np.random.default_rng(run), **world) for run in range(RUNS))
            used = f"arm day {terms}" + " p_A p_B" * ("reward_range" in terms)
            logs = (
                log.select(sorted({*log.columns} & {*re.findall(r"\w+", used)})) for log in logs
            )
            cells.append(f"{np.mean([ever_errs(log, terms) for log in logs]):.1%}")
        row(name, *cells)


def users():
    """A 5% lift on a 5% rate, with twenty looks up to each design's own size."""
    import numpy as np
    import polars as pl

    from regretless.experiments import analyze, units_needed

    heading("Design", "Size", "Ships at that size", "At some look", "Mean units", "With equal arms")
    stated = {"one_look": None, "planned_end": "planned_end", "tuned": "expected_size"}
    for design in (*stated, "sequence"):
        size, rng = units_needed(0.05, 0.0025, design=design), np.random.default_rng(0)
        terms = {stated[design]: size} if stated.get(design) else {}
        looks = 1 if design == "one_look" else 20
        each, ships = -(-size // (2 * looks)), np.zeros((2, RUNS, looks), bool)
        for equal, run in np.ndindex(2, RUNS):
            won = rng.binomial(each, [0.05, 0.05 if equal else 0.0525], (looks, 2)).cumsum(axis=0)
            for look in range(looks):
                log = {"arm": ["A", "B"], "users": each * (look + 1), "converted": won[look]}
                log |= {"p_A": 0.5, "p_B": 0.5} if design == "sequence" else {}
                found = analyze(pl.DataFrame(log), **terms).solution
                ships[equal, run, look] = found.decided and (equal or found.leader == "B")
        ever = ships.any(axis=2)
        used = 2 * each * np.where(ever[0], ships[0].argmax(axis=1) + 1, looks).mean()
        shares = (f"{share.mean():.1%}" for share in (ships[0, :, -1], ever[0]))
        row(design, f"{size:,}", *shares, f"{round(used, -3):,.0f}", f"{ever[1].mean():.1%}")


def _events():
    import numpy as np
    import polars as pl

    rng, count = np.random.default_rng(0), ROWS // 10
    user = rng.integers(0, count, ROWS)
    clicks = 1 * (rng.random(ROWS) < rng.beta(2, 18, count)[user])
    orders = clicks * (rng.random(ROWS) < 0.2)
    return pl.DataFrame(
        {
            "user": user,
            "variant": pl.Series(["control", "new"]).gather(rng.integers(0, 2, count)[user]),
            "clicks": clicks,
            "orders": orders,
            "revenue": (orders * rng.lognormal(3, 1, ROWS)).round(2),
            "pages": rng.poisson(3, ROWS),
            "seconds": rng.exponential(60, ROWS).round(1),
        }
    )


def _ours(log):
    from regretless.experiments import analyze

    found = analyze(log, unit="user", reward=METRICS, per="user", control="control").solution
    return found.metrics["revenue"]["new"].p_value


def _theirs(log):
    import polars as pl
    import tea_tasting as tt

    if isinstance(log, str):
        log = pl.scan_csv(log) if log.endswith(".csv") else pl.scan_parquet(log)
    totals = log.lazy().group_by("user", "variant").agg(pl.col(METRICS).sum()).collect()
    return (
        tt.Experiment({name: tt.Mean(name) for name in METRICS}).analyze(totals)["revenue"].pvalue
    )


def _alone(call, path):
    """Run one side in a process of its own, and return its peak memory in MB."""
    code = f"import scorecard; scorecard.{call}({path!r}); print(open('/proc/self/status').read())"
    out = subprocess.check_output(
        [sys.executable, "-c", code], cwd=Path(__file__).parent, text=True
    )
    return f"{int(out.split('VmHWM:')[1].split()[0]) / 1024:,.0f} MB"


def speed():
    """Event rows of a tenth as many users, from the log to five metrics, on all cores."""
    from functools import partial

    import polars as pl

    heading("Ids", "Log", "`analyze`", "tea-tasting", "Ratio", "Our memory", "Its memory")
    frame = _events()
    with tempfile.TemporaryDirectory() as folder:
        for ids in "numbers", "text", "text, and a time and a label unused":
            if ids == "text":
                frame = frame.with_columns(pl.col("user").hash().cast(pl.String) + "u")
            elif ids != "numbers":
                time = pl.from_epoch(1_770_000_000 + pl.int_range(ROWS) // 10)
                frame = frame.with_columns(time=time, label=pl.col("user").str.slice(5, 1) + "x")
            frame.write_csv(csv := f"{folder}/log.csv")
            frame.write_parquet(parquet := f"{folder}/log.parquet")
            for name, log in {"DataFrame": frame, "Parquet": parquet, "CSV": csv}.items():
                assert abs(_ours(log) - _theirs(log)) < 1e-6
                ours, peer = in_turns(partial(_ours, log), partial(_theirs, log), 20)
                calls = ("_ours", "_theirs") if isinstance(log, str) else ()
                memory = [_alone(call, log) for call in calls] or ["", ""]
                row(ids, name, duration(ours), duration(peer), ratio(peer, ours), *memory)


if __name__ == "__main__":
    run_sections(errors, users, speed)
