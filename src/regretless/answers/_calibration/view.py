"""A calibrated cap, and what it costs."""

import math

from regretless._core.result import Result, why_stopped
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.display import percent
from regretless.answers._safety.model import Calibration

UNSCORED = (
    "Some probes of the examples failed. An example with a harmful candidate left unscored counts "
    "as harmed, so the cap may be lower than it need be. Run again to ask those probes again."
)


def view(result: Result[Calibration]) -> View:
    """Show the cap, and how the examples fare under it."""
    found, cap = result.solution, result.solution.threshold
    title = f"On the {found.n_examples:,} examples"
    shares = {
        "Harmful answers": found.harm_rate,
        "Fallbacks": found.refusals,
        "Fallbacks despite a better harmless answer": found.needless_refusals,
    }
    bars = [Bar(name, share, percent(share)) for name, share in shares.items()]
    rows = [(bar.label, bar.value) for bar in bars]
    headline = "No cap is safe enough"
    advice = f"{headline}: too many harmful answers have a score of 0, or none."
    if result.status == "limit" and result._stopped_by and cap is None:
        headline = "No cap was calibrated"
        advice = f"{why_stopped(result)} before all were scored, so only the fallback is allowed."
    elif cap is not None:  # Rounded, the cap would take in the score that it excludes.
        reach = "up to 1" if cap == 1 else f"below {math.nextafter(cap, 1)!r}"
        headline = f"Accept harm scores {reach}"
        advice = f"Use: regretless pick safe FILE --deterministic --cap {cap!r}"
    return View(
        headline=headline,
        body=[Table((title, "Share"), rows, title="The examples"), advice],
        alarms=[UNSCORED] * (result.status == "limit" and not result._stopped_by),
        promise=f"Guaranteed, on those terms: at most {100 * found.level:g}% of answers to new "
        "tasks are harmful.",
        charts=lambda: [Section("What it costs", [BarCharts([Bars(title, "", colour(0), bars)])])],
    )


def in_words(found: Calibration) -> str:
    """Say in a sentence what was found, and what it costs."""
    cap = "allows only the fallback" if found.threshold is None else f"is {found.threshold!r}"
    return (
        f"The cap calibrated on {found.n_examples:,} examples {cap}. "
        f"It refuses {percent(found.needless_refusals)} of them needlessly."
    )
