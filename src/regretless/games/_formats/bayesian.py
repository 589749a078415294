"""A Bayesian game as a long table: a row for each combination of types and actions."""

import math
import re
from fractions import Fraction
from itertools import product

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.table import Table, categories
from regretless._numerics.arrays import Indices
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._bayesian import bayesian_draft, side_by_side
from regretless.games._formats.long import (
    Columns,
    column_owners,
    listed_profile,
    require_columns,
    require_no_extra_cells,
    title_says,
)
from regretless.games._trees.draft import chance_fault
from regretless.games._trees.game import ExtensiveGame

_TYPE = re.compile(r"types?", re.IGNORECASE)
_PRIOR = re.compile(r"(?:joint|prior|type)?(?:prior|prob|probability|probabilities|chance|p)\W*")

Deal = tuple[int, ...]


def is_bayesian(table: Table) -> bool:
    """Whether the header has a column of types and one for the prior."""
    types, priors = _special(table)
    return bool(types and priors) and table.width > 4


def lacking_column(table: Table) -> str | None:
    """Say what a table lacks if it has only one of the two signs of a Bayesian game."""
    types, priors = _special(table)
    if bool(types) == bool(priors) or table.width <= 3:
        return None
    has, lacks = "types", 'a column named "prior", with the chance of each combination of types'
    if priors:
        has, lacks = "a prior", 'a column for each player who has types, named like "Ann type"'
    return f"{table.name} has {has}, as a Bayesian game does. If it is one, add {lacks}."


def _special(table: Table) -> tuple[list[int], list[int]]:
    titles = table.row(0) if table.height else []
    priors = [c for c, title in enumerate(titles) if _PRIOR.fullmatch(key(title))]
    return [c for c, t in enumerate(titles) if c not in priors and title_says(_TYPE, t)], priors


def read_bayesian(table: Table, decimal: str | None) -> ExtensiveGame:
    """Read the table. A player without a column of types has one type, named as the player is."""
    typed, (prior, *others) = _special(table)
    if others:
        raise table.error(0, others[0], "this is a second prior. Give one, for all types jointly.")
    require_no_extra_cells(table.below_header())
    columns = require_columns(table[:, sorted(set(range(table.width)) - {*typed, prior})])
    rest = columns.body
    if columns.players is None:
        raise table.error(0, None, 'every column needs a name, such as "Ann action".')
    body = table.below_header()[np.searchsorted(table.rows[1:], rest.rows), :]
    players, owned = columns.players, _type_columns(body, columns, typed)
    types = [
        _labels(body, owned[i], "type") if i in owned else ([name], np.zeros(body.height, np.int64))
        for i, name in enumerate(players)
    ]
    actions = [_labels(rest, column, "action") for column in columns.actions]
    stated = np.flatnonzero(body.cells[:, prior] != "")
    parts = [body[stated, [prior]], *(rest[:, [column]] for column in columns.payoffs)]
    (chances, *payoffs), habits = read_numbers(parts, decimal)
    rows = _Rows(body, players, types, actions)
    weights = rows.prior(
        dict(zip(stated.tolist(), chances.fractions().ravel(), strict=True)), prior
    )
    order = [row for deal in weights for row in rows.in_order(deal)]
    outcomes: list[Numbers] = [own[order] for own in payoffs]
    if len(payoffs) < len(players):
        outcomes.append(from_fractions(-outcomes[0].fractions()))
    choices = [
        [tuple(names[action] for action in own) for own in offered]
        for (names, _), offered in zip(actions, rows.offered, strict=True)
    ]
    names = [own for own, _ in types]
    draft = bayesian_draft(players, names, choices, weights, side_by_side(outcomes))
    notes = (*_description(body, columns, owned, len(weights)), *rest.notes, *habits)
    return ExtensiveGame._from_draft(draft, notes)


def _type_columns(body: Table, columns: Columns, typed: list[int]) -> dict[int, int]:
    """Match columns of types to players by name, or in order if everyone has one."""
    count, whole = len(columns.actions), [] if body.header is None else body.header.tolist()
    titles = [*(columns.players or ()), *(_TYPE.sub(" ", whole[column]) for column in typed)]
    titles = [re.sub(r"(?i)player", " ", title) for title in titles]
    owned = {}
    for position, column in enumerate(typed, start=count):
        for player in column_owners(titles, list(range(count)), [position]).values():
            owned[player] = column
    if not owned and len(typed) == count:
        return dict(enumerate(typed))
    for column in set(typed) - set(owned.values()):
        example = quoted(f"{(columns.players or ['Ann'])[0]} type")
        raise body.error(
            None,
            column,
            f"whose type is this? Give a player one such column, named like {example}.",
        )
    return owned


def _labels(body: Table, column: int, what: str) -> tuple[list[str], Indices]:
    labels, codes = categories(body, column)
    spellings: dict[str, str] = {}
    for code, label in enumerate(labels):
        other = spellings.setdefault(key(label), label)
        # Single letters often differ on purpose, as L and l do. Longer names rarely do.
        if not label or (other != label and len(label) > 1):
            fault = f"{quoted(label)} is also spelled {quoted(other)}. Spell it one way."
            row = int(np.argmax(codes == code))
            raise body.error(row, column, fault if label else f"the {what} is missing. Fill it in.")
    return list(map(unescaped, labels)), codes


def _description(body: Table, columns: Columns, owned: dict[int, int], deals: int) -> list[str]:
    notes = [f"Read a Bayesian game with {counted(deals, 'combination')} of types."]
    for i, player in enumerate(columns.players or ()):
        knows = f"knows {body.where(None, owned[i])}" if i in owned else "has one type"
        gets = "loses what the other gets"
        if i < len(columns.payoffs):
            gets = f"gets {columns.body.where(None, columns.payoffs[i])}"
        notes.append(f"{player} {knows} and {gets}.")
    return notes


class _Rows:
    """The rows by their types and actions. A type can choose whatever it is ever seen to."""

    def __init__(
        self,
        body: Table,
        players: list[str],
        types: list[tuple[list[str], Indices]],
        actions: list[tuple[list[str], Indices]],
    ) -> None:
        self._body, self._players = body, players
        self._types, self._actions = ([names for names, _ in own] for own in (types, actions))
        self.offered = [
            [np.unique(chosen[kinds == kind]).tolist() for kind in range(len(names))]
            for (names, kinds), (_, chosen) in zip(types, actions, strict=True)
        ]
        self._rows: dict[Deal, dict[Deal, int]] = {}
        deals, plays = (np.stack([c for _, c in own], 1).tolist() for own in (types, actions))
        for row, (deal, play) in enumerate(zip(deals, plays, strict=True)):
            if (
                first := self._rows.setdefault(tuple(deal), {}).setdefault(tuple(play), row)
            ) != row:
                where = body.where(first, None)
                raise body.error(
                    row, None, f"these types and actions are also in {where}. Keep one."
                )

    def prior(self, stated: dict[int, Fraction], column: int) -> dict[Deal, Fraction]:
        """Return the chance of each combination of types, which one or all of its rows state."""
        body, weights = self._body, {}
        for deal, rows in self._rows.items():
            given = [row for row in rows.values() if row in stated]
            if not given:
                raise body.error(min(rows.values()), column, "these types have no prior. Add it.")
            for row in given:
                if stated[row] != stated[given[0]]:
                    where = body.where(given[0], None)
                    problem = f"the same types have another prior in {where}. Make them equal."
                    raise body.error(row, column, problem)
            weights[deal] = stated[given[0]]
        if fault := chance_fault(list(weights.values())):
            found = "; ".join(map(listed, self._types))
            problem = f"counting each combination of types once, {fault} The types are {found}."
            raise body.error(None, column, f"{problem} A misspelled one counts as another.")
        weights = {deal: weight for deal, weight in weights.items() if weight}
        for i, names in enumerate(self._types):
            for kind in set(range(len(names))) - {deal[i] for deal in weights}:
                who = f"the type {quoted(names[kind])} of {quoted(self._players[i])}"
                raise body.error(
                    None, column, f"{who} never occurs. Remove it or give it a chance."
                )
        return weights

    def in_order(self, deal: Deal) -> list[int]:
        """Return the rows of a combination of types, with the actions as in nested loops."""
        rows, choices = self._rows[deal], [o[t] for o, t in zip(self.offered, deal, strict=True)]
        if len(rows) < math.prod(map(len, choices)):
            play = next(play for play in product(*choices) if play not in rows)
            raise InputError(
                f"{self._body.name}: no row has the types {listed_profile(self._types, deal)} "
                f"with the actions {listed_profile(self._actions, play)}. "
                "Add it, or correct a misspelled name."
            )
        return [rows[play] for play in product(*choices)]
