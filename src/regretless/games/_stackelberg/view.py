"""Commitments and coverages in words, tables and charts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    Bar,
    BarCharts,
    Bars,
    Fact,
    Section,
    Table,
    View,
    colour,
)
from regretless._io.display import brief_percent, percent, shortened
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import Floats
from regretless.games._stackelberg.solutions import Commitment, Coverage
from regretless.games._views import (
    greatest,
    mixes_section,
)

MEANING = (
    "What the leader could gain by another commitment, plus what the follower could gain by "
    "another reply (or lacks of the margin), in payoff units."
)
_MOST = 25
_LONGEST_PATROL = 10


def view(result: Result[Commitment | Coverage]) -> View:
    """Show what to commit to, and the reply that it draws."""
    found, bound = result.solution, result.certificate.bound
    facts = [Fact("Margin", f"{found.margin:g}", "Each reply must win by this.")] * (
        found.margin > 0
    )
    if bound is None:
        promise = (
            f"No commitment makes a reply best by {found.margin:g}. Ask for a smaller --margin."
        )
        return View(headline="The margin is out of reach", promise=promise, facts=facts)
    own = _commitment(found) if isinstance(found, Commitment) else _coverage(found)
    facts.append(
        Fact("Upper bound", repr(found.upper_bound), "No commitment gets the leader more.")
    )
    terms = f"a margin of {found.margin:g}" if found.margin else "ties broken for the leader"
    promise = f"with {terms}, {gains_in_words(bound)}."
    if result.status == "solved":
        return replace(own, promise=f"Guaranteed: {promise}", facts=facts)
    promise = f"{why_stopped(result)}: for this best answer so far, {promise}"
    promise += " It may not have the margin." * bool(found.margin)
    headline = "Not solved: this is only the best answer so far"
    return replace(own, headline=headline, promise=promise, facts=facts)


def gains_in_words(bound: float) -> str:
    """Put the bound into words."""
    most = format_bound(bound)
    return f"the gains from another commitment and from another reply add up to at most {most}"


def _commitment(found: Commitment) -> View:
    at = found.leader
    name, actions, mix = found.players[at], found.actions[at], found.strategies[at]
    used = np.flatnonzero(mix)
    play = quoted(actions[used[0]]) if used.size == 1 else f"a mix of {used.size:,} actions"
    headline = f"{shortened(name)} commits to {play} and gets {found.payoffs[at]:.6g}"
    gets = [payoff for player, payoff in enumerate(found.payoffs) if player != at]
    replies = [
        [*reply, percent(chance), f"{payoff:.6g}"]
        for reply, chance, payoff in zip(found.replies.items(), found.prior, gets, strict=True)
    ]
    intro = "The follower sees this mix, not its draw."
    return View(
        about="A game in which one player commits first",
        headline=headline,
        body=[
            f"{headline}.",
            _listed(["Action", "Probability"], actions, mix),
            Table(["Follower", "Reply", "Prior", "Expected payoff"], replies, 2, "Replies"),
        ],
        charts=lambda: [mixes_section("The best commitment", intro, [name], [actions], [mix])],
    )


def _coverage(found: Coverage) -> View:
    (ours, theirs), patrols = found.payoffs, found._patrols or ()
    resources, covered = counted(found.resources, "resource"), int(np.count_nonzero(found.coverage))
    body: list[str | Table] = [
        _listed(["Target", "Coverage"], found.targets, found.coverage),
        f'The attacker picks "{found.attacked}" and gets {theirs:.6g}; the defender {ours:.6g}.',
    ]
    if found._patrols:
        rows = ([str(day), _patrol(own)] for day, own in enumerate(patrols, start=1))
        body.append(Table(["Patrol", "Covers"], rows, 2, "Patrols", _MOST, len(patrols)))
        body.append(f"--seed {found._patrols.seed} repeats the patrols. Keep it secret.")

    def charts() -> Iterator[Section]:
        bars = [
            Bar(name, cover, brief_percent(cover), "attacked" if name == found.attacked else "")
            for target in greatest(found.coverage, _MOST)
            for name, cover in [(found.targets[target], float(found.coverage[target]))]
        ]
        hidden = len(found.targets) - len(bars)
        rest = f"and {counted(hidden, 'more target')}" if hidden else ""
        chart = BarCharts([Bars("Defender", resources, colour(0), bars, rest)])
        yield Section("The best coverage", [chart], ["How often each target is covered."])
        if patrols and found.resources > _LONGEST_PATROL:
            stops = ([str(day), name] for day, own in enumerate(patrols, start=1) for name in own)
            yield Section("Every patrol in full", [Table(["Patrol", "Target"], stops, 2, brief=0)])

    headline = f"The defender spreads {resources} over {counted(covered, 'target')}"
    return View(about="A security game", headline=headline, body=[*body, ""], charts=charts)


def _listed(header: list[str], names: Sequence[str], mix: Floats) -> Table:
    """A long list starts with the likeliest, and a screen gets none that is never used."""
    order, brief = np.arange(mix.size), _MOST
    if mix.size > _MOST:
        order, brief = np.argsort(-mix, kind="stable"), min(_MOST, int(np.count_nonzero(mix)))
    rows = ([names[i], percent(mix[i])] for i in map(int, order))
    return Table(header, rows, 1, f"Every {header[0].lower()}", max(brief, 1), mix.size)


def _patrol(targets: Sequence[str]) -> str:
    rest = len(targets) - _LONGEST_PATROL
    return ", ".join(targets[:_LONGEST_PATROL]) + f" and {rest:,} more" * (rest > 0) or "(nothing)"
