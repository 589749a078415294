"""A game as a long table: a row for each combination of actions."""

import math
import re
from collections.abc import Sequence
from itertools import product

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import flag
from regretless._io.table import Table, categories
from regretless._numerics.arrays import Indices
from regretless.games._formats.building import Options, build, require_players
from regretless.games._formats.long_columns import Columns
from regretless.games._formats.pairs import holds_pairs, split_pairs
from regretless.games._strategic import StrategicGame


def read_long(columns: Columns, options: Options) -> StrategicGame:
    """Read a table in which every combination of actions must occur exactly once."""
    body = columns.body
    require_players(body.name, len(columns.actions))
    require_no_extra_cells(body)
    found = [_actions(body, column) for column in columns.actions]
    labels, codes = [own for own, _ in found], np.array([own for _, own in found])
    parts = [body[:, column : column + 1] for column in columns.payoffs]
    if len(parts) < len(labels) and holds_pairs(parts[0], options):
        parts = split_pairs(parts[0])
    payoffs, habits = read_numbers(parts, options.decimal)
    order = np.lexsort(codes[::-1])
    _require_no_repeats(body, labels, codes, order)
    shape = tuple(map(len, labels))
    if math.prod(shape) != body.height:
        raise _missing(columns, labels, codes[:, order])
    return build(
        body.name,
        [own.rearranged(lambda array: array[order].reshape(shape)) for own in payoffs],
        [*_description(columns, len(parts)), *body.notes, *habits],
        zero_sum=len(payoffs) < len(labels),
        players=columns.players,
        actions=[list(map(unescaped, own)) for own in labels],
    )


def _description(columns: Columns, payoffs: int) -> list[str]:
    body = columns.body
    notes = [f"Read a long table of {counted(body.height, 'combination')} of actions."]
    for action, payoff in zip(columns.actions, columns.payoffs, strict=False):
        acts, gets = body.where(None, action), body.where(None, payoff)
        notes.append(f"The player who chooses in {acts} gets {gets}.")
    titles = [] if body.header is None else body.header[columns.payoffs].tolist()
    if any(re.search(r"cost|loss|penalt", title, re.IGNORECASE) for title in titles):
        notes.append("Players maximise these numbers, so costs must be negative.")
    if payoffs > len(columns.payoffs):
        notes.append("Each cell there is a pair, whose second number goes to the other player.")
    elif payoffs < len(columns.actions):
        notes.append("The other player loses as much (zero-sum).")
    return notes


def require_no_extra_cells(body: Table) -> None:
    """A cell beyond the header may be half of a number that was split at its comma."""
    if body.header is not None and not body.header[-1] and body.delimiter is not None:
        raise body.error(
            int(np.argmax(body.cells[:, -1] != "")),
            -1,
            "the row has more cells than the header. Name the column or remove the cell. "
            "A cell that holds the delimiter needs quotes.",
        )


def _actions(body: Table, column: int) -> tuple[list[str], Indices]:
    labels, codes = categories(body, column)
    if "" in labels:
        raise body.error(
            int(np.argmax(codes == labels.index(""))),
            column,
            "the action is missing. Fill it in, or delete the row if it holds units or notes.",
        )
    return labels, codes


def listed_profile(labels: list[list[str]], codes: Sequence[int]) -> str:
    """Quote one label of each player."""
    return listed((own[code] for own, code in zip(labels, codes, strict=True)), most=len(labels))


def _require_no_repeats(
    body: Table, labels: list[list[str]], codes: Indices, order: Indices
) -> None:
    repeats = np.flatnonzero((np.diff(codes[:, order], axis=1) == 0).all(axis=0))
    if repeats.size:
        at = repeats[order[repeats + 1].argmin()]
        first, second = order[at : at + 2].tolist()
        raise body.error(
            second,
            None,
            f"the actions {listed_profile(labels, codes[:, second].tolist())} already occur in "
            f"{body.where(first, None)}. Keep one row for each combination of actions.",
        )


def _missing(columns: Columns, labels: list[list[str]], ordered: Indices) -> InputError:
    body = columns.body
    for column, own in zip(columns.actions, labels, strict=True):
        spellings: dict[str, str] = {}
        for label in own:
            if (other := spellings.setdefault(key(label), label)) != label:
                cells = body.column(column)
                return body.error(
                    cells.index(label),
                    column,
                    f"{quoted(label)} is spelled {quoted(other)} in "
                    f"{body.where(cells.index(other), None)}. Spell an action the same way "
                    "everywhere; as two actions, they lack some combinations.",
                )
    present = iter(ordered.T.tolist())
    expected = map(list, product(*(range(len(own)) for own in labels)))
    absent = next(profile for profile in expected if profile != next(present, None))
    total = math.prod(map(len, labels))
    return InputError(
        f"{body.name}, rows {body.rows[0]}-{body.rows[-1]}: no row has the actions "
        f"{listed_profile(labels, absent)}; {body.height:,} of {total:,} combinations are there. "
        "Add the rest or correct a misspelled action. "
        f"For a matrix, pass {flag('layout', 'matrix')}."
    )
