"""`k_level`: choosing one level deeper than the rivals. `guessing_depth` measures such levels."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from fractions import Fraction
from functools import partial
from typing import Any

import numpy as np

from regretless._core.certificate import Certificate
from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, number, whole
from regretless._core.question import Method, Question
from regretless._core.result import Result, Row, why_stopped
from regretless._core.run import Progress, Run
from regretless._core.view import View, table_of
from regretless._io.labels import position_of
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import from_fractions
from regretless.games._checkers.regret import certificate, exact_regrets
from regretless.games._formats.observed import read_observed
from regretless.games._game import GameLike, as_table
from regretless.games._strategic import StrategicGame, in_one_order

Chooser = Callable[[str, dict[str, Any]], Any]
Mix = dict[str, Fraction]

_DEEPEST = 1000
_MEASURE = "regret against the predicted choices"


@dataclass(frozen=True, eq=False)
class KLevelChoice:
    """A player's choice, and the predictions that led to it.

    Attributes
    ----------
    player, level
        Whose choice it is, and at which level.
    choice
        What the chooser returned; for a table, actions with their exact probabilities. None if a
        limit came first.
    steps
        Each choice that was made, by level and player, from level 1 up. Each took one call.
    """

    player: str
    level: int
    choice: Any
    steps: dict[tuple[int, str], Any]

    def to_dict(self) -> dict[str, Any]:
        """Return the steps as JSON-ready data, with each choice as text."""
        header, *rows = self._rows()
        steps = [dict(zip(map(str, header), row, strict=True)) for row in rows]
        choice = None if self.choice is None else _text(self.choice)
        return {"player": self.player, "level": self.level, "choice": choice, "steps": steps}

    def _rows(self) -> Iterator[Row]:
        yield "player", "choice", "level"
        yield from ((who, _text(own), level) for (level, who), own in self.steps.items())


def _text(choice: Any) -> str:
    if isinstance(choice, dict) and all(isinstance(p, Fraction) for p in choice.values()):
        return ", ".join(str(a) if p == 1 else f"{a} ({p})" for a, p in choice.items())
    return str(choice)


def _reason(
    chooser: Chooser, players: Sequence[str], player: str, level: int
) -> Iterator[tuple[tuple[int, str], Any]]:
    """Ask once for each choice that the player's rests on, from level 1 up."""
    needed = [[player]]
    for _ in range(level - 1):
        needed.append([who for who in players if any(who != above for above in needed[-1])])
    below: dict[str, Any] = {}
    for depth, asked in enumerate(reversed(needed), start=1):
        made = {}
        for who in asked:
            checkpoint()
            made[who] = chooser(who, {rival: own for rival, own in below.items() if rival != who})
            yield (depth, who), made[who]
        below = made


_METHOD = Method(
    name="k_level_reasoning",
    question="k_level",
    run=_reason,
    source='"K-Level Reasoning with Large Language Models"',
    accepts="a chooser function or a table",
    certifies="for a table, regret against the predictions",
)


def k_level(
    game: GameLike | Chooser,
    player: str,
    *,
    level: int = 2,
    players: Sequence[str] | None = None,
    observed: Any = None,
    time_limit: float | None = None,
    progress: Callable[[Progress], None] | None = None,
) -> Result[KLevelChoice]:
    """Choose for a player who expects every rival to reason one level less deeply.

    Level 1 is a direct choice. Each player is asked at most once at each level.

    Parameters
    ----------
    game
        A function `chooser(player, predictions)` that returns that player's choice, as by a fresh
        call to a language model. `predictions` maps each rival to its choice a level down, and is
        empty at level 1. Or a table, where a choice is a best reply, with ties split evenly.
    level
        From 1 to 1000.
    players
        For a function: everybody's names.
    observed
        For a table: how often each player chose each action so far, as in `quantal`. Level 1 plays
        those frequencies, or evenly if it has none.
    time_limit, progress
        As in `nash`. A call to your function is never cut short.

    Examples
    --------
    >>> def guess(player, predictions):
    ...     return 0.8 * sum(predictions.values()) / len(predictions) if predictions else 50
    >>> k_level(guess, "me", level=3, players=["me", "Ann", "Bo"]).solution.choice
    32.0
    """
    run = Run("k_level", _METHOD.name, time_limit=time_limit, progress=progress)
    table, level = None, whole("level", level, 1, _DEEPEST)
    if callable(game):
        names = () if players is None or isinstance(players, str) else tuple(map(str, players))
        if not len(set(names)) == len(names) > 1 or observed is not None:
            raise InputError("A chooser needs players=, two or more names, and takes no observed=.")
        chooser: Chooser = game
    else:
        table = as_table(game)
        if players is not None or len(table.players) < 2:
            raise InputError("A table names its own players, of whom there must be two or more.")
        given = [None] * len(table.players) if observed is None else observed
        plays = read_observed(given, table, empty=True)
        seen = plays.totals()
        if plays.anonymous:
            table, seen = in_one_order(table), seen[:1] * len(seen)
        habits = list(map(_habit, table._action_names, seen))
        names, chooser = table._player_names, partial(_best_reply, table, habits)
        first = "Level 1 plays as it was observed to, or else evenly."
        run.notes = (*table._notes, *plays.notes, first)
    player, steps = names[own := position_of(player, names, "player")], {}
    bound = Certificate(_MEASURE, None, "none")
    with run.spending():
        for step, choice in _METHOD.run(chooser, names, player, level):
            steps[step] = choice
        if table is not None and level > 1:
            mixes = [steps[level - (who != player), who] for who in names]
            pairs = zip(mixes, table._action_names, strict=True)
            profile = [from_fractions([mix.get(a, 0) for a in actions]) for mix, actions in pairs]
            found = certificate([exact_regrets(table, profile)[own]])
            bound = Certificate(_MEASURE, found.bound, found.kind)
    return run.result(KLevelChoice(player, level, steps.get((level, player)), steps), bound)


def _habit(actions: Sequence[str], counts: Floats) -> Mix:
    """A float stands for the decimal that it prints as, so that 0.1 and 0.3 are as 1 to 3."""
    return _mix(actions, [Fraction(repr(n)) for n in (counts + (not counts.any())).tolist()])


def _mix(actions: Sequence[str], weights: Any) -> Mix:
    total = Fraction(sum(weights))
    return {a: weight / total for a, weight in zip(actions, weights, strict=True) if weight}


def _best_reply(game: StrategicGame, habits: list[Mix], who: str, rivals: dict[str, Mix]) -> Mix:
    """Compare payoffs exactly, since the levels above hang on every tie."""
    own, names = game._player_names.index(who), game._action_names
    if not rivals:
        return habits[own]
    mixes = [rivals.get(player, dict.fromkeys(names[own], 1)) for player in game._player_names]
    used = ([at for at, a in enumerate(names[p]) if a in mix] for p, mix in enumerate(mixes))
    values = np.moveaxis(game._tables[own].integers(np.ix_(*used))[0], own, 0)
    for mix in reversed(mixes[:own] + mixes[own + 1 :]):
        unit = math.lcm(*(p.denominator for p in mix.values()))
        values = values @ np.array([int(p * unit) for p in mix.values()], dtype=object)
    return _mix(names[own], (values == values.max()).tolist())


def guessing_depth(mean: float, p: float, *, anchor: float = 50.0) -> float:
    """Return the steps of reasoning that a mean guess implies, in "guess p times the mean".

    Step 0 guesses `anchor`, the middle of 0 to 100, and each further step multiplies by `p`. So
    step 0 is level 1 of `k_level`. A mean on the far side of the anchor gives a negative depth.

    Examples
    --------
    >>> round(guessing_depth(32.79, 0.8), 2)
    1.89
    """
    given = {"mean": mean, "anchor": anchor, "p": p}
    end, start, step = (math.log(number(*pair, 0, above=True)) for pair in given.items())
    if not step:
        raise InputError("With p = 1 every depth gives the same guess, so none can be told.")
    return (end - start) / step + 0.0


def _view(result: Result[KLevelChoice]) -> View:
    found, bound = result.solution, result.certificate.bound
    headline = f"At level {found.level}, {found.player} chooses {_text(found.choice)}"
    promise = "Nothing is guaranteed: the choice is only as good as the chooser."
    if result.status == "limit":
        headline, promise = "Not solved", f"{why_stopped(result)}: these are the steps so far."
    elif bound is not None:
        promise = (
            f"Guaranteed: if the rivals play as predicted, no choice earns over {bound:g} more."
        )
    return View(headline=headline, body=[table_of(found._rows(), "The steps")], promise=promise)


QUESTION = Question(
    methods=[_METHOD], view=_view, meaning="What a best reply to the predictions would gain."
)
