"""Words and pictures for commitments and coverages."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from regretless._core.result import Result
from regretless._io.display import brief_percent
from regretless._io.labels import counted
from regretless._report.figures import Bar, BarCharts, Bars, Fact, Table
from regretless._report.old_page import Badge, Page, Section, colour
from regretless._report.sections import certificate_section, reading_section
from regretless._report.text import Label, Sentence
from regretless.games import Commitment, Coverage
from regretless.games._stackelberg.solutions import Patrols
from regretless.games._views import greatest, mix_bars, mix_in_words

MEANING = (
    "What the leader could gain by another commitment, plus what the follower could gain by "
    "another reply (or lacks of the margin), in payoff units."
)
_MOST = 25


def leading_page(
    result: Result[Any], patrols: Patrols, source: str, promise: str, notes: Sequence[str]
) -> str:
    """Return the report on a commitment or a coverage."""
    found, secure = result.solution, isinstance(result.solution, Coverage)
    sentences, sections = _coverage(found, patrols) if secure else _commitment(found)
    headline = "The best coverage" if secure else "The best commitment"
    facts = [Fact("Upper bound", repr(found.upper_bound), "No commitment gets the leader more.")]
    if found.margin:
        facts.append(Fact("Margin", f"{found.margin:g}", "Each reply must win by this."))
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"
    elif result.status == "infeasible":
        headline, sentences, sections, facts = "The margin is out of reach", [], [], facts[1:]
    return Page(
        title=source,
        about=["A security game" if secure else "A game in which one player commits first"],
        badge=Badge.of_status(result.status),
        headline=headline,
        answer=sentences,
        promise=promise,
        sections=[*sections, certificate_section(result, MEANING, facts), *reading_section(notes)],
    ).html()


def _commitment(found: Commitment) -> tuple[list[Sentence], list[Section]]:
    name, payoff = found.players[found.leader], f"{found.payoffs[found.leader]:.6g}"
    actions, mix = found.actions[found.leader], found.strategies[found.leader]
    bars, rest = mix_bars(actions, mix, None, most=_MOST)
    gets = dict(zip(found.players, found.payoffs, strict=True))
    rows = [
        [who, reply, brief_percent(chance), f"{gets[who]:.6g}"]
        for (who, reply), chance in zip(found.replies.items(), found.prior, strict=True)
    ]
    table = Table([["Follower"], ["Reply"], ["Prior"], ["Gets"]], rows[:_MOST], labels=2)
    chart = BarCharts([Bars(name, f"gets {payoff}", colour(0), bars, rest)])
    return [[Label(name), " ", *mix_in_words(actions, mix), f" and gets {payoff}."]], [
        Section("Commitment", [chart], ["The follower sees this mix, not its draw."], place="half"),
        Section("Replies", [table], left_out=_more(len(rows), "type"), place="half"),
    ]


def _coverage(found: Coverage, patrols: Patrols) -> tuple[list[Sentence], list[Section]]:
    bars = [
        Bar(name, cover, brief_percent(cover), "attacked" if name == found.attacked else "")
        for target in greatest(found.coverage, _MOST)
        for name, cover in [(found.targets[target], float(found.coverage[target]))]
    ]
    aside = counted(found.resources, "resource")
    chart = Bars("Defender", aside, colour(0), bars, _more(len(found.targets), "target"))
    intro = ["How often each target is covered."]
    sections = [Section("Coverage", [BarCharts([chart])], intro, place="half")]
    if patrols:
        rows = [[str(day), patrol_text(own)] for day, own in enumerate(patrols[:_MOST], start=1)]
        table = Table([["Patrol"], ["Covers"]], rows, labels=2)
        intro = [f"Drawn at random to match the coverage, from the seed {patrols.seed}."]
        sections.append(Section("Patrols", [table], intro, _more(len(patrols), "patrol"), "half"))
    covered = counted(int(np.count_nonzero(found.coverage)), "target")
    return [
        [f"The defender spreads {aside} over {covered} and gets {found.payoffs[0]:.6g}."],
        ["The attacker picks ", Label(found.attacked), f" and gets {found.payoffs[1]:.6g}."],
    ], sections


def patrol_text(patrol: Sequence[str], most: int = 10) -> str:
    """List a patrol's first targets."""
    rest = f" and {len(patrol) - most:,} more" if len(patrol) > most else ""
    return ", ".join(patrol[:most]) + rest if patrol else "(nothing)"


def _more(count: int, noun: str) -> str:
    return f"{counted(count - _MOST, f'more {noun}')}." if count > _MOST else ""
