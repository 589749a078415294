"""The actions that were removed, why, and those that are left; and how such an answer is read."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from fractions import Fraction
from itertools import product
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.labels import listed, position_of, quoted
from regretless._io.table import Table
from regretless._numerics.exact import Labels, fraction_text, to_fraction
from regretless.games._checkers.dominance import Weights, in_integers
from regretless.games._formats import keyed
from regretless.games._strategic import StrategicGame

_COLUMNS = ("player", "action", "round", "dominated_by", "weight")
_WEIGHT = re.compile(r"(\d+\.?\d*|\.\d+)([eE][+-]?\d{1,3})?|\d+/0*[1-9]\d*", re.ASCII)
_LONGEST_WEIGHT = 100_000


@dataclass(frozen=True)
class Rule:
    """What counts as dominated, and for how many rounds."""

    weak: bool
    pure: bool
    rounds: int | None

    @staticmethod
    def of(weak: Any, pure: Any, rounds: Any) -> "Rule":
        """Validate the options."""
        for name, flag in ("weak", weak), ("pure", pure):
            if not isinstance(flag, bool | np.bool_):
                raise InputError(f"{name} must be True or False, not {flag!r}.")
        return Rule(bool(weak), bool(pure), None if rounds is None else whole("rounds", rounds, 1))

    @property
    def words(self) -> str:
        """Such as "strictly dominated by another action"."""
        by = "another action" if self.pure else "another action or a mix"
        return f"{'weakly' if self.weak else 'strictly'} dominated by {by}"


@dataclass(frozen=True)
class Elimination:
    """One action's removal.

    Attributes
    ----------
    round
        From 1. The comparison is in the game that the earlier rounds left.
    player, action
        What was removed.
    by
        The witness: the exact probability of each action in a mix that dominates it.
    """

    round: int
    player: str
    action: str
    by: Mapping[str, Fraction]

    def to_dict(self) -> dict[str, Any]:
        """Return the step as JSON-ready data, with fractions as strings such as "1/3"."""
        return vars(self) | {"by": {name: fraction_text(p) for name, p in self.by.items()}}


@dataclass(frozen=True, eq=False, repr=False)
class Dominance(ByLabel):
    """What is left of a game when dominated actions are removed.

    `solution["Row"]` gives that player's surviving actions.

    Attributes
    ----------
    players, actions
        The game's labels. An empty or repeated one has its position added.
    surviving
        The actions left to each player.
    steps
        Every `Elimination`, round by round.
    weak, pure, rounds
        As asked.
    complete
        Whether the rounds that were asked for are proved to remove nothing else.
    """

    players: Labels
    actions: tuple[Labels, ...]
    surviving: tuple[Labels, ...]
    steps: tuple[Elimination, ...]
    weak: bool
    pure: bool
    rounds: int | None
    complete: bool
    _beliefs: tuple[Mapping[int, Weights], ...] = ()
    _faced: tuple[Labels, ...] = ()
    """The actions at the start of the last round, which the beliefs are about."""

    def __getitem__(self, player: str) -> Labels:
        return self.surviving[position_of(player, self.players, "player")]

    def belief(self, player: str, action: str) -> dict[Labels, Fraction]:
        """Return chances of the others' actions against which a survivor is a best reply.

        If dominance is weak, either every chance is positive or no other reply is as good,
        except one with the same payoffs everywhere.
        """
        own = position_of(player, self.players, "player")
        position_of(action, self.surviving[own], "surviving action")
        if not self._beliefs:
            raise InputError("Only a complete answer for dominance by mixes has beliefs.")
        belief = self._beliefs[own][position_of(action, self.actions[own], "action")]
        given = dict(zip(belief.at.tolist(), in_integers(belief).tolist(), strict=True))
        others = [i for i in range(len(self.players)) if i != own]
        faced = [set(self._faced[i]) for i in others]
        weights = {
            cell: weight
            for at, cell in enumerate(product(*(self.actions[i] for i in others)))
            if (weight := given.get(at, 0) + belief.floor)
            and all(map(set.__contains__, faced, cell))
        }
        total = sum(weights.values())
        return {cell: Fraction(weight, total) for cell, weight in weights.items()}

    def to_dict(self) -> dict[str, Any]:
        """Return the answer as JSON-ready data."""
        return {
            "players": list(self.players),
            "actions": list(map(list, self.actions)),
            "surviving": list(map(list, self.surviving)),
            "steps": [step.to_dict() for step in self.steps],
            **{name: getattr(self, name) for name in ("weak", "pure", "rounds", "complete")},
        }

    def _rows(self) -> Iterator[Row]:
        yield _COLUMNS
        for step in self.steps:
            for name, weight in step.by.items():
                yield (step.player, step.action, step.round, name, fraction_text(weight))
        for player, actions in zip(self.players, self.surviving, strict=True):
            yield from ((player, action, "", "", "") for action in actions)

    def __repr__(self) -> str:
        left = " x ".join(str(len(own)) for own in self.surviving)
        return f"Dominance({len(self.steps)} removed, {left} left, complete={self.complete})"


Step = tuple[int, int, int]
"""A round, a player and an action, by position."""


@dataclass(frozen=True)
class Claim:
    """An answer from anywhere: each step's mix, any survivors that it lists, and its rule."""

    steps: dict[Step, dict[int, Fraction]]
    surviving: set[tuple[int, int]] | None
    terms: Mapping[str, Any]


def read_claim(game: StrategicGame, answer: Answer) -> Claim:
    """Read our JSON or our table."""
    if answer.is_table:
        return _from_table(game, answer.table().below_header())
    data = answer.data
    if not (isinstance(data, Mapping) and isinstance(data.get("steps"), list)):
        raise InputError('The answer needs "steps": a list with round, player, action and by.')
    steps: dict[Step, dict[int, Fraction]] = {}
    for number, step in enumerate(data["steps"], start=1):
        if not (isinstance(step, Mapping) and isinstance(step.get("by"), Mapping | str)):
            raise InputError(f'Step {number} needs "by": an action, or weights by action.')
        player = position_of(step.get("player"), game._player_names, "player")
        names, by = game._action_names[player], step["by"]
        action = position_of(step.get("action"), names, "action")
        if (key := (_round(step.get("round", number)), player, action)) in steps:
            raise InputError(f"Step {number} repeats an earlier one.")
        mix = {by: 1} if isinstance(by, str) else by
        steps[key] = {position_of(name, names, "action"): _weight(mix[name]) for name in mix}
    terms = {name: data[name] for name in ("weak", "pure", "rounds") if name in data}
    Rule.of(**{"weak": False, "pure": False, "rounds": None} | terms)
    if (left := data.get("surviving")) is None:
        return Claim(steps, None, terms)
    if not isinstance(left, list) or [type(own) for own in left] != [list] * len(game.shape):
        raise InputError(f'"surviving" needs a list for each of {listed(game._player_names)}.')
    named = enumerate(zip(left, game._action_names, strict=True))
    kept = {(i, position_of(one, names, "action")) for i, (own, names) in named for one in own}
    return Claim(steps, kept, terms)


def _from_table(game: StrategicGame, table: Table) -> Claim:
    wanted = f"the columns {', '.join(_COLUMNS)}"
    players, actions = keyed.players_and_actions(table, game, wanted)
    rounds, rivals, weights = (keyed.required(table, wanted, name) for name in _COLUMNS[2:])
    steps: dict[Step, dict[int, Fraction]] = {}
    kept = set()
    for row, (player, action) in enumerate(zip(players.tolist(), actions.tolist(), strict=True)):
        when, by, weight = (str(table.cells[row, at]) for at in (rounds, rivals, weights))
        if not (when or by or weight):
            kept.add((player, action))
            continue
        try:
            mix = steps.setdefault((_round(when), player, action), {})
            if (rival := position_of(by, game._action_names[player], "action")) in mix:
                raise InputError(f"{quoted(by)} is in this mix twice. Keep one row.")
            mix[rival] = _weight(weight)
        except InputError as error:
            raise table.error(row, None, str(error)) from None
    return Claim(steps, kept or None, {})


def _round(given: object) -> int:
    with suppress(ValueError):
        return whole("round", float(str(given)), 1)
    raise InputError(f"A round is a whole number from 1, not {quoted(str(given))}.")


def _weight(given: object) -> Fraction:
    text = fraction_text(given) if isinstance(given, Fraction) else str(given)
    if len(text) > _LONGEST_WEIGHT or not _WEIGHT.fullmatch(text):
        raise InputError(f"A weight is a number such as 0.25 or 1/3, not {quoted(text)}.")
    return to_fraction(text)
