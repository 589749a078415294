"""The status of a live experiment: its standings, what they leave out, and how they came about.

The command, the dashboard, `repr` and a notebook all draw this.
"""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from regretless._core.result import Result
from regretless._core.view import Fact, Facts, Label, Lines, Section, Series, Table, View
from regretless._io.labels import counted, listed
from regretless.experiments._live.model import Overview, Personalisation, Snapshot, Totals
from regretless.experiments._standings import Standings
from regretless.experiments._views import share_bars, standings_view

SECONDS = {"seconds": 1, "minutes": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}

_MOST_LINES = 12
_UNITS = "Units with final rewards"
_EARLY = 0.1
"""The part of the run whose intervals, far wider than the later ones, do not set the scale."""
_FIRST_STEP = (
    'Next, give a unit its arm: with "regretless experiment assign STORE UNIT", with '
    'Experiment.assign, or by sending {"unit": "ann"} to POST /v1/assign of "regretless serve". '
    "Then record its reward in the same way."
)


def view(result: Result[Standings]) -> View:
    """Add the counts and the history to the standings."""
    overview: Overview = result._more["experiment"]
    own, totals, settings = standings_view(result), overview.totals, overview.settings
    counts = f"{counted(totals.n_units, 'unit')} and {counted(totals.n_rewards, 'reward')} so far."
    moment = datetime.fromtimestamp(overview.time, UTC)
    personal = overview.personalisation
    return replace(
        own,
        title="Experiment" if overview.name == "default" else overview.name,
        about=f"Goal: {settings.goal}. As of {moment:%Y-%m-%d %H:%M:%S} UTC.",
        headline=own.headline if totals.n_units else "No units yet",
        body=[
            *(part for part in own.body if isinstance(part, Table)),
            counts,
            *(part for part in own.body if isinstance(part, str)),
            *(_policy(personal, overview) if personal else ()),
        ],
        alarms=[*_uncounted(overview), *own.alarms],
        charts=lambda: [
            *_over_time(result.solution, overview.history()),
            *own.charts(),
            *_now(totals),
        ],
    )


def _policy(found: Personalisation, overview: Overview) -> Iterator[str | Table]:
    """Say whom each arm is favoured for, and what that has earned."""
    rows = [
        [f"{one.feature}: {one.value}" if one.feature else "any", one.arm]
        + [f"{share:.0%}" for share in (one.agreement, one.share)]
        for one in found.favoured
    ]
    header = ["Context", "Arm", "Favoured for", "Share of units"]
    intro = "What the policy favours now, going by the latest units:"
    yield Table(header, rows, labels=2, title="Policy", brief=12, leads=True, intro=intro)
    if found.earned is not None and found.gain is not None and found.interval is not None:
        least, most = found.interval
        verdict = "is not yet shown to pay"
        if not least <= 0 <= most:
            verdict = "pays" if least > 0 else "has earned less so far"
        yield (
            f"Personalising {verdict}: on units not yet learnt from, the favoured arms earned "
            f"about {found.earned:.3g} a unit, and the best single arm, {found.best_arm}, "
            f"{found.earned - found.gain:.3g}. The gain is between {least:+.3g} and {most:+.3g}, "
            f"at {100 * overview.settings.confidence:.10g}%."
        )
    yield (
        "The effects and the verdict are about giving all units one arm. The means are of "
        "different kinds of unit, and cannot be compared."
    )
    if found.unused:
        yield f"Not used by the policy, being rare, constant or too many: {listed(found.unused)}."


def window_text(length: float) -> str:
    """Write seconds in the largest unit that divides them."""
    unit = next((u for u in reversed(SECONDS) if not math.fmod(length, SECONDS[u])), "seconds")
    count = length / SECONDS[unit]
    return f"{count:,.10g} {unit[:-1] if count == 1 else unit}"


def _uncounted(overview: Overview) -> Iterator[str]:
    """Say why the table has fewer units or rewards than were sent, or what to send first."""
    totals, settings = overview.totals, overview.settings
    if not totals.n_units:
        yield _FIRST_STEP
    if totals.n_pending:
        yield (
            f"Not counted yet: the last {counted(totals.n_pending, 'unit')}, as rewards may come "
            f"for up to {window_text(settings.window)}. Units count in order, so one that still "
            "waits holds back those after it."
        )
    if totals.n_pending > totals.n_units / 2:
        yield (
            "If only conversions are recorded, the table runs that far behind. To have a unit "
            f"count at once, record {settings.default:g} when you know that it earns nothing."
        )
    if totals.n_pending and settings.measured:
        yield f"A unit also waits for its {listed(settings.measured)}, until its window closes."
    if totals.n_late:
        yield f"{counted(totals.n_late, 'reward')} came too late to count."
    if totals.n_capped:
        yield f"Capped at the range: {counted(totals.n_capped, 'unit')}."


def _over_time(found: Standings, history: Sequence[Snapshot]) -> list[Section]:
    if not history:
        return []
    by_size = sorted(range(len(found.arms)), key=lambda place: -found.arms[place].n)
    drawn = {found.arms[place].name: place for place in sorted(by_size[:_MOST_LINES])}
    hidden = len(found.arms) - len(drawn)
    left_out = f"{counted(hidden, 'arm')} with fewer units." * bool(hidden)
    # The history is that of the exact sequence, and would contradict any other intervals.
    charts = _effects_section(found, drawn, history), _allocation_section(drawn, history)
    return [replace(chart, left_out=left_out) for chart in charts[found.design != "sequence" :]]


def _effects_section(
    found: Standings, drawn: dict[str, int], history: Sequence[Snapshot]
) -> Section:
    points = found.reward_range == (0, 1)
    shown = [one for one in history if one.n_units >= _EARLY * history[-1].n_units]
    units = np.array([one.n_units for one in shown], float)
    series = []
    for arm, place in drawn.items():
        values = [(one.effects.get(arm), *(one.intervals.get(arm) or [None] * 2)) for one in shown]
        effect, low, high = np.array(values, float).T * (100 if points else 1)
        series.append(Series(arm, units, effect, (low, high), look=place))
    against = ["the leader at the time"] if found.control is None else [Label(found.control)]
    intro = ["Each arm's gap to ", *against, ", in a band that is its interval."]
    if len(shown) < len(history):
        intro.append(" The first tenth of the run is not drawn.")
    chart = Lines(series, _UNITS, "Effect (points)" if points else "Effect")
    return Section("Effects over time", [chart], intro, place="half")


def _allocation_section(drawn: dict[str, int], history: Sequence[Snapshot]) -> Section:
    """A snapshot has the chances of the units before it, so its step starts at the one before."""
    units, series = np.array([0, *(one.n_units for one in history)], float), []
    for arm, place in drawn.items():
        shares = np.array([one.probabilities.get(arm) for one in (*history, history[-1])], float)
        series.append(Series(arm, units, 100 * shares, style="steps", look=place))
    intro = "The chance that a new unit had of getting each arm. Equal shares lie on one line."
    chart = Lines(series, _UNITS, "Chance (%)")
    return Section("Allocation over time", [chart], [intro], place="half")


def _now(totals: Totals) -> list[Section]:
    shares = [(arm, share, "") for arm, share in totals.probabilities.items()]
    chart = share_bars("Chance of each arm", "latest units", shares)
    facts = [
        Fact("Units", f"{totals.n_units:,}"),
        Fact(
            "Pending", f"{totals.n_pending:,}", "Not in the effects until their rewards are final."
        ),
        Fact("Rewards", f"{totals.n_rewards:,}"),
        Fact("Late", f"{totals.n_late:,}", "Rewards after the window, which change no effect."),
        Fact("Capped", f"{totals.n_capped:,}", "Units whose total is outside the range."),
    ]
    return [
        Section("Allocation now", [chart], place="half"),
        Section("Counts", [Facts(facts)], place="half"),
    ]
