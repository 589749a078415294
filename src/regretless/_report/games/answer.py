"""What the reports on tables and trees have in common: mixes and payoffs, in bars and words."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction

import numpy as np

from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import fraction_text
from regretless._report.figures import Bar, Fact
from regretless._report.page import Section
from regretless._report.text import Label, Sentence
from regretless._io.display import amount, brief_percent, percent
from regretless._io.labels import counted

MOST_PLAYERS = 12
_LONGEST_FRACTION = 24
_MOST_ACTIONS_IN_WORDS = 3
_SHORTEST_TOP_BAR = 0.2


@dataclass(frozen=True)
class Answer:
    """The parts of a page that depend on the question."""

    headline: str
    sentences: Sequence[Sentence]
    sections: Sequence[Section]
    facts: Sequence[Fact] = ()


def greatest(weights: Floats, most: int) -> Indices:
    """Return the positions of the greatest weights, in their own order. Ties go to the first."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def short_fraction(value: Fraction | None) -> str:
    """Write a fraction, unless it is whole and so adds nothing, or is too long to read."""
    if value is None or value.denominator == 1:
        return ""
    text = fraction_text(value)
    return text if len(text) <= _LONGEST_FRACTION else ""


def payoff_text(payoff: float, spread: float, exact: Fraction | None) -> str:
    """Write a payoff, with its fraction if it has one."""
    fraction, decimal = short_fraction(exact), amount(payoff, spread)
    return f"{decimal} (exactly {fraction})" if fraction else decimal


def mix_in_words(actions: Sequence[str], mix: Floats) -> Sentence:
    """Say "plays left" or "mixes left (40.00%) and right (60.00%)"."""
    used = np.flatnonzero(mix).tolist()
    if len(used) == 1:
        return ["plays ", Label(actions[used[0]])]
    if len(used) > _MOST_ACTIONS_IN_WORDS:
        return [
            f"mixes {len(used):,} actions, none more than {brief_percent(mix.max())} of the time"
        ]
    joints = ["mixes ", *[", "] * (len(used) - 2), " and "]
    return [
        piece
        for joint, action in zip(joints, used, strict=True)
        for piece in (joint, Label(actions[action]), f" ({brief_percent(mix[action])})")
    ]


def mix_bars(
    actions: Sequence[str],
    mix: Floats,
    exact: Sequence[Fraction] | None,
    *,
    most: int,
    unused: bool = True,
) -> tuple[list[Bar], str]:
    """Return bars for the most played actions, and a sentence on the rest.

    With `unused`, actions that are never played get a bar if all fit, or else a mention.
    """
    used = int(np.count_nonzero(mix))
    shown = greatest(mix, most if unused and mix.size <= most else min(most, used))
    full = 1.0
    if used > most:
        shown = shown[np.argsort(-mix[shown], kind="stable")]
        full = float(mix.max()) if mix.max() < _SHORTEST_TOP_BAR else 1.0
    bars = [
        Bar(
            actions[a],
            mix[a] / full,
            brief_percent(mix[a]),
            short_fraction(exact[a] if exact else None),
        )
        for a in shown
    ]
    rest = []
    if used > most:
        share = brief_percent(float(np.delete(mix, shown).sum()))
        rest.append(f"{counted(used - most, 'more action')} with {share} in all")
    if unused and mix.size > max(most, used):
        rest.append(f"{counted(mix.size - used, 'action')} never played")
    scale = f"A full bar is {percent(full)}. " if full < 1 else ""
    return bars, f"{scale}Not shown: {'; '.join(rest)}." if rest else ""


def players_left_out(players: int, most: int = MOST_PLAYERS) -> str:
    """Say how many players did not fit."""
    return f"{counted(players - most, 'more player')}." if players > most else ""
