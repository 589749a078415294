"""A stochastic game from a table, and stationary strategies from an answer."""

import re
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import product
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.answers import Answer
from regretless._io.labels import Names, key, listed, quoted, unescaped
from regretless._io.moves import CHANCE, DONE, NEXT, STATE, Moves, read_moves
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import open_table, titles
from regretless._io.source import is_readable
from regretless._io.table import Table
from regretless._io.totals import without_totals
from regretless._io.transitions import SLACK, RawModel, validated
from regretless._numerics.arrays import Flags, Floats, Indices
from regretless._numerics.exact import as_numbers
from regretless.games._formats import keyed
from regretless.games._formats.answers import per_player, strategy_of
from regretless.games._formats.cells import Options, holds_pairs, require_players, split_pairs
from regretless.games._formats.long import column_owners, names_payoff, require_columns, title_says
from regretless.games._stochastic.model import StochasticGame

_COLUMNS = "state, an action for each player, next_state, probability and payoffs"
_ENDINGS = {"end", "ended", "terminal", "done", "over", "gameover", "stop", "exit", "finished"}
_ENDINGS |= {"absorbed", "absorbing"}
_LIKE_CHANCE = re.compile(r"pr|prob|proba|probs|probabilit(y|ies)|chances?|likelihood")
_SAMPLE_ROWS = 1000


def as_stochastic(game: Any, **reading: Any) -> StochasticGame:
    """Read a file or a DataFrame, and leave a game as it is."""
    reading = {name: value for name, value in reading.items() if value is not None}
    if is_readable(game):
        return read(game, **reading)
    if not isinstance(game, StochasticGame):
        kind = type(game).__name__
        raise InputError(f"Expected a StochasticGame, a file or a DataFrame, not a {kind}.")
    if strays := [name for name in reading if name != "decimal"]:
        raise InputError(f"{', '.join(strays)} applies only to reading a table.")
    return game


def stated_in(answer: Answer) -> Mapping[str, Any]:
    """Return the terms beside an answer's strategies. A bare answer's keys are states instead."""
    return answer.data if isinstance(answer.data, Mapping) and "strategies" in answer.data else {}


def read(
    given: Any,
    *,
    terminal: Any = None,
    cells: str | None = None,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> StochasticGame:
    """Read a row for each state, combination of actions and next state."""
    if isinstance(terminal, Mapping):
        raise InputError("terminal lists states. Put final payoffs on the rows that lead to them.")
    options = Options(cells, None, None, decimal, sheet)
    table = without_totals(open_table(given, sheet, max_cells), unnamed=False)
    table = _with_chances(table, decimal)
    actions, payoffs, players = _columns(table, _unclaimed(table))

    def split(parts: list[Table]) -> list[Table]:
        paired = len(parts) == 1 and holds_pairs(parts[0], options)
        return list(split_pairs(parts[0])) if paired else parts

    moves = read_moves(table, actions, payoffs, decimal, split)
    raw = moves.raw
    columns = [table.where(None, column) for column in payoffs]
    notes = [f"{who} gets {own}." for who, own in zip(players, columns, strict=False)]
    if raw.rewards.shape[1] == 1:
        raw = replace(raw, rewards=np.c_[raw.rewards, -raw.rewards])
        notes.append(f"{players[1]} loses as much (zero-sum).")
    elif len(payoffs) == 1:
        notes.append(f"Each cell there is a pair, whose second number goes to {players[1]}.")
    raw = replace(raw, notes=(*notes, *raw.notes))
    raw = _with_endings(raw)
    own, (raw, ends) = set(raw.terminal), validated(raw, terminal)
    game = _arranged(table.name, moves._replace(raw=raw), ends, players)
    game._marked = tuple(game.states[at] for at in np.flatnonzero(ends) if at not in own)
    return game


def _unclaimed(table: Table) -> list[int]:
    """Return the columns that may hold actions or payoffs. A constant discount does neither."""
    taken = [table.find(*names) for names in (STATE, NEXT, CHANCE, DONE)]
    if None in taken[:2]:
        missing = "state" if taken[0] is None else "next_state"
        raise InputError(
            f"{table.name}: no column is named {missing}, only {listed(titles(table), 12)}. "
            f"A discount is for a stochastic game, which needs {_COLUMNS}."
        )
    discount = table.find("discount", "discount factor", "gamma")
    if discount is not None and len(set(table.column(discount)) - {""}) < 2:
        taken.append(discount)
    return [column for column in range(table.width) if column not in taken]


def _with_chances(table: Table, decimal: str | None) -> Table:
    """Give the title "probability" to a column that adds up to 1 for each state and combination."""
    others, names = _unclaimed(table), titles(table)
    if table.find(*CHANCE) is not None or len(others) < 4:
        return table
    moves, doubtful = table[np.flatnonzero(table.filled()[:, table.find(*NEXT)]), :], []
    for column, chances in _fractions(moves, others, decimal):
        with suppress(InputError):
            actions = _columns(table, [own for own in others if own != column])[0]
            keys, sums = [table.find(*STATE) or 0, *actions], defaultdict[Any, float](float)
            for cell, chance in zip(
                map(tuple, moves.cells[:, keys].tolist()), chances, strict=True
            ):
                sums[cell] += chance
            if all(abs(total - 1) <= SLACK for total in sums.values()):
                note = f"The probabilities are in {table.where(None, column)}."
                names[column] = CHANCE[0]
                return replace(table, header=np.array(names, table.cells.dtype)).noting(note)
            doubtful.append(column)
    for column in doubtful:
        actions, payoffs, _ = _columns(table, others)
        if column not in actions + payoffs or title_says(_LIKE_CHANCE, names[column]):
            problem = (
                "these look like probabilities, but do not add up to 1 for each state and "
                'combination of actions. Name the column "probability" to see where, or remove it.'
            )
            raise table.error(None, column, problem)
    return table


def _fractions(moves: Table, columns: list[int], decimal: str | None) -> Iterator[tuple[int, Any]]:
    """Yield the columns of numbers from 0 to 1, but not payoffs, nor actions named 0 and 1."""
    for column in columns:
        with suppress(InputError):
            if not names_payoff(title := titles(moves)[column]):
                numbers = read_numbers([moves[:, [column]]], decimal)[0][0].floats.ravel().tolist()
                named = set(numbers) - {1} == {0} and not title_says(_LIKE_CHANCE, title)
                if not named and all(0 <= number <= 1 for number in numbers):
                    yield column, numbers


def _columns(table: Table, others: list[int]) -> tuple[list[int], list[int], tuple[str, ...]]:
    """Find each player's actions, payoffs and name, as in a long table of one game."""
    names, rows = titles(table), np.flatnonzero(table.filled()[:, table.find(*NEXT)])
    if len(others) < 3 or not rows.size:
        raise InputError(
            f"{table.name}: the header has {listed(names, 12)}. Give rows of {_COLUMNS}. "
            "For one player, use plan."
        )
    spread = rows[:: 1 + rows.size // _SAMPLE_ROWS]
    part = table[np.union1d(rows[:_SAMPLE_ROWS], spread), others]
    cells, numbers = np.vstack([titles(part), part.cells]), np.r_[table.rows[0] - 1, part.rows]
    found = require_columns(Table(table.name, cells, numbers, part.columns, named=True))
    places = table.columns.searchsorted(found.body.columns)
    actions, payoffs = places[found.actions].tolist(), places[found.payoffs].tolist()
    if len(actions) < 2:
        raise InputError(f"{table.name} has actions for only one player. Use plan.")
    require_players(table.name, len(actions))
    for column in payoffs:
        if re.search(r"(?<![a-z])(costs?|loss(es)?)(?![a-z])", names[column].lower()):
            problem = "players maximise. Name the column payoff, and make costs negative."
            raise table.error(None, column, problem)
    named = {column for column in payoffs if names_payoff(names[column])}
    for column in sorted({*payoffs} - {*named, *column_owners(names, actions, payoffs)}):
        if named:
            problem = (
                "these may be payoffs, a player's actions, or neither. Put "
                '"payoff" in the title of every column of payoffs and "action" in that of every '
                "column of actions, and remove what is neither."
            )
            raise table.error(None, column, problem)
    return actions, payoffs, distinct(list(map(unescaped, found.players or ())), "Player ")


def _with_endings(raw: RawModel) -> RawModel:
    """End play at states such as "end" that have no rows. Any other may be misspelled."""
    names = raw.states or ()
    known = {key(names[state]) for state in np.unique(raw.pair_states).tolist()}
    plain = _ENDINGS - known
    ends = [at for at, name in enumerate(names) if key(name) in plain and at not in raw.terminal]
    notes = [f"Play ends at {quoted(names[at])}, for which there are no rows." for at in ends]
    return replace(raw, terminal=(*raw.terminal, *ends), notes=(*raw.notes, *notes))


def _arranged(name: str, moves: Moves, ends: Flags, players: Sequence[str]) -> StochasticGame:
    """Find each state's actions, require every combination of them, and put those in order."""
    raw, words = moves.raw, [*moves.names, ""]
    state, count = raw.pair_states.astype(np.int64), len(players)
    choices = np.where(ends[state], len(moves.names), moves.choices[:, raw.pair_actions])
    mixes = state * count + np.arange(count)[:, None]
    codes, slots = np.unique((mixes * len(words) + choices).ravel(), return_inverse=True)
    sizes = np.bincount(codes // len(words)).reshape(-1, count)
    # Each state lists its actions in the order of its own rows.
    row_mixes = moves.rows[0] * count + np.arange(count)[:, None]
    met, first = np.unique(row_mixes * len(words) + moves.choices[:, moves.rows[1]], True)
    order = np.lexsort((first.take(met.searchsorted(codes), mode="clip"), codes // len(words)))
    labels = [words[code] for code in (codes[order] % len(words)).tolist()]
    slots = order.argsort()[slots].reshape(choices.shape)
    for short in np.flatnonzero(sizes.prod(axis=1, dtype=float) > np.bincount(state))[:1]:
        own = slots[:, state == short]
        present = set(map(tuple, own.T.tolist()))
        absent = next(c for c in product(*map(np.unique, own)) if c not in present)
        who = [f"{p} plays {quoted(labels[slot])}" for p, slot in zip(players, absent, strict=True)]
        raise InputError(
            f"{name}: state {raw.state(short)} has no row where {' and '.join(who)}. Add a row "
            "for every combination of the state's actions, or correct a misspelled action."
        )
    game = StochasticGame.__new__(StochasticGame)
    game._fill(raw.taking(np.lexsort(slots[::-1])), ends, sizes, players, labels)
    return game


def profile_of(game: StochasticGame, answer: Answer, decimal: str | None) -> tuple[Floats, Floats]:
    """Return an answer's weights, and the values that it states for each mix, or else NaN."""
    weights = game._terminal.repeat(game._sizes.sum(axis=1)).astype(float)
    values = np.full(game._sizes.shape, np.nan)
    if answer.is_table:
        _from_table(game, answer.table().below_header(), decimal, weights, values.reshape(-1))
        return weights, values.T
    data = answer.data
    whole = isinstance(data, Mapping) and isinstance(data.get("strategies"), Mapping | list)
    data = data if whole else {"strategies": data}
    order = _player_order(game, data.get("players"))
    named = _by_state(game, data.get("actions") or {})
    for state, given in _by_state(game, data["strategies"]).items():
        if game._terminal[state]:
            continue
        mixes = per_player(given, [game.players[player] for player in order])
        for place, (player, mix) in enumerate(zip(order, mixes, strict=True)):
            part, whose = game._parts(state)[player], game._whose(state * len(order) + player)
            if state in named and isinstance(mix, list):
                names = per_player(named[state], game.players)[place]
                if not isinstance(names, list | tuple) or len(names) != len(mix):
                    raise InputError(f"The answer needs a name for each action of {whose}.")
                mix = dict(zip(map(str, names), mix, strict=True))
            weights[part] = strategy_of(mix, whose, game._labels[part]).floats
    for state, given in _by_state(game, data.get("values") or {}).items():
        own = per_player(given, [game.players[player] for player in order])
        if (stated := as_numbers(own, "The values").floats).ndim != 1:
            raise InputError("The values need one number for each player in each state.")
        values[state, order] = stated
    return weights, values.T


def _player_order(game: StochasticGame, names: Any) -> list[int]:
    """An answer's lists follow its own players, if those are the game's."""
    same = isinstance(names, list) and sorted(map(str, names)) == sorted(game.players)
    return [game.players.index(str(name)) for name in (names if same else game.players)]


def _by_state(game: StochasticGame, given: Any) -> dict[int, Any]:
    if isinstance(given, list | tuple | np.ndarray) and len(given) == len(game.states):
        return dict(enumerate(given))
    if not isinstance(given, Mapping):
        raise InputError("The answer must hold a strategy for each player, keyed by state.")
    names, found = Names(game.states), dict[int, Any]()
    for label, own in given.items():
        if (state := names.find(str(label))) is None or state in found:
            fault = "twice" if state in found else f"but the game has {listed(game.states)}"
            raise InputError(f"The answer names the state {quoted(str(label))} {fault}.")
        found[state] = own
    return found


def _from_table(
    game: StochasticGame, table: Table, decimal: str | None, weights: Floats, values: Floats
) -> None:
    wanted = "the columns state, player, action and probability"
    state, player, action, chance = (
        keyed.required(table, wanted, *names)
        for names in (STATE, ["player"], ["action", "strategy", "choice"], CHANCE)
    )
    mixes = keyed.positions(table, state, game.states) * len(game.players)
    mixes += keyed.positions(table, player, game.players)
    slots = _slots(game, table, action, mixes)
    keyed.refuse_repeats(table, slots.tolist(), "state, player and action")
    value = table.find("value")
    parts = [table[:, [column]] for column in (chance, value) if column is not None]
    numbers = [own.floats[:, 0] for own in read_numbers(parts, decimal)[0]]
    weights[slots] = numbers[0]
    if value is not None:
        values[mixes] = numbers[1]
        for row in np.flatnonzero(values[mixes] != numbers[1])[:1]:
            raise table.error(row, value, "another row gives this player another value here.")


def _slots(game: StochasticGame, table: Table, column: int, mixes: Indices) -> Indices:
    pairs = zip(game._mixes.tolist(), game._labels, strict=True)
    exact, slots = {pair: slot for slot, pair in enumerate(pairs)}, []
    for row, (mix, text) in enumerate(zip(mixes.tolist(), table.column(column), strict=True)):
        if (slot := exact.get((mix, text))) is None:
            first, end = game._edges[mix : mix + 2]
            slot = first + keyed.positions(table[[row], :], column, game._labels[first:end])[0]
        slots.append(slot)
    return np.array(slots, np.int64)
