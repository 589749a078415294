"""A mixture of levels of reasoning, the terms that define it, and how both are read."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any

import numpy as np

from regretless._core.errors import InputError, number, whole
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.answers import Answer
from regretless._io.labels import Names, listed, position_of, quoted
from regretless._io.options import flag
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import as_numbers
from regretless.games._formats import keyed
from regretless.games._formats.answer_tables import probabilities_in
from regretless.games._strategic import StrategicGame

DEPTH, NOISE = 3, 0.2
MOST_DEPTH = 100


@dataclass(frozen=True)
class Terms:
    """The top level, the chance of a random choice, and each player's action at level 0.

    That action is None where level 0 plays all alike.
    """

    depth: int
    noise: float
    zero: tuple[int | None, ...]


def terms_of(game: StrategicGame, depth: Any, noise: Any, level_zero: Any) -> Terms:
    """Validate the settings."""
    players, option = game._player_names, flag("level-zero")
    if isinstance(level_zero, Mapping):
        by_place = {position_of(who, players, "player"): own for who, own in level_zero.items()}
        level_zero = list(map(by_place.get, range(len(players))))
    named = list(level_zero) if isinstance(level_zero, list | tuple) else [level_zero]
    if len(named) not in (1, len(players)):
        raise InputError(
            f"{option} needs one action for all, or one for each of {listed(players)}."
        )
    zero = []
    for at, (who, actions) in enumerate(zip(players, game._action_names, strict=True)):
        name = named[at % len(named)]
        zero.append(None if name is None else Names(actions).find(str(name)))
        if zero[-1] is None and name not in (None, "uniform"):
            raise InputError(
                f"{option}: {quoted(who)} has no action {quoted(str(name))}, only "
                f'{listed(actions)}. Name one, or "uniform", for all players or for each in turn.'
            )
    top = whole("depth", depth, 0, MOST_DEPTH)
    return Terms(top, number("noise", noise, 0, 1, below=True), tuple(zero))


@dataclass(frozen=True)
class ModelFit:
    """How well one model explains the observed play.

    Attributes
    ----------
    log_likelihood
        Minus infinity, or null in JSON, if the model rules out a choice that was seen.
    parameters
        How many numbers were fitted.
    estimate
        The mean level of a cognitive hierarchy, or the rationality of a logit equilibrium.
    remark
        Which variant of the model this is, in words.
    """

    log_likelihood: float
    parameters: int
    estimate: float | None = None
    remark: str = ""

    def to_dict(self) -> dict[str, Any]:
        """Return the fit as JSON-ready data."""
        return asdict(self) | ({} if self.log_likelihood > -np.inf else {"log_likelihood": None})


@dataclass(frozen=True)
class Reply:
    """A player's best reply to the others' observed frequencies, or fitted ones if not observed.

    Attributes
    ----------
    action, payoff
        A best action, and what it earns.
    observed_payoff
        What the player's own observed choices earn there, if there are any.
    """

    action: str
    payoff: float
    observed_payoff: float | None


@dataclass(frozen=True, eq=False, repr=False)
class Levels(ByLabel):
    """The shares of players who reason 0, 1, 2 and more steps ahead.

    `solution["Row"]` maps that player's actions to their fitted probabilities.

    Attributes
    ----------
    players, actions
        The game's labels.
    weights
        The share of each level, from level 0.
    log_likelihood
        The log-probability of the observed choices.
    level_zero, noise
        Each player's action at level 0, or None for all alike; the chance of a random choice.
    choices
        For each level and player, the actions that it picks among.
    merged
        Sets of levels that choose alike wherever play was observed. The lowest has their weight.
    identified
        False if some levels together choose as others do, so that other weights may fit as well.
    fitted, observed
        For each player, the mixture's probability of each action, and how often it was seen.
    comparison
        A `ModelFit` for "levels", "cognitive_hierarchy", "logit", "nash", "uniform" and
        "saturated". One that could not be found is left out.
    best_reply
        A `Reply` for each player, by name.
    groups
        The same for each group of observations, by name. The fit here is to all together.
    by_subject
        Whether some subjects chose several times, so that the counts alone do not give the fit.
    matrix
        What one number per cell was said to mean, or None.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    weights: Floats
    log_likelihood: float
    level_zero: tuple[str | None, ...]
    noise: float
    choices: tuple[tuple[tuple[str, ...], ...], ...]
    merged: tuple[tuple[int, ...], ...]
    identified: bool
    fitted: tuple[Floats, ...]
    observed: tuple[Floats, ...]
    comparison: Mapping[str, ModelFit]
    best_reply: Mapping[str, Reply]
    groups: Mapping[str, "Levels"] = field(default_factory=dict)
    by_subject: bool = False
    matrix: str | None = None
    _anonymous: bool = False

    def __getitem__(self, player: str) -> dict[str, float]:
        at = position_of(player, self.players, "player")
        return dict(zip(self.actions[at], self.fitted[at].tolist(), strict=True))

    def to_dict(self) -> dict[str, Any]:
        """Return the fit as JSON-ready data."""
        return {
            "players": list(self.players),
            "actions": list(map(list, self.actions)),
            "level_zero": list(self.level_zero),
            "noise": self.noise,
            "choices": [list(map(list, level)) for level in self.choices],
            **self._fit(),
            "groups": {name: own._fit() for name, own in self.groups.items()},
            "by_subject": self.by_subject,
            "matrix": self.matrix,
        }

    def _fit(self) -> dict[str, Any]:
        return {
            "weights": self.weights.tolist(),
            "log_likelihood": self.log_likelihood,
            "merged": list(map(list, self.merged)),
            "identified": self.identified,
            "fitted": [mix.tolist() for mix in self.fitted],
            "observed": [counts.tolist() for counts in self.observed],
            "comparison": {name: own.to_dict() for name, own in self.comparison.items()},
            "best_reply": {name: asdict(own) for name, own in self.best_reply.items()},
        }

    def _rows(self) -> Iterator[Row]:
        first = 0 if self.groups else 1
        yield ("group", "level", "weight")[first:]
        for name, own in {"": self, **self.groups}.items():
            yield from ((name, *pair)[first:] for pair in enumerate(own.weights.tolist()))

    def __repr__(self) -> str:
        weights = self.weights.round(4).tolist()
        return f"Levels(weights={weights}, log_likelihood={self.log_likelihood:.6g})"


@dataclass(frozen=True)
class Claim:
    """What an answer says, by group. The name "" stands for all observations."""

    weights: dict[str, Floats]
    likelihoods: dict[str, float]
    terms: Mapping[str, Any]
    decimals: int | None
    replies: dict[str, dict[str, tuple[str, float | None]]] = field(default_factory=dict)
    """By player, a best reply and any payoff."""


def claim_of(answer: Answer, decimal: str | None) -> Claim:
    """Read our JSON, a table of levels and weights, or a list of weights from level 0."""
    if answer.is_table:
        return _from_table(answer, decimal)
    data = answer.data if isinstance(answer.data, Mapping) else {"weights": answer.data}
    groups = data.get("groups") or {}
    if not isinstance(groups, Mapping):
        raise InputError('"groups" must hold a fit for each name.')
    weights, likelihoods, replies = {}, {}, {}
    for name, own in {"": data, **groups}.items():
        if not isinstance(own, Mapping) or own.get("weights") is None:
            raise InputError('The answer needs "weights": a share for each level from 0.')
        weights[name] = as_numbers(own["weights"], "The weights").floats
        if weights[name].ndim != 1 or not weights[name].size:
            raise InputError("The weights must be one list, with a share for each level from 0.")
        if own.get("log_likelihood") is not None:
            likelihoods[name] = number("The log-likelihood", own["log_likelihood"])
        if not isinstance(stated := own.get("best_reply") or {}, Mapping):
            raise InputError('"best_reply" must hold an action for each player, by name.')
        replies[name] = {who: _reply_of(reply) for who, reply in stated.items()}
    flat = np.concatenate(list(weights.values()))
    printed = answer.path and np.isfinite(flat).all()
    decimals = keyed.decimal_places(flat.tolist()) if printed else None
    return Claim(weights, likelihoods, data, decimals, replies)


def _reply_of(stated: Any) -> tuple[str, float | None]:
    own = stated if isinstance(stated, Mapping) else {"action": stated}
    payoff = own.get("payoff")
    return str(own.get("action")), None if payoff is None else number("A reply's payoff", payoff)


def _from_table(answer: Answer, decimal: str | None) -> Claim:
    table, wanted = answer.table().below_header(), "the columns level and weight"
    names: Sequence[str] = [str(level) for level in range(MOST_DEPTH + 1)]
    levels = keyed.positions(table, keyed.required(table, wanted, "level"), names)
    numbers = probabilities_in(
        table[:, [keyed.required(table, wanted, "weight", "share")]], decimal
    )
    groups = [""] * table.height if (at := table.find("group")) is None else table.column(at)
    keyed.refuse_repeats(table, list(zip(groups, levels.tolist(), strict=True)), "level")
    weights = {name: np.zeros(levels.max() + 1) for name in groups}
    for name, level, weight in zip(groups, levels, numbers.floats, strict=True):
        weights[name][level] = weight
    texts = [] if numbers.source is None else numbers.source.astype(object).tolist()
    texts = [text.decode() if isinstance(text, bytes) else text for text in texts]
    return Claim(weights, {}, {}, keyed.decimal_places(texts))
