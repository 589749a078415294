"""Lotteries in any form, and the files of objectives and costs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.answers import Answer, parse_json
from regretless._io.labels import key, listed
from regretless._io.numbers import read_numbers
from regretless._io.reading import table_of
from regretless._io.table import Table
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers, as_numbers
from regretless.games._correlated.checker import EXACT_CELLS
from regretless.games._correlated.model import CorrelatedEquilibrium, CostLimit
from regretless.games._formats import keyed
from regretless.games._formats.answer_json import Profile, json_answers
from regretless.games._formats.answer_tables import table_answers
from regretless.games._formats.answers import profiles_of
from regretless.games._formats.placing import Roster
from regretless.games._strategic import StrategicGame

_COSTS = "the columns player, action, cost and limit"
_WEIGHTS = "the columns player and weight, or a column for each player and one named value"
_PROBABILITY = ("probability", "prob", "p", "weight")


def claims(answer: Answer, question: str) -> dict[str, Any]:
    """Return the objective and costs that a result states, if it answers this question."""
    solution = answer.solution
    if solution is answer.given or answer.question != question:
        return {}
    if isinstance(solution, CorrelatedEquilibrium):
        return {"objective": solution.objective, "costs": solution.costs}
    try:
        costs = [
            CostLimit(one["player"], one["costs"], float(one["limit"]))
            for one in solution.get("costs", ())
        ]
        return {"objective": str(solution.get("objective", "any")), "costs": costs}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            'The answer needs a "solution", whose "costs" each have "player", "costs" and "limit".'
        ) from None


def _lottery(game: StrategicGame, answer: Any) -> Numbers:
    """Return a weight per outcome. A strategy per player stands for independent play."""
    if isinstance(answer, CorrelatedEquilibrium):
        if (answer.players, answer.actions) == (game.players, game.actions):
            return Numbers(answer.distribution)
        answer = answer.to_dict()
    if isinstance(answer, Mapping):
        if "outcomes" in answer:
            return _by_outcome(game, _listed_outcomes(game, answer))
        if answer and all(isinstance(cell, tuple) for cell in answer):
            return _by_outcome(game, list(answer.items()))
        answer = answer.get("strategies", answer)
    elif (joint := _as_joint(game, answer)) is not None:
        return joint
    profiles = [one.strategies for one in profiles_of(game, answer, False)]
    if len(profiles) != 1:
        raise InputError(f"The answer holds {len(profiles)} equilibria. Check one at a time.")
    return _independent(game, profiles[0])


def _independent(game: StrategicGame, profile: tuple[Numbers, ...]) -> Numbers:
    """Multiply the players' mixes, exactly if the game is small."""
    floats = reduce(np.multiply.outer, [mix.floats for mix in profile])
    if any((mix.floats < 0).any() for mix in profile):
        return Numbers(-np.abs(floats))  # Two wrong signs must not cancel.
    if game._cells > EXACT_CELLS or not np.isfinite(floats).all():
        return Numbers(floats)
    exact = [np.array(list(mix.fractions()), dtype=object) for mix in profile]
    return as_numbers(reduce(np.multiply.outer, exact), "The answer")


def _as_joint(game: StrategicGame, answer: Any) -> Numbers | None:
    """In a 2 x 2 game both forms have one shape, but two strategies add up to 2."""
    try:
        numbers = as_numbers(answer, "The answer")
    except InputError:
        return None
    if numbers.floats.shape != game.shape:
        return None
    return None if game.shape == (2, 2) and numbers.floats.sum() > 1.5 else numbers


def _listed_outcomes(game: StrategicGame, data: Mapping[str, Any]) -> list[tuple[Any, Any]]:
    try:
        pairs = [(list(one["actions"]), one["probability"]) for one in data["outcomes"]]
        theirs = distinct(tuple(map(str, data.get("players", ()))), "Player ")
        if set(theirs) != set(game._player_names):
            return list(pairs)
        order = list(map(theirs.index, game._player_names))
        return [([names[i] for i in order], probability) for names, probability in pairs]
    except (IndexError, KeyError, TypeError):
        raise InputError(
            'Each of the "outcomes" needs "actions", one per player, and a "probability".'
        ) from None


def _by_outcome(game: StrategicGame, pairs: list[tuple[Any, Any]]) -> Numbers:
    places = [{name: a for a, name in enumerate(own)} for own in game._action_names]
    cells: dict[tuple[int, ...], Any] = {}
    for names, probability in pairs:
        try:
            cell = tuple(own[str(name)] for own, name in zip(places, names, strict=True))
        except (KeyError, ValueError):
            raise InputError(
                f"The answer names the outcome {listed(map(str, names))}, which the game lacks. "
                f"Give one action each for {listed(game._player_names)}."
            ) from None
        if cell in cells:
            raise InputError(f"The answer repeats the outcome {listed(map(str, names))}. Keep one.")
        cells[cell] = probability
    table = np.zeros(game.shape, dtype=object)
    for cell, probability in cells.items():
        table[cell] = probability
    numbers = as_numbers(table, "The answer's probabilities")
    return numbers if game._cells <= EXACT_CELLS else replace(numbers, source=None)


def read_lottery(
    game: StrategicGame, answer: Answer, decimal: str | None
) -> tuple[Numbers, int | None]:
    """Return a weight per outcome, and the decimal places to which a file gives them."""
    # A DataFrame with no column of probabilities is the lottery's matrix.
    if not (answer.path or (answer.is_table and _is_listed(answer.given))):
        return _lottery(game, answer.solution), None
    roster = Roster(game._player_names, game._action_names)
    name = answer.source.name if answer.path else "The answer"
    if not answer.is_table:
        if isinstance(answer.data, dict) and "strategies" in answer.data:
            return _product(name, game, json_answers(answer.source, lambda: Profile(roster)))
        exact = parse_json(answer.source, str)
        return _lottery(game, exact if answer.data is answer.whole else exact["solution"]), None
    table = answer.table()
    if None not in keyed.player_columns(table, game):
        cells, numbers = _outcome_rows(table.below_header(), game, _PROBABILITY, decimal)
        texts = [] if numbers.source is None else numbers.source.ravel().tolist()
        texts = [text.decode() if isinstance(text, bytes) else text for text in texts]
        lottery = np.zeros(game._cells, dtype=object)
        lottery[cells] = texts or numbers.floats.ravel().tolist()
        return as_numbers(lottery.reshape(game.shape), name), keyed.decimal_places(texts)
    return _product(name, game, table_answers(table, roster, decimal))


def _is_listed(frame: Any) -> bool:
    return any(key(str(title)) in _PROBABILITY for title in frame.columns)


def _product(name: str, game: StrategicGame, answers: Sequence[Any]) -> tuple[Numbers, int | None]:
    if len(answers) != 1:
        raise InputError(f"{name} holds {len(answers)} profiles. Check one at a time.")
    places = answers[0].decimals
    # A product of rounded numbers has fewer good places than they have.
    return _independent(game, answers[0].strategies), places and places - 1


def read_objective(path: str, game: StrategicGame, decimal: str | None) -> Floats:
    """Read a weight per player, or a value per outcome. Those left out count 0."""
    table = table_of(path).below_header()
    if None in keyed.player_columns(table, game):
        who, weight = (keyed.required(table, _WEIGHTS, name) for name in ("player", "weight"))
        players = keyed.positions(table, who, game._player_names)
        keyed.refuse_repeats(table, players.tolist(), "player")
        (numbers,), _ = read_numbers([table[:, [weight]]], decimal)
        return np.bincount(players, numbers.floats.ravel(), len(game.shape)).astype(np.float64)
    cells, numbers = _outcome_rows(table, game, ("value", "objective", "weight"), decimal)
    values = np.zeros(game.shape)
    values.flat[cells] = numbers.floats.ravel()
    return values


def _outcome_rows(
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
    table = table_of(path).below_header()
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
