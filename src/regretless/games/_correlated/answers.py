"""Read a lottery, and what it claims to be, from any of its Python forms."""

from collections.abc import Mapping
from dataclasses import replace
from functools import reduce
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._core.result import Result
from regretless._io.labels import listed
from regretless._numerics.exact import Numbers, as_numbers
from regretless.games._checkers.obedience import EXACT_CELLS
from regretless.games._correlated_equilibrium import CorrelatedEquilibrium, CostLimit
from regretless.games._formats.answers import profiles_of
from regretless.games._strategic import StrategicGame


def claims(answer: Any, question: str) -> dict[str, Any]:
    """Return the objective and costs that a result states, if it answers this question."""
    if isinstance(answer, Result) and answer.question == question:
        return {"objective": answer.solution.objective, "costs": answer.solution.costs}
    if not isinstance(answer, Mapping) or answer.get("question") != question:
        return {}
    try:
        solution = answer["solution"]
        costs = [
            CostLimit(one["player"], one["costs"], float(one["limit"]))
            for one in solution.get("costs", ())
        ]
        return {"objective": str(solution.get("objective", "any")), "costs": costs}
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(
            'The answer needs a "solution", whose "costs" each have "player", "costs" and "limit".'
        ) from None


def lottery_of(game: StrategicGame, answer: Any) -> Numbers:
    """Return a weight per outcome. A strategy per player stands for independent play."""
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, CorrelatedEquilibrium):
        if (answer.players, answer.actions) == (game.players, game.actions):
            return Numbers(answer.distribution)
        answer = answer.to_dict()
    if isinstance(answer, Mapping):
        answer = answer.get("solution", answer)
    if isinstance(answer, Mapping):
        if "outcomes" in answer:
            return _by_outcome(game, _listed_outcomes(game, answer))
        if answer and all(isinstance(cell, tuple) for cell in answer):
            return _by_outcome(game, list(answer.items()))
        answer = answer.get("strategies", answer)
    elif (joint := _as_joint(game, answer)) is not None:
        return joint
    profiles = profiles_of(game, answer, False)
    if len(profiles) != 1:
        raise InputError(f"The answer holds {len(profiles)} equilibria. Check one at a time.")
    return independent(game, profiles[0])


def independent(game: StrategicGame, profile: tuple[Numbers, ...]) -> Numbers:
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
