"""The files of lotteries, objectives and costs."""

from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import key, listed
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import open_source
from regretless._io.table import Table
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers
from regretless.games._correlated.answers import independent
from regretless.games._correlated_equilibrium import CostLimit
from regretless.games._formats import keyed
from regretless.games._formats.answer_json import Profile, json_answers, load_json
from regretless.games._formats.answer_tables import table_answers
from regretless.games._formats.placing import Answer, Roster
from regretless.games._strategic import StrategicGame

_COSTS = "the columns player, action, cost and limit"
_WEIGHTS = "the columns player and weight, or a column for each player and one named value"
_PROBABILITY = ("probability", "prob", "p", "weight")


def read_lottery(path: str, game: StrategicGame, decimal: str | None) -> tuple[Any, int | None]:
    """Return an answer in a form that `check` takes, and its decimal places."""
    source = open_source(path)
    roster = Roster(game._player_names, game._action_names)
    if source.suffix == ".json" or source.opening.startswith(("{", "[")):
        data = load_json(source)
        inner = data.get("solution", data) if isinstance(data, dict) else None
        if not (isinstance(inner, dict) and "strategies" in inner):
            return data, None
        return _product(source.name, game, json_answers(source, lambda: Profile(roster)))
    table = read_table(source)
    if None not in keyed.player_columns(table, game):
        cells, numbers = _by_outcome(table.below_header(), game, _PROBABILITY, decimal)
        texts = [] if numbers.source is None else numbers.source.ravel().tolist()
        texts = [text.decode() if isinstance(text, bytes) else text for text in texts]
        lottery = np.zeros(game._cells, dtype=object)
        lottery[cells] = texts or numbers.floats.ravel().tolist()
        return lottery.reshape(game.shape), keyed.decimal_places(texts)
    return _product(source.name, game, table_answers(table, roster, decimal))


def _product(name: str, game: StrategicGame, answers: list[Answer]) -> tuple[Any, int | None]:
    if len(answers) != 1:
        raise InputError(f"{name} holds {len(answers)} profiles. Check one at a time.")
    places = answers[0].decimals
    # A product of rounded numbers has fewer good places than they have.
    return independent(game, answers[0].strategies), places and places - 1


def read_objective(path: str, game: StrategicGame, decimal: str | None) -> Floats:
    """Read a weight per player, or a value per outcome. Those left out count 0."""
    table = read_table(open_source(path)).below_header()
    if None in keyed.player_columns(table, game):
        who, weight = (keyed.required(table, _WEIGHTS, name) for name in ("player", "weight"))
        players = keyed.positions(table, who, game._player_names)
        keyed.refuse_repeats(table, players.tolist(), "player")
        (numbers,), _ = read_numbers([table[:, [weight]]], decimal)
        return np.bincount(players, numbers.floats.ravel(), len(game.shape)).astype(np.float64)
    cells, numbers = _by_outcome(table, game, ("value", "objective", "weight"), decimal)
    values = np.zeros(game.shape)
    values.flat[cells] = numbers.floats.ravel()
    return values


def _by_outcome(
    table: Table, game: StrategicGame, names: tuple[str, ...], decimal: str | None
) -> tuple[Indices, Numbers]:
    column = keyed.required(table, f"{listed(game._player_names)} and {names[0]}", *names)
    pairs = zip(keyed.player_columns(table, game), game._action_names, strict=True)
    actions = [keyed.positions(table, own, labels) for own, labels in pairs if own is not None]
    cells = np.asarray(np.ravel_multi_index(actions, game.shape), np.int64)
    keyed.refuse_repeats(table, cells.tolist(), "outcome")
    return cells, read_numbers([table[:, [column]]], decimal)[0][0]


def read_costs(path: str, game: StrategicGame, decimal: str | None) -> list[CostLimit]:
    """Read a row per costly action. A column `constraint` tells apart a player's limits."""
    table = read_table(open_source(path)).below_header()
    players, actions = keyed.players_and_actions(table, game, _COSTS)
    cost, limit = keyed.required(table, _COSTS, "cost"), keyed.required(table, _COSTS, "limit")
    (costs, limits), _ = read_numbers([table[:, [cost]], table[:, [limit]]], decimal)
    named = table.find("constraint", "resource")
    names = [""] * table.height if named is None else list(map(key, table.column(named)))
    groups = list(zip(players.tolist(), names, strict=True))
    keyed.refuse_repeats(table, list(zip(groups, actions, strict=True)), "player and action")
    found: dict[tuple[int, str], CostLimit] = {}
    for row, (player, name) in enumerate(groups):
        most, who = float(limits.floats[row, 0]), game._player_names[player]
        one = found.setdefault((player, name), CostLimit(who, np.zeros(game.shape[player]), most))
        if one.limit != most:
            problem = f"an earlier row gives this player the limit {one.limit:g}."
            raise table.error(row, limit, f'{problem} Name each limit in a column "constraint".')
        one.costs[actions[row]] = costs.floats[row, 0]
    return list(found.values())
