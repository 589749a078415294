"""A table's payoffs as heat maps, cut down to the most played actions if need be."""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._report.figures import Axis, Cell, Heading, HeatMap, HeatMaps
from regretless._report.games.answer import greatest, players_left_out
from regretless._report.page import Section, colour
from regretless._report.plots import heat_picture
from regretless._report.text import Label
from regretless._io.display import amount, brief_percent
from regretless.games import Equilibrium, StrategicGame

_MOST_IF_WHOLE = 12
_MOST_IF_CUT = 7
_MOST_MAPS = 4
_MOST_PIXELS = 160

Choice = tuple[int, ...]


@dataclass(frozen=True)
class _Play:
    """What decides which cells are shown and which are outlined."""

    game: StrategicGame
    equilibria: Sequence[Equilibrium]
    weights: Sequence[Floats]
    odds: bool


def payoff_section(
    game: StrategicGame, equilibria: Sequence[Equilibrium] = (), *, odds: bool = False
) -> Section:
    """Draw a map per player. With `odds`, headings carry the one equilibrium's probabilities."""
    weights = [
        sum((one.strategies[player] for one in equilibria), np.zeros(size))
        for player, size in enumerate(game.shape)
    ]
    play = _Play(game, equilibria, weights, odds)
    players = range(1 if game._is_zero_sum else min(len(game.shape), _MOST_MAPS))
    maps = [_heat_map(play, player) for player in players]
    intro = ["The stronger the colour, the higher the payoff."]
    if game._is_zero_sum:
        other = Label(game._player_names[1])
        intro += [" Interests are opposed, so ", other, " does best where it is weakest."]
    if any(cell.marked for one in maps for row in one.cells for cell in row):
        when = "these strategies can lead to" if odds else "occur in an equilibrium listed above"
        intro.append(f" Outlined cells are those that {when}.")
    left_out = players_left_out(len(game.shape), _MOST_MAPS)
    if (cells := min(len(one.cells) * len(one.cells[0]) for one in maps)) < game._cells:
        which = "most played actions, and then the first," if equilibria else "first actions"
        cut = f"all but {cells:,} of the {game._cells:,} cells. The {which} are shown."
        left_out = f"{cut} Also {left_out}" if left_out else cut
    return Section("Payoffs", [HeatMaps(maps)], intro, left_out)


def _heat_map(play: _Play, player: int) -> HeatMap:
    """Two players keep the table's own layout. With more, each gets the rows of their own map."""
    game, table = play.game, play.game._tables[player]
    down = 0 if len(game.shape) == 2 else player
    across = [other for other in range(len(game.shape)) if other != down]
    most = _MOST_IF_WHOLE
    if max(game.shape[down], game._cells // game.shape[down]) > most:
        most = _MOST_IF_CUT
    rows = [(int(action),) for action in greatest(play.weights[down], most)]
    columns = _likeliest([play.weights[other] for other in across], most)
    cells = [[_cell(play, player, c[:down] + r + c[down:]) for c in columns] for r in rows]
    if play.odds and all(cell.marked for row in cells for cell in row):
        cells = [[replace(cell, marked=False) for cell in row] for row in cells]  # None stands out.
    ends = (table.sign * (end + float(table.offset)) for end in (table.low, table.high))
    low, high = (amount(end, table.spread) for end in sorted(ends))
    partial = len(game.shape) == 2 and len(rows) * len(columns) < game._cells
    picture, caption = _overview(game, player) if partial else ("", "")
    return HeatMap(
        title=["What ", Label(game._player_names[player]), " gets"],
        colour=colour(player),
        rows=_axis(play, [down], rows),
        columns=_axis(play, across, columns),
        cells=cells,
        scale=(low, high),
        picture=picture,
        picture_caption=caption,
    )


def _likeliest(weights: Sequence[Floats], most: int) -> list[Choice]:
    """Return the likeliest combinations of some players' actions, without listing them all."""
    best: list[tuple[float, Choice]] = [(1.0, ())]
    for own in weights:
        actions = greatest(own, most).tolist()
        longer = [(weight * own[a], (*choice, a)) for weight, choice in best for a in actions]
        best = heapq.nlargest(most, longer, key=lambda pair: pair[0])
    return sorted(choice for _, choice in best)


def _cell(play: _Play, player: int, cell: Choice) -> Cell:
    table = play.game._tables[player]
    played = any(
        all(mix[action] > 0 for mix, action in zip(one.strategies, cell, strict=True))
        for one in play.equilibria
    )
    return Cell(amount(float(table.floats(cell)), table.spread), float(table.unit(cell)), played)


def _axis(play: _Play, players: Sequence[int], choices: Sequence[Choice]) -> Axis:
    headings = []
    for choice in choices:
        pairs = list(zip(players, choice, strict=True))
        odds = math.prod(play.weights[player][action] for player, action in pairs)
        labels = [play.game._action_names[player][action] for player, action in pairs]
        headings.append(Heading(labels, brief_percent(odds) if play.odds and pairs else ""))
    return Axis([play.game._player_names[player] for player in players], headings)


def _overview(game: StrategicGame, player: int) -> tuple[str, str]:
    """Sample the table: averages of blocks would blur a large one to a single shade."""
    down, across = (math.ceil(size / _MOST_PIXELS) for size in game.shape)
    heat = game._tables[player].unit(np.s_[::down, ::across])
    caption = "The whole table, in its own order"
    if heat.shape != game.shape:
        caption += f", sampled at {heat.shape[0]:,} rows and {heat.shape[1]:,} columns"
    return heat_picture(heat), f"{caption}."
