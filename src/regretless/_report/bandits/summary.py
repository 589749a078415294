"""The final table and its sentences, which the terminal and the page share."""

import math
from collections.abc import Mapping, Sequence

from regretless._io.labels import counted
from regretless._numerics.curves import Curve, Curves
from regretless._numerics.standings import Standing
from regretless._report.text import Label, Sentence
from regretless.bandits._simulation.rounds import Environment

Measures = Mapping[str, Sequence[Curve]]


def title(measure: str) -> str:
    """Write a measure's name as a heading."""
    if measure == "counted":
        return "Rows counted"
    return measure[:1].upper() + measure[1:].replace("_", " ")


def estimate(mean: float, low: float, high: float) -> str:
    """Write a mean and its interval, with the digits that the interval supports.

    >>> estimate(1234.567, 1230.04, 1239.1), estimate(0.5, math.nan, math.nan)
    ('1,234.6 (1,230.0 to 1,239.1)', '0.5')
    """
    if not math.isfinite(mean):
        return "unknown"
    if not math.isfinite(high - low):
        return f"{mean:,.6g}"
    radius = (high - low) / 2
    decimals = 1 - math.floor(math.log10(radius)) if radius > 1e-9 * abs(mean) else 99
    form = f"z,.{max(decimals, 0)}f" if -12 < decimals < 9 else "z,.6g"
    return f"{mean:{form}} ({low:{form}} to {high:{form}})"


def setting(environment: Environment, measures: Measures) -> str:
    """Say how large an environment and its runs are."""
    curve = next(iter(measures.values()))[0]
    rounds = counted(int(curve.steps[-1]), "row" if curve._unaveraged else "round")
    return f"{counted(len(environment.arms), 'arm')}, after {rounds}"


def final_table(measures: Measures, standing: Standing | None) -> tuple[list[str], list[list[str]]]:
    """Return a header and a row per policy, the best first."""
    columns = {
        title(measure): {c.policy: estimate(c.mean[-1], *c.intervals[-1]) for c in curves}
        for measure, curves in measures.items()
    }
    policies = [policy for cells in columns.values() for policy in cells]
    if standing is not None:
        gaps = {gap.policy: estimate(gap.mean, *gap.interval) for gap in standing.gaps}
        columns["Behind the best"] = gaps
        policies = [standing.leader, *gaps, *policies]
    rows = [[p, *(cells.get(p, "") for cells in columns.values())] for p in dict.fromkeys(policies)]
    return ["Policy", *columns], rows


def verdict(standing: Standing) -> Sentence:
    """Say which policy did best, and whether that could be chance."""
    lead = [Label(standing.leader), f" did best on {standing.measure.replace('_', ' ')}"]
    doubts = [gap for gap in standing.gaps if not gap.clear]
    if not doubts:
        return [*lead, ", and its paired lead over every other policy is clear."]
    more = f" and {counted(len(doubts) - 1, 'other')}" if len(doubts) > 1 else ""
    if doubts[0].mean == 0:
        return [*lead, ", level with ", Label(doubts[0].policy), "."]
    return [*lead, ", but its paired lead over ", Label(doubts[0].policy), f"{more} is not clear."]


def meaning(curves: Curves, asked: int, stopped_by: str) -> str:
    """Say in one plain sentence what the intervals mean."""
    if not curves.runs:
        advice = "allow more time or lower --horizon"
        return f"Stopped by {stopped_by} before any run was finished; {advice}."
    if curves.runs == 1:
        text = "one run says little about the luck involved, so raise --runs."
    elif any(curve._unaveraged for curve in curves.curves):
        text = (
            f"brackets are 95% intervals for the average over {curves.runs:,} runs, widened for "
            "a log's own sampling error, and they take its rows to be independent."
        )
    else:
        text = (
            f"brackets are 95% intervals for the long-run average, from {curves.runs:,} runs; "
            "a single run can fall far outside them."
        )
    if curves.runs < asked:
        return f"Stopped by {stopped_by} after {curves.runs:,} of {asked:,} runs: {text}"
    return text[0].upper() + text[1:]
