"""The answer to `nash` on a tree."""

import json
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from itertools import chain
from typing import Any

import numpy as np

from regretless._core.clock import running
from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import SCHEMA, Row
from regretless._io.labels import position_of
from regretless._io.saved import saved_fraction
from regretless._io.source import PathName, open_source
from regretless._io.writing import write_whole
from regretless._numerics.arrays import Floats, frozen
from regretless._numerics.exact import fraction_text
from regretless.games._equilibrium import Regularization
from regretless.games._trees.assessment import Assessment, Trembles, split
from regretless.games._trees.tree import Decisions


@dataclass(frozen=True)
class ExactExtensiveEquilibrium:
    """An equilibrium of a tree in fractions, at which every player's regret is exactly 0."""

    strategies: tuple[tuple[tuple[Fraction, ...], ...], ...]
    payoffs: tuple[Fraction, ...]

    def to_dict(self) -> dict[str, Any]:
        """Return the fractions as strings such as "1/3"."""
        return {
            "strategies": [
                [list(map(fraction_text, mix)) for mix in own] for own in self.strategies
            ],
            "payoffs": list(map(fraction_text, self.payoffs)),
        }

    def _flat(self) -> list[Fraction]:
        return list(chain.from_iterable(chain.from_iterable(self.strategies)))


@dataclass(frozen=True, eq=False, repr=False)
class ExtensiveEquilibrium(ByLabel):
    """Probabilities at every information set. The certificate says how near equilibrium it is.

    `solution["Ann"]["king"]["bet"]` is a probability, by player, information set and action.

    Attributes
    ----------
    payoffs
        Each player's expected payoff.
    subgame_perfect
        Whether the checker found the tolerance met in every subgame too, reached or not.
    exact
        The same in fractions, if they were asked for and found; otherwise None.
    regularized
        The temperature and the regret at that temperature, if one was given; otherwise None.
    locked
        If there was a lock, the names of each player's information sets that it fixed. The
        certificate and `subgame_perfect` then count no deviation at those.
    """

    _decisions: Decisions
    _profile: Floats
    payoffs: tuple[float, ...]
    subgame_perfect: bool
    exact: ExactExtensiveEquilibrium | None = None
    regularized: Regularization | None = None
    locked: tuple[tuple[str, ...], ...] = ()
    _trembles: Trembles | None = None
    _found: Assessment | Callable[[], Assessment] | None = None
    """Or a function that works it out on first use."""
    _shown: bool = False
    """Whether that is quick enough, or was asked for, so that JSON and the view include it."""

    @cached_property
    def _assessment(self) -> Assessment | None:
        with running(None):
            return self._found() if callable(self._found) else self._found

    @property
    def sequential(self) -> bool:
        """Whether the checker found the tolerance met at every information set, under `beliefs`."""
        return bool(self._assessment and self._assessment.sequential)

    @cached_property
    def beliefs(self) -> tuple[tuple[Floats, ...], ...] | None:
        """For each player and information set, a probability per node, in file order.

        They follow Bayes' rule where play arrives, and elsewhere are its limit under trembles.
        None if the solution was loaded from a file without them.
        """
        return self._decisions.by_player(self._assessment.beliefs) if self._assessment else None

    @cached_property
    def action_values(self) -> tuple[tuple[Floats, ...], ...] | None:
        """Like `strategies`: what the player expects from each action, under `beliefs`."""
        if not (found := self._assessment):
            return None
        return self._decisions.by_player(split(found.action_values, self._decisions.sizes))

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names."""
        return self._decisions.players

    @cached_property
    def infosets(self) -> tuple[tuple[str, ...], ...]:
        """The names of each player's information sets."""
        return self._decisions.by_player(self._decisions.names)

    @cached_property
    def actions(self) -> tuple[tuple[tuple[str, ...], ...], ...]:
        """The action names of each player at each information set."""
        return self._decisions.by_player(self._decisions.action_names)

    @cached_property
    def strategies(self) -> tuple[tuple[Floats, ...], ...]:
        """For each player and information set, a read-only vector of probabilities."""
        return self._decisions.by_player([self._profile[span] for span in self._decisions.spans()])

    def __getitem__(self, player: str) -> dict[str, dict[str, float]]:
        """Return a player's probabilities, by information set and action."""
        at = position_of(player, self._decisions.player_names, "player")
        own = zip(self.infosets[at], self.actions[at], self.strategies[at], strict=True)
        return {name: dict(zip(acts, mix.tolist(), strict=True)) for name, acts, mix in own}

    def probabilities(self, infoset: str, *, player: str | int | None = None) -> dict[str, float]:
        """Return the probability of each action at the information set with this name.

        `player`, a name or a position from 0, is needed only if two players use the name.
        """
        found = self._decisions.find(str(infoset), player)
        mix = self._profile[self._decisions.span(found)].tolist()
        return dict(zip(self._decisions.action_names[found], mix, strict=True))

    def sample(
        self,
        infoset: str,
        *,
        player: str | int | None = None,
        rng: np.random.Generator | int | None = None,
    ) -> str:
        """Draw an action to play. Pass one Generator to all calls for play that can be repeated."""
        mix = self.probabilities(infoset, player=player)
        return list(mix)[np.random.default_rng(rng).choice(len(mix), p=list(mix.values()))]

    def to_openspiel(self, game: Any = None) -> Any:
        """Return the strategies as an `open_spiel.python.policy.Policy`.

        It is a `TabularPolicy` if the players move in turn and have information state strings of
        their own. `game`, a loaded OpenSpiel game, is needed only for strategies read from a file.
        """
        from regretless.games._trees.policies import as_policy

        return as_policy(self._decisions, self._profile, game)

    def to_dict(self) -> dict[str, Any]:
        """Return the equilibrium as JSON-ready data."""
        data = {
            "players": list(self.players),
            "infosets": list(map(list, self.infosets)),
            "actions": [list(map(list, own)) for own in self.actions],
            "strategies": self._decisions.nested(self._profile.tolist()),
            "payoffs": list(self.payoffs),
            "subgame_perfect": self.subgame_perfect,
        }
        if self._shown and self._assessment:
            data |= self._assessment.to_dict(self._decisions)
        if self.locked:
            data["locked"] = list(map(list, self.locked))
        parts = {"exact": self.exact, "regularized": self.regularized}
        return data | {key: part.to_dict() for key, part in parts.items() if part is not None}

    def save(self, path: PathName) -> None:
        """Write the strategies as JSON, which `load` and `regretless verify` read."""
        data = {"schema": SCHEMA, "question": "nash", "solution": self.to_dict()}
        write_whole(path, json.dumps(data) + "\n")

    @classmethod
    def load(cls, path: PathName) -> "ExtensiveEquilibrium":
        """Read what `save` or `regretless solve --output FILE.json` wrote. It needs no game."""
        source = open_source(path)
        try:
            data = json.loads(source.text())
            if (schema := data["schema"]) == SCHEMA:
                return _from_dict(data["solution"])
        except (ArithmeticError, LookupError, RecursionError, TypeError, ValueError) as error:
            raise InputError(
                f"{source.name}: this is not a whole saved strategy for a tree "
                f"({type(error).__name__}: {error}). Save or solve it again."
            ) from None
        raise InputError(f"{source.name}: it has schema {schema!r}. Use a newer regretless.")

    def _rows(self) -> Iterator[Row]:
        yield ("player", "infoset", "action", "probability", *(["exact"] if self.exact else []))
        decisions, floats = self._decisions, self._profile.tolist()
        fractions = self.exact._flat() if self.exact else []
        for infoset, span in enumerate(decisions.spans()):
            where = decisions.player_names[decisions.owner(infoset)], decisions.names[infoset]
            for move, action in enumerate(decisions.action_names[infoset], start=span.start):
                yield (
                    *where,
                    action,
                    floats[move],
                    *map(fraction_text, fractions[move : move + 1]),
                )

    def __repr__(self) -> str:
        payoffs = ", ".join(f"{payoff:.6g}" for payoff in self.payoffs)
        return (
            f"ExtensiveEquilibrium({len(self._decisions.labels):,} information sets, "
            f"payoffs=({payoffs}), subgame_perfect={self.subgame_perfect})"
        )


def _from_dict(data: dict[str, Any]) -> ExtensiveEquilibrium:
    parts = zip(data["players"], data["infosets"], data["actions"], data["strategies"], strict=True)
    sets = [list(zip(*own, strict=True)) for _, *own in parts]
    flat = list(chain.from_iterable(sets))
    if any(len(actions) != len(mix) or not mix for _, actions, mix in flat):
        raise ValueError("an information set lacks a probability for each action")
    decisions = Decisions(
        tuple(map(str, data["players"])),
        tuple(np.cumsum([0, *map(len, sets)]).tolist()),
        np.cumsum([0, *(len(mix) for *_, mix in flat)]),
        tuple(str(name) for name, *_ in flat),
        tuple(tuple(map(str, actions)) for _, actions, _ in flat),
    )
    profile = np.array([float(p) for *_, mix in flat for p in mix])
    if not (np.abs(profile - decisions.normalised(profile)) <= 1e-9).all():
        raise ValueError("the probabilities at an information set do not add up to 1")
    exact = None
    if (written := data.get("exact")) is not None:
        exact = ExactExtensiveEquilibrium(
            tuple(
                tuple(tuple(map(saved_fraction, mix)) for mix in own)
                for own in written["strategies"]
            ),
            tuple(map(saved_fraction, written["payoffs"])),
        )
    regularized = Regularization(**data["regularized"]) if "regularized" in data else None
    payoffs, perfect = tuple(map(float, data["payoffs"])), data["subgame_perfect"] is True
    locked = tuple(tuple(map(str, own)) for own in data.get("locked", ()))
    found = Assessment.from_dict(data, decisions) if "trembles" in data else None
    return ExtensiveEquilibrium(
        decisions, frozen(profile), payoffs, perfect, exact, regularized, locked, None, found, True
    )
