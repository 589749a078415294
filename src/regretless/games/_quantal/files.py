"""The files of observed play, and of logit equilibria."""

from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless._io.labels import listed
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless._io.table import Table
from regretless.games._formats import keyed
from regretless.games._formats.answer_json import Profile, json_answers, load_json
from regretless.games._formats.answer_tables import table_answers
from regretless.games._formats.placing import Roster
from regretless.games._strategic import StrategicGame

_COUNT = ("count", "counts", "times", "n", "frequency", "freq", "observed", "probability")


def read_observed(path: str, game: StrategicGame, decimal: str | None) -> list[Floats]:
    """Count choices from a row per player's choice or per play, each with an optional count."""
    table = read_table(open_source(path)).below_header()
    counts, columns = _counts(table, decimal), keyed.player_columns(table, game)
    seen = [np.zeros(size) for size in game.shape]
    if all(column is None for column in columns):
        wanted = f"the columns player and action, or {listed(game._player_names)}"
        players, actions = keyed.players_and_actions(table, game, wanted)
        pairs = set(zip(players.tolist(), actions.tolist(), strict=True))
        if table.width > 2 and len(pairs) == table.height and table.find(*_COUNT) is None:
            raise InputError(
                f"{table.name} lists each action once, like a table of counts, but has no column "
                '"count". Give that name to the counts, or keep only player and action.'
            )
        for player, own in enumerate(seen):
            np.add.at(own, actions[players == player], counts[players == player])
    for own, column, names in zip(seen, columns, game._action_names, strict=True):
        if column is not None:
            rows = np.flatnonzero(table.cells[:, column] != "")
            np.add.at(own, keyed.positions(table, column, names, rows.tolist()), counts[rows])
    return seen


def _counts(table: Table, decimal: str | None) -> Floats:
    if (column := table.find(*_COUNT)) is None:
        return np.ones(table.height)
    counts = read_numbers([table[:, [column]]], decimal)[0][0].floats.ravel()
    if (counts < 0).any():
        raise table.error(int(counts.argmin()), column, "a count cannot be negative.")
    return counts


def read_profile(path: str, game: StrategicGame, decimal: str | None) -> tuple[Any, int | None]:
    """Return an answer in a form that `check` takes, and its decimal places."""
    source, stated = open_source(path), None
    roster = Roster(game._player_names, game._action_names)
    if source.suffix == ".json" or source.opening.startswith(("{", "[")):
        answers, data = json_answers(source, lambda: Profile(roster)), load_json(source)
        solution = data.get("solution", data) if isinstance(data, dict) else None
        text = solution.get("rationality") if isinstance(solution, dict) else None
        try:
            stated = None if text is None else float(text)
        except (TypeError, ValueError):
            raise InputError(f"{source.name}: the rationality must be a number.") from None
    else:
        answers = table_answers(read_table(source), roster, decimal)
    if len(answers) != 1:
        raise InputError(f"{source.name} holds {len(answers)} profiles. Check one at a time.")
    strategies = list(answers[0].strategies)
    return {"solution": {"strategies": strategies, "rationality": stated}}, answers[0].decimals
