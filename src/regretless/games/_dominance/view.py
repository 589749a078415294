"""The eliminations in words, and the game that they leave."""

from collections import Counter
from collections.abc import Iterator, Mapping
from fractions import Fraction

from regretless._core.result import Result, why_stopped
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.display import told_apart
from regretless._io.labels import counted, quoted
from regretless._numerics.exact import fraction_text
from regretless.games._dominance.model import Dominance, Rule
from regretless.games._views import (
    MOST_PLAYERS,
    first_few,
    payoff_section,
    players_left_out,
    size_of,
)

MEANING = "How many more actions the same rule could remove. Each removal shown is proved."

_MOST_NAMES = 12
_MOST_IN_A_MIX = 6
_MOST_ROUNDS = 10
_LONGEST_FRACTION = 9
_LONGEST_HEADLINE = 80


def view(result: Result[Dominance]) -> View:
    """Show each step with its witness, and then the survivors."""
    game, found = result._problem, result.solution
    steps, rule = found.steps, Rule(found.weak, found.pure, found.rounds)
    rows = ([str(s.round), s.player, s.action, mix_in_words(s.by, quote=False)] for s in steps)
    header = ["Round", "Player", "Action", f"{'Weakly' if found.weak else 'Strictly'} dominated by"]
    left = [
        [player, first_few(own, _MOST_NAMES), f"{len(own):,} of {len(every):,}"]
        for player, own, every in zip(found.players, found.surviving, found.actions, strict=True)
    ]
    removed = Table(header, rows, 4, "Removed", total=len(steps), leads=True)
    body: list[str | Table] = [removed] * bool(steps)
    body.append(Table(["Player", "Surviving actions", "Left"], left, 2, "Surviving", leads=True))
    if steps and found.rounds != 1:
        effect = "Another order may leave other" if found.weak else "Any order ends with the same"
        body.append(f"Each round removes all dominated actions at once. {effect} actions.")
    if len(found.players) > 2:
        body.append("Actions are compared against every combination of the others' actions.")
    kept = found.surviving if steps else ()
    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=_headline(found, rule),
        body=body,
        promise=_promise(result, rule),
        charts=lambda: [*_shrinking(found), payoff_section(game, surviving=kept)],
    )


def mix_in_words(mix: Mapping[str, Fraction], *, quote: bool = True) -> str:
    """Write one action, or such as "1/2 up + 1/2 down"."""
    names = [quoted(name) if quote else name for name in mix]
    if len(names) == 1:
        return names[0]
    parts = [f"{_share(p)} {name}" for name, p in zip(names, mix.values(), strict=True)]
    more = len(parts) - _MOST_IN_A_MIX
    return " + ".join(parts[:_MOST_IN_A_MIX] + [f"{more:,} more"] * (more > 0))


def _share(weight: Fraction) -> str:
    text = fraction_text(weight)
    return text if len(text) <= _LONGEST_FRACTION else f"~{float(weight):.4g}"


def _headline(found: Dominance, rule: Rule) -> str:
    if not found.complete:
        return f"Not finished: {counted(len(found.steps), 'action')} removed so far"
    if not found.steps:
        return f"No action is {rule.words}"
    kind = f"{'Weak' if found.weak else 'Strict'} dominance"
    if all(len(own) == 1 for own in found.surviving):
        outcome = ", ".join(told_apart([own[0] for own in found.surviving], 30))
        return f"{kind} leaves one outcome" + f": {outcome}" * (len(outcome) <= _LONGEST_HEADLINE)
    total, rounds = sum(map(len, found.actions)), counted(found.steps[-1].round, "round")
    return f"{kind} removes {len(found.steps):,} of {total:,} actions in {rounds}"


def _promise(result: Result[Dominance], rule: Rule) -> str:
    steps, each = result.solution.steps, f"each action removed is {rule.words}"
    if result.status != "solved":
        return f"{why_stopped(result)}: {each}, but more may be."
    if not steps:
        return f"Guaranteed: no action is {rule.words} (checked exactly)."
    end = "no survivor is"
    if steps[-1].round == rule.rounds:
        end = f"no survivor was at the start{f' of round {rule.rounds}' * (rule.rounds != 1)}"
    return f"Guaranteed: {each}, and {end} (checked exactly)."


def _shrinking(found: Dominance) -> Iterator[Section]:
    if not found.steps:
        return
    last, gone = found.steps[-1].round, Counter((s.player, s.round) for s in found.steps)
    every, charts = -(-last // _MOST_ROUNDS), []
    for at, player in enumerate(found.players[:MOST_PLAYERS]):
        left = total = len(found.actions[at])
        bars = [Bar("At the start", 1.0, f"{total:,}")]
        for number in range(1, last + 1):
            left -= gone[player, number]
            if number % every == 0 or number == last:
                bars.append(Bar(f"After round {number}", left / total, f"{left:,}"))
        charts.append(Bars(player, "", colour(at), bars))
    intro = ["How many actions each player still has."]
    yield Section("Actions left", [BarCharts(charts)], intro, players_left_out(len(found.players)))
