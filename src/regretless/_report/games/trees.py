"""The answer about a tree: the drawing, and the strategy at each information set."""

import numpy as np

from regretless._io.display import TRACE, brief_percent
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats
from regretless._report.figures import BarCharts, Bars, Fact
from regretless._report.games.drawing import MOST_PAYOFFS, draw
from regretless._report.games.excerpt import excerpt
from regretless._report.old_page import Section, colour
from regretless._report.text import Label, Sentence
from regretless.games import ExtensiveEquilibrium, ExtensiveGame
from regretless.games._trees.decisions import Decisions
from regretless.games._trees.reach import infoset_reach
from regretless.games._views import (
    MOST_PLAYERS,
    Answer,
    greatest,
    mix_bars,
    mix_in_words,
    payoff_text,
    players_left_out,
)

_MOST_INFOSETS = 12
_MOST_INFOSETS_IN_WORDS = 3
_MOST_BARS = 6
_PERFECT = (
    "The strategies also meet the tolerance in every subgame, whether or not play gets there."
)
_NOT_PERFECT = "In some subgame, which play may never reach, the tolerance was not shown to be met."


def tree_equilibrium(game: ExtensiveGame, solution: ExtensiveEquilibrium, headline: str) -> Answer:
    """Describe a strategy at every information set."""
    players = range(min(len(game.players), MOST_PLAYERS))
    sentences = [_in_words(game, solution, player) for player in players]
    perfect = solution.subgame_perfect
    if game._tree.subgames > 1:
        meaning = _PERFECT if perfect else _NOT_PERFECT
        sentences.append(
            [f"The answer {'is' if perfect else 'was not shown to be'} subgame perfect."]
        )
    else:
        meaning = "The game has no subgame but itself, so this says no more than the bound."
    fact = Fact("Subgame perfect", "yes" if perfect else "not established", meaning)
    sections = [tree_section(game, solution), _strategy_section(game, solution)]
    return Answer(headline, sentences, sections, [fact])


def tree_section(game: ExtensiveGame, solution: ExtensiveEquilibrium | None = None) -> Section:
    """Draw the tree or a part of it, with the solution's probabilities if there is one."""
    nodes = excerpt(game._tree, solution)
    drawing = draw(game._tree, nodes)
    intro = "Play runs from left to right, and ends in a payoff for each player. "
    intro += "A box names the player to move and, below, the information set: what they know."
    if drawing.links:
        intro += " A dashed line joins situations that the player cannot tell apart."
    if solution:
        intro += " The thicker a branch, the more often play takes it."
        if any(node.off for node in nodes):
            intro += " Pale ones are never taken, or hardly ever."
    left_out = []
    if hidden := sum(node.hidden for node in nodes):
        part = "most played lines are" if solution else "top is"
        left_out.append(
            f"{hidden:,} of the {game.n_nodes:,} nodes. The tree is "
            f"{counted(game._tree.depth, 'move')} deep; its {part} drawn, and a triangle marks "
            "each place where it goes on."
        )
    if others := players_left_out(len(game.players), MOST_PAYOFFS):
        left_out.append(f"The payoffs of {others}")
    return Section("Game tree", [drawing], [intro], " ".join(left_out))


def _in_words(game: ExtensiveGame, solution: ExtensiveEquilibrium, player: int) -> Sentence:
    exact = solution.exact.payoffs[player] if solution.exact else None
    payoff = payoff_text(solution.payoffs[player], game._tree.payoffs[player].spread, exact)
    name = Label(game._tree.decisions.player_names[player])
    return [name, " ", *_play_in_words(solution, player), f" expects a payoff of {payoff}."]


def _play_in_words(solution: ExtensiveEquilibrium, player: int) -> Sentence:
    decisions, profile = solution._decisions, solution._profile
    first, end = decisions.first_infoset[player : player + 2]
    if first == end:
        return ["never moves, and"]
    if end - first > _MOST_INFOSETS_IN_WORDS:
        used = decisions.totals((profile >= TRACE).astype(np.float64))[first:end]
        mixed = np.count_nonzero(used > 1)
        if not mixed:
            return [f"plays one action at each of {end - first:,} information sets, and"]
        where = "all" if mixed == end - first else f"{mixed:,} of"
        return [f"mixes actions at {where} {end - first:,} information sets, and"]
    pieces: list[str] = []
    for infoset in range(first, end):
        pieces += mix_in_words(decisions.action_names[infoset], profile[decisions.span(infoset)])
        if end - first > 1:
            pieces += [" at ", Label(_name(decisions, infoset))]
        pieces.append(", ")
    return [*pieces, "and"]


def _name(decisions: Decisions, infoset: int) -> str:
    """An unnamed set is known by its position, which alone would read as a quantity."""
    name = decisions.names[infoset]
    return name if decisions.labels[infoset].strip() else f"set {name}"


def _strategy_section(game: ExtensiveGame, solution: ExtensiveEquilibrium) -> Section:
    decisions = game._tree.decisions
    reach = infoset_reach(game._tree, solution._profile)
    figures = []
    for player, name in enumerate(decisions.player_names[:MOST_PLAYERS]):
        first, end = decisions.first_infoset[player : player + 2]
        shown = first + greatest(reach[first:end], _MOST_INFOSETS)
        if charts := [_chart(solution, infoset, reach) for infoset in shown.tolist()]:
            figures.append(BarCharts(charts, [Label(name)], compact=True))
    total = len(decisions.labels)
    hidden = total - sum(len(figure.charts) for figure in figures)
    left_out = f"{hidden:,} of the {total:,} information sets; the most reached are shown."
    intro = "What to do at each information set, and how often play gets there."
    if not total:
        intro = "No player ever moves."
    return Section("Strategies", figures, [intro], left_out if hidden else "")


def _chart(solution: ExtensiveEquilibrium, infoset: int, reach: Floats) -> Bars:
    decisions = solution._decisions
    player = decisions.owner(infoset)
    position = infoset - decisions.first_infoset[player]
    bars, rest = mix_bars(
        decisions.action_names[infoset],
        solution._profile[decisions.span(infoset)],
        solution.exact.strategies[player][position] if solution.exact else None,
        most=_MOST_BARS,
    )
    aside = f"reached {brief_percent(reach[infoset])}" if reach[infoset] else "never reached"
    title = _name(decisions, infoset)
    return Bars(title, aside, colour(player), bars, rest, faint=not reach[infoset])
