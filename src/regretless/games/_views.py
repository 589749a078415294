"""What the views of games have in common: mixes and payoffs, in words, tables, bars and maps."""

import heapq
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Protocol

import numpy as np

from regretless._core.view import (
    Axis,
    Bar,
    BarCharts,
    Bars,
    Cell,
    Heading,
    HeatMap,
    HeatMaps,
    Label,
    Picture,
    Section,
    Sentence,
    Shown,
    Table,
    View,
    colour,
)
from regretless._io.display import amount, brief_percent, percent
from regretless._io.labels import counted
from regretless._numerics import exact as exact_numbers
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import fraction_text
from regretless.games._equilibrium import Equilibrium
from regretless.games._payoffs import Payoffs

MOST_PLAYERS = 12
_MOST_AXES = 8
_MOST_ACTIONS = 25
_LONGEST_FRACTION = 24
_MOST_ACTIONS_IN_WORDS = 3
_SHORTEST_TOP_BAR = 0.2


class PayoffTable(Protocol):
    """What is drawn of a `StrategicGame`, which itself needs this module to be shown."""

    _tables: tuple[Payoffs, ...]

    @property
    def shape(self) -> tuple[int, ...]: ...
    @property
    def _cells(self) -> int: ...
    @property
    def _is_zero_sum(self) -> bool: ...
    @property
    def _player_names(self) -> tuple[str, ...]: ...
    @property
    def _action_names(self) -> tuple[tuple[str, ...], ...]: ...


def greatest(weights: Floats, most: int) -> Indices:
    """Return the positions of the greatest weights, in their own order. Ties go to the first."""
    return np.sort(np.argsort(-weights, kind="stable")[:most])


def first_few(names: Sequence[str], most: int) -> str:
    """List the first names, and count the others."""
    more = len(names) - most
    return ", ".join(names[:most]) + f" and {more:,} more" * (more > 0)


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


def mixes_section(
    title: str,
    intro: str,
    players: Sequence[str],
    actions: Sequence[Sequence[str]],
    mixes: Sequence[Floats],
) -> Section:
    """Draw a bar chart of each player's mix, where there may be no table of payoffs."""
    charts = [
        Bars(name, "", colour(at), *mix_bars(actions[at], mixes[at], None, most=_MOST_BARS))
        for at, name in enumerate(players[:MOST_PLAYERS])
    ]
    return Section(title, [BarCharts(charts)], [intro], players_left_out(len(players)))


def players_left_out(players: int, most: int = MOST_PLAYERS) -> str:
    """Say how many players did not fit."""
    return f"{counted(players - most, 'more player')}." if players > most else ""


_MOST_IF_WHOLE = 12
_MOST_IF_CUT = 7
_MOST_MAPS = 4
_MOST_PIXELS = 160

Choice = tuple[int, ...]


@dataclass(frozen=True)
class _Play:
    """What decides which cells are shown and which are outlined."""

    game: PayoffTable
    equilibria: Sequence[Equilibrium]
    weights: Sequence[Floats]
    odds: bool
    surviving: bool


def payoff_section(
    game: PayoffTable,
    equilibria: Sequence[Equilibrium] = (),
    *,
    odds: bool = False,
    surviving: Sequence[Sequence[str]] = (),
) -> Section:
    """Draw a map per player. With `odds`, headings carry the one equilibrium's probabilities.

    Each player's `surviving` actions, if given, are shown before the others and outlined.
    """
    weights = [
        sum((one.strategies[player] for one in equilibria), np.zeros(size))
        for player, size in enumerate(game.shape)
    ]
    if surviving:
        pairs = zip(game._action_names, surviving, strict=True)
        weights = [np.where(np.isin(every, own), 1.0, 0.5) for every, own in pairs]
    play = _Play(game, equilibria, weights, odds, bool(surviving))
    players = range(1 if game._is_zero_sum else min(len(game.shape), _MOST_MAPS))
    maps = [_heat_map(play, player) for player in players]
    intro = ["The stronger the colour, the higher the payoff."]
    if game._is_zero_sum:
        other = Label(game._player_names[1])
        intro += [" Interests are opposed, so ", other, " does best where it is weakest."]
    if any(cell.marked for one in maps for row in one.cells for cell in row):
        when = "these strategies can lead to" if odds else "occur in a listed equilibrium"
        intro.append(f" Outlined cells are those that {'survive' if surviving else when}.")
    left_out = players_left_out(len(game.shape), _MOST_MAPS)
    if (cells := min(len(one.cells) * len(one.cells[0]) for one in maps)) < game._cells:
        which = "most played actions, and then the first," if equilibria else "first actions"
        which = "surviving actions, and then the first," if surviving else which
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
    picture = _overview(game, player) if partial else None
    return HeatMap(
        title=["What ", Label(game._player_names[player]), " gets"],
        colour=colour(player),
        rows=_axis(play, [down], rows),
        columns=_axis(play, across, columns),
        cells=cells,
        scale=(low, high),
        picture=picture,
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
    played |= play.surviving and all(own[a] == 1 for own, a in zip(play.weights, cell, strict=True))
    return Cell(amount(float(table.floats(cell)), table.spread), float(table.unit(cell)), played)


def _axis(play: _Play, players: Sequence[int], choices: Sequence[Choice]) -> Axis:
    headings = []
    for choice in choices:
        pairs = list(zip(players, choice, strict=True))
        odds = math.prod(play.weights[player][action] for player, action in pairs)
        labels = [play.game._action_names[player][action] for player, action in pairs]
        headings.append(Heading(labels, brief_percent(odds) if play.odds and pairs else ""))
    return Axis([play.game._player_names[player] for player in players], headings)


def _overview(game: PayoffTable, player: int) -> Picture:
    """Sample the table: averages of blocks would blur a large one to a single shade."""
    down, across = (math.ceil(size / _MOST_PIXELS) for size in game.shape)
    heat = game._tables[player].unit(np.s_[::down, ::across])
    caption = "The whole table, in its own order"
    if heat.shape != game.shape:
        caption += f", sampled at {heat.shape[0]:,} rows and {heat.shape[1]:,} columns"
    return Picture(heat, f"{caption}.")


_MOST_BARS = 12
_MOST_COLUMNS_IN_A_HALF = 4
_MOST_BARS_IN_A_LIST = 6


def play_in_words(game: PayoffTable, solution: Equilibrium) -> list[Sentence]:
    """Say how each player plays, and what each expects."""
    return [
        [
            Label(name),
            " ",
            *mix_in_words(game._action_names[player], solution.strategies[player]),
            f", and expects a payoff of {_payoff(game, solution, player)}.",
        ]
        for player, name in enumerate(game._player_names[:MOST_PLAYERS])
    ]


def equilibrium_sections(game: PayoffTable, solution: Equilibrium) -> list[Section]:
    """Chart one mixed strategy per player, and then the payoffs."""
    players = range(min(len(game.shape), MOST_PLAYERS))
    charts = [strategy_bars(game, solution, player, listed=False) for player in players]
    intro = "How often each player should pick each action, at random and unseen by the others."
    payoffs = payoff_section(game, [solution], odds=True)
    left_out = players_left_out(len(game.shape))
    strategies = Section("Strategies", [BarCharts(charts)], [intro], left_out)
    if game._is_zero_sum and game.shape[1] <= _MOST_COLUMNS_IN_A_HALF:
        strategies, payoffs = replace(strategies, place="half"), replace(payoffs, place="half")
    return [strategies, payoffs]


def _payoff(game: PayoffTable, solution: Equilibrium, player: int) -> str:
    exact = solution.exact.payoffs[player] if solution.exact else None
    return payoff_text(solution.payoffs[player], game._tables[player].spread, exact)


def strategy_bars(game: PayoffTable, solution: Equilibrium, player: int, listed: bool) -> Bars:
    """Chart one player's mix. As one of a list, it has fewer bars."""
    bars, rest = mix_bars(
        game._action_names[player],
        solution.strategies[player],
        solution.exact.strategies[player] if solution.exact else None,
        most=_MOST_BARS_IN_A_LIST if listed else _MOST_BARS,
        unused=not listed,
    )
    aside = f"expects {_payoff(game, solution, player)}"
    return Bars(game._player_names[player], aside, colour(player), bars, rest)


def size_of(game: Shown) -> str:
    """Say what kind of game it is, and how large."""
    return game._view().about


def table_view(game: PayoffTable, title: str, notes: Sequence[str]) -> View:
    """Show a game itself: as a matrix if that fits, and otherwise with a row per outcome."""
    players, actions = game._player_names, game._action_names
    about = f"A game with {counted(len(players), 'player')} and "
    if 1 < len(players) <= _MOST_AXES:
        about += " \N{MULTIPLICATION SIGN} ".join(f"{size:,}" for size in game.shape) + " actions"
    else:
        about += counted(game._cells, "outcome")

    def gets(*cell: int) -> list[str]:
        return [amount(float(table.floats(cell)), table.spread) for table in game._tables]

    if len(players) == 2 and game.shape[1] <= _MOST_IF_WHOLE:
        header, labels, total = [" / ".join(players), *actions[1]], 1, game.shape[0]
        rows = (
            [name, *(", ".join(gets(row, column)) for column in range(game.shape[1]))]
            for row, name in enumerate(actions[0])
        )
    else:
        header = [*players, *(f"{name} gets" for name in players)]
        labels, total = len(players), game._cells
        rows = ([*map(tuple.__getitem__, actions, c), *gets(*c)] for c in np.ndindex(game.shape))
    return View(
        title=title.strip(),
        about=about,
        notes=notes,
        body=[Table(header, rows, labels, "Every outcome", total=total)],
        charts=lambda: [payoff_section(game)],
    )


def payoff_cell(payoff: float, spread: float, exact: Fraction | None) -> str:
    """Write a payoff for a table, after its fraction if it has one."""
    fraction = (
        f"{exact_numbers.short_fraction(exact)} = " if exact and exact.denominator > 1 else ""
    )
    return fraction + amount(payoff, spread)


def strategy_header(exact: bool) -> list[str]:
    """Return the titles above `strategy_rows`."""
    return ["Player", "Action", "Probability", *["Exactly"] * exact, "Expected payoff"]


def strategy_rows(
    game: PayoffTable, solution: Equilibrium, player: int, actions: Indices
) -> Iterator[list[str]]:
    """Yield a row per action, the first also holding the player's name and payoff."""
    name, exact, spread = game._player_names[player], solution.exact, game._tables[player].spread
    payoff = payoff_cell(solution.payoffs[player], spread, exact.payoffs[player] if exact else None)
    for a in actions:
        fraction = [exact_numbers.short_fraction(exact.strategies[player][a])] if exact else []
        chance = percent(solution.strategies[player][a])
        yield [name, game._action_names[player][a], chance, *fraction, payoff]
        name = payoff = ""


def strategy_table(game: PayoffTable, solution: Equilibrium) -> Table:
    """Give each player's mix. If some have many actions, a screen gets only their likeliest."""
    small, first, rest = max(game.shape) <= _MOST_BARS, [], []
    for player, mix in enumerate(solution.strategies):
        order = np.arange(mix.size) if small else np.argsort(-mix, kind="stable")
        count = mix.size if small else min(int(np.count_nonzero(mix)), _MOST_ACTIONS)
        first.append((player, order[:count]))
        rest.append((player, order[count:]))
    rows = (row for part in first + rest for row in strategy_rows(game, solution, *part))
    header, brief = strategy_header(bool(solution.exact)), sum(own.size for _, own in first)
    return Table(header, rows, 2, "Every action", brief, sum(game.shape))


def uncharted(shown: int, total: int, what: str) -> str:
    """Say what has no chart, if anything."""
    left_out = f"charts for {total - shown:,} of the {total:,} {what}. The table below lists them."
    return left_out if shown < total else ""
