"""Nash equilibria in words, tables and charts: of a table, a tree or a range game."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    BarCharts,
    Bars,
    Fact,
    Label,
    Section,
    Sentence,
    Table,
    View,
    colour,
)
from regretless._io.display import TRACE, amount, brief_percent, told_apart
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import short_fraction
from regretless.games import _views as views
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.list_view import list_view
from regretless.games._nash.locks import where_free
from regretless.games._nash.selection import in_words
from regretless.games._ranges.game import RangeGame
from regretless.games._strategic import StrategicGame
from regretless.games._trees.assessment import Assessment
from regretless.games._trees.drawing import tree_section
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.tree import Decisions, infoset_reach

MEANING = "What each player could gain by changing strategy alone, added up, in payoff units."

_MOST_IN_WORDS = 3
_LONGEST_NAME = 30
_SEQUENTIAL = (
    "Whether play meets the tolerance at every information set, reached or not, under beliefs "
    "that are the limit of Bayes' rule as mistakes become rare."
)
_ALL_INFOSETS, _BRIEF_INFOSETS, _CHARTED_INFOSETS = 40, 10, 12
_BRIEF_ACTIONS = 6
_UNPLAYED = 5e-7


def view(result: Result[Any]) -> View:
    """Show an answer to `nash`, `all_nash` or `pure_nash`."""
    game, solution = result._problem, result.solution
    if isinstance(game, RangeGame):
        return _ranges(game, result)
    if result.question != "nash":
        own = list_view(result)
    else:
        own = _table(game, solution) if isinstance(solution, Equilibrium) else _tree(game, solution)
        facts = [*own.facts, *_temperature(solution)]
        own = replace(
            own, headline=_headline(result, own.headline), promise=_guarantee(result), facts=facts
        )
    return replace(own, title=game.title.strip(), about=views.size_of(game))


def _ranges(game: RangeGame, result: Result[Any]) -> View:
    from regretless.games._ranges.view import payoff_text, profile_view

    own, payoffs = profile_view(game, result.solution), result.solution.payoffs
    rows = [[name, payoff_text(game, x)] for name, x in zip(game.players, payoffs, strict=True)]
    header = ["Player", "Share of the pot" if game._pot else "Expected payoff"]
    return replace(
        own,
        headline=_headline(result, _gist(game.players, "expects", [text for _, text in rows])),
        body=[*own.body, Table(header, rows, 1, "Payoffs", total=2)],
        promise=_guarantee(result),
    )


def _headline(result: Result[Any], gist: str) -> str:
    if result.status != "solved":
        return "Not solved: this is only the best answer so far"
    kind = (
        "An equilibrium within the tolerance"
        if result.certificate.bound
        else "An exact equilibrium"
    )
    if regularized := getattr(result.solution, "regularized", None):
        kind = f"An equilibrium softened by a temperature of {regularized.temperature:g}"
    if result.solution.locked:
        kind += ", given the lock"
    return f"{kind}: {gist}" if gist else kind


def _gist(players: Sequence[str], verb: str, objects: Sequence[str]) -> str:
    """Say what each player does or gets, if they are few enough for a headline."""
    if len(players) > _MOST_IN_WORDS:
        return ""
    pairs = zip(told_apart(players, _LONGEST_NAME), told_apart(objects, _LONGEST_NAME), strict=True)
    return ", ".join(f"{player} {verb} {own}" for player, own in pairs)


def _guarantee(result: Result[Any]) -> str:
    bound = format_bound(result.certificate.bound or 0.0)
    promise = f"the players' gains from deviating alone add up to at most {bound}"
    if pot := getattr(result._problem, "_pot", 0):
        promise += f" ({format_bound(100 * (result.certificate.bound or 0.0) / pot)}% of the pot)"
    where = where_free(result._problem) if result.solution.locked else ""
    promise += where
    if (soft := getattr(result.solution, "regularized", None)) is not None:
        promise = (
            f"total regret is at most {format_bound(soft.regret)} at temperature "
            f"{soft.temperature:g}; in the game itself, {promise}"
        )
    if result.status != "solved":
        stopped = why_stopped(result)
        return f"{stopped}, short of what was asked: for this best answer so far, {promise}."
    if result.certificate.bound == 0 and soft is None:
        return (
            f"Guaranteed: no player can gain anything by deviating alone{where} (checked exactly)."
        )
    return f"Guaranteed: {promise}."


def _temperature(solution: Equilibrium | ExtensiveEquilibrium) -> Iterator[Fact]:
    if soft := solution.regularized:
        meaning = (
            "The tolerance applies to the game in which each nat of entropy also pays this much. "
            f"There total regret is at most {format_bound(soft.regret)}. "
            "The bound above is for the game itself."
        )
        yield Fact("Temperature", f"{soft.temperature:g}", meaning)


def _table(game: StrategicGame, solution: Equilibrium) -> View:
    names, mixes = game._player_names, solution.strategies
    if all(np.count_nonzero(mix) == 1 for mix in mixes):
        chosen = zip(game._action_names, mixes, strict=True)
        gist = _gist(names, "plays", [actions[mix.argmax()] for actions, mix in chosen])
    else:
        spreads = (table.spread for table in game._tables)
        gist = _gist(names, "expects", list(map(amount, solution.payoffs, spreads)))
    return View(
        headline=gist,
        summary=views.play_in_words(game, solution),
        body=[
            views.strategy_table(game, solution),
            *(f"The mix of {name} is locked." for name in solution.locked),
            *in_words(solution),
        ],
        charts=lambda: views.equilibrium_sections(game, solution),
    )


def _tree(game: ExtensiveGame, solution: ExtensiveEquilibrium) -> View:
    names, perfect = solution._decisions.player_names, solution.subgame_perfect
    if twin := game._unbuilt:  # Building the tree would take ten times as long as solving did.
        reach, spreads, subgames = twin.reach(solution._profile), [twin.payoff_range] * 2, 1
    else:
        reach, subgames = infoset_reach(game._tree, solution._profile), game._tree.subgames
        spreads = [own.spread for own in game._tree.payoffs]
    fractions = solution.exact.payoffs if solution.exact else [None] * len(names)
    payoffs = list(zip(solution.payoffs, spreads, fractions, strict=True))
    body: list[str | Table] = [infoset_table(solution, reach)] if reach.size else []
    rows = ([name, views.payoff_cell(*own)] for name, own in zip(names, payoffs, strict=True))
    body.append(Table(["Player", "Expected payoff"], rows, 1, "Payoffs", total=len(names)))
    meaning = "The game has no subgame but itself, so this says no more than the bound."
    if subgames > 1:
        meaning = (
            "The strategies also meet the tolerance in every subgame, reached or not."
            if perfect
            else "In some subgame, perhaps never reached, the tolerance was not shown to be met."
        )
    facts = [Fact("Subgame perfect", "yes" if perfect else "not established", meaning)]
    kinds = ["subgame perfect"] * (subgames > 1)
    if solution._shown and (found := solution._assessment):
        facts.append(
            Fact("Sequential", "yes" if found.sequential else "not established", _SEQUENTIAL)
        )
        kinds += ["sequential"] * found.sequential
        if reach.size <= _ALL_INFOSETS and any(own.size > 1 for own in found.beliefs):
            body.insert(1, _belief_table(game, found))
    if kinds and solution.regularized is None:
        verb, given = "is" if perfect else "was not shown to be", ", given the lock"
        body.append(f"The answer {verb} {' and '.join(kinds)}{given * bool(solution.locked)}.")
    return View(
        headline=_gist(names, "expects", [amount(*own[:2]) for own in payoffs]),
        summary=[
            [
                Label(names[i]),
                " ",
                *_play_in_words(solution, i),
                f" expects a payoff of {views.payoff_text(*own)}.",
            ]
            for i, own in enumerate(payoffs[: views.MOST_PLAYERS])
        ],
        body=body,
        facts=facts,
        charts=lambda: [tree_section(game._tree, solution), infoset_charts(solution, reach)],
    )


def _belief_table(game: ExtensiveGame, found: Assessment) -> Table:
    decisions = game._tree.decisions

    def rows() -> Iterator[list[str]]:
        for infoset, beliefs in enumerate(found.beliefs):
            player, name = decisions.owner(infoset), decisions.names[infoset]
            nodes = list(game.nodes(name, player=player))
            held = np.flatnonzero(beliefs >= _UNPLAYED) if beliefs.size > 1 else np.empty(0, int)
            shares = [
                f"{nodes[at].name or '/'.join(nodes[at].history)} {brief_percent(beliefs[at])}"
                for at in held
            ]
            values, spread = (
                found.action_values[decisions.span(infoset)],
                game._tree.payoffs[player].spread,
            )
            worths = [
                f"{a} {amount(x, spread)}"
                for a, x in zip(decisions.action_names[infoset], values, strict=True)
            ]
            cells = _greatest(shares, beliefs[held]), _greatest(worths, values)
            yield [decisions.player_names[player], name, *cells]

    header = ["Player", "Information set", "Believes", "Action values"]
    return Table(header, rows(), 4, "Beliefs and action values", total=len(found.beliefs))


def _greatest(texts: Sequence[str], sizes: Floats, most: int = _BRIEF_ACTIONS) -> str:
    more = [f"{len(texts) - most} more"] * (len(texts) > most)
    return ", ".join([texts[at] for at in views.greatest(sizes, most)] + more)


def infoset_table(solution: ExtensiveEquilibrium, reach: Floats, only: int | None = None) -> Table:
    """List the play at every information set, or at those of `only` one player.

    A screen gets the likeliest sets and actions. A set with more actions comes again, whole.
    """
    decisions, profile = solution._decisions, solution._profile
    fractions = solution.exact._flat() if solution.exact else None
    played = profile > 0 if fractions else profile >= _UNPLAYED
    owners = np.repeat(np.arange(len(decisions.players)), np.diff(decisions.first_infoset))
    listed = np.full(reach.size, True) if only is None else owners == only
    count, locked = int(listed.sum()), list(map(set, solution.locked))
    brief = np.full(reach.size, count <= _ALL_INFOSETS)
    for first, end in pairwise(decisions.first_infoset):
        choices = first + np.flatnonzero(decisions.sizes[first:end] > 1)
        brief[choices[views.greatest(reach[choices], _BRIEF_INFOSETS)]] = True
    rest = ~brief | (decisions.totals(played.astype(np.float64)) > _BRIEF_ACTIONS)
    brief, rest = brief & listed, rest & listed

    def share(move: int) -> str:
        return short_fraction(fractions[move]) if fractions else brief_percent(profile[move])

    def play(infoset: int, most: int) -> str:
        span, names = decisions.span(infoset), decisions.action_names[infoset]
        mix, used = profile[span], np.flatnonzero(played[span])
        if used.size == 1 and mix.max() >= 1 - _UNPLAYED:
            return str(names[used[0]])
        return _greatest([f"{names[a]} {share(span.start + a)}" for a in used], mix[used], most)

    def rows() -> Iterator[list[str]]:
        for chosen, most in (brief, _BRIEF_ACTIONS), (rest, decisions.moves):
            last = None
            for infoset in map(int, np.flatnonzero(chosen)):
                player = decisions.player_names[decisions.owner(infoset)]
                who, last = "" if player == last and chosen is brief else player, player
                name = decisions.names[infoset]
                mark = " (locked)" if locked and name in locked[owners[infoset]] else ""
                yield [who, name, play(infoset, most) + mark, brief_percent(reach[infoset])]

    header, shown = ["Player", "Information set", "Play", "Reached"], int(brief.sum())
    intro = f"The table starts with the likeliest of {count:,} information sets."
    intro *= count > _ALL_INFOSETS
    total = shown + int(rest.sum())
    return Table(header, rows(), 3, "Every information set", shown, total, intro=intro)


def _play_in_words(solution: ExtensiveEquilibrium, player: int) -> Sentence:
    decisions, profile = solution._decisions, solution._profile
    first, end = decisions.first_infoset[player : player + 2]
    if first == end:
        return ["never moves, and"]
    if end - first > _MOST_IN_WORDS:
        used = decisions.totals((profile >= TRACE).astype(np.float64))[first:end]
        mixed = np.count_nonzero(used > 1)
        if not mixed:
            return [f"plays one action at each of {end - first:,} information sets, and"]
        where = "all" if mixed == end - first else f"{mixed:,} of"
        return [f"mixes actions at {where} {end - first:,} information sets, and"]
    pieces: list[str] = []
    for infoset in range(first, end):
        pieces += views.mix_in_words(
            decisions.action_names[infoset], profile[decisions.span(infoset)]
        )
        if end - first > 1:
            pieces += [" at ", Label(_name(decisions, infoset))]
        pieces.append(", ")
    return [*pieces, "and"]


def _name(decisions: Decisions, infoset: int) -> str:
    """An unnamed set is known by its position, which alone would read as a quantity."""
    name = decisions.names[infoset]
    return name if decisions.labels[infoset].strip() else f"set {name}"


def infoset_charts(solution: ExtensiveEquilibrium, reach: Floats) -> Section:
    """Chart each player's likeliest information sets."""
    decisions, figures = solution._decisions, []
    for player, name in enumerate(decisions.player_names[: views.MOST_PLAYERS]):
        first, end = decisions.first_infoset[player : player + 2]
        shown = first + views.greatest(reach[first:end], _CHARTED_INFOSETS)
        if charts := [_chart(solution, infoset, reach) for infoset in shown.tolist()]:
            figures.append(BarCharts(charts, [Label(name)], compact=True))
    left_out = views.uncharted(
        sum(len(own.charts) for own in figures), reach.size, "information sets"
    )
    intro = "What to do at each information set, and how often play gets there."
    return Section(
        "Strategies",
        figures,
        [intro if figures else "No player ever moves."],
        left_out,
        page_only=True,
    )


def _chart(solution: ExtensiveEquilibrium, infoset: int, reach: Floats) -> Bars:
    decisions = solution._decisions
    player = decisions.owner(infoset)
    position = infoset - decisions.first_infoset[player]
    bars, rest = views.mix_bars(
        decisions.action_names[infoset],
        solution._profile[decisions.span(infoset)],
        solution.exact.strategies[player][position] if solution.exact else None,
        most=_BRIEF_ACTIONS,
    )
    aside = f"reached {brief_percent(reach[infoset])}" if reach[infoset] else "never reached"
    title = _name(decisions, infoset)
    return Bars(title, aside, colour(player), bars, rest, faint=not reach[infoset])
