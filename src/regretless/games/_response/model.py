"""The answer to `best_response`, and whose response to what is asked for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from numbers import Integral
from pathlib import Path
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import ByLabel
from regretless._core.result import Row
from regretless._io.labels import listed, quoted
from regretless._numerics.exact import Numbers
from regretless.games._formats.placing import Roster
from regretless.games._game import Game
from regretless.games._partial import PartialProfile, decisions_of, read_partial

UNIFORM = "uniform"


@dataclass(frozen=True, eq=False, repr=False)
class BestResponse(ByLabel):
    """One player's best play against fixed opponents.

    Attributes
    ----------
    player
        The name of the player who responds.
    value
        That player's expected payoff.
    profile
        The response together with the opponents' play, and everyone's payoffs, in the type that
        `nash` gives for this game. It need not be an equilibrium. `solution[name]` looks into it.
    """

    player: str
    value: float
    profile: Any

    @property
    def strategy(self) -> Mapping[str, Any]:
        """The response: probabilities by action, first by information set or by line and type."""
        return self[self.player]

    def __getitem__(self, player: str) -> Mapping[str, Any]:
        """Return a player's probabilities by label."""
        found: Mapping[str, Any] = self.profile[player]
        return found

    def probabilities(self, infoset: str, *, player: str | int | None = None) -> dict[str, float]:
        """Return the probabilities at an information set of a tree, by default the responder's."""
        who = self.player if player is None else player
        return dict(self._of_tree("probabilities")(infoset, player=who))

    def play(self, line: str | Sequence[str] = "") -> Any:
        """Return the `Play` after a line of a range game."""
        return self._of_tree("play")(line)

    def to_openspiel(self, game: Any = None) -> Any:
        """Return the response and the opponents' play as one OpenSpiel policy."""
        return self._of_tree("to_openspiel")(game)

    def _of_tree(self, method: str) -> Any:
        if not hasattr(self.profile, method):
            raise InputError(
                f"{method}() is for another kind of game. Here, use solution.strategy."
            )
        return getattr(self.profile, method)

    def to_dict(self) -> dict[str, Any]:
        """Return the player, the value and the whole profile as JSON-ready data."""
        return {"player": self.player, "value": self.value, **self.profile.to_dict()}

    def _rows(self) -> Iterator[Row]:
        rows = self.profile._rows()
        yield next(rows)
        yield from (row for row in rows if row[0] == self.player)

    def __repr__(self) -> str:
        return f"BestResponse(player={self.player!r}, value={self.value:.6g})"


@dataclass(frozen=True)
class Task:
    """Who responds, and the play of everyone else."""

    player: int
    others: PartialProfile

    @property
    def game(self) -> Game:
        return self.others.game

    @property
    def name(self) -> str:
        """The responder's name."""
        return self.others.decisions.player_names[self.player]


def is_uniform(policy: object) -> bool:
    """Whether a policy is the word for even play."""
    if (found := isinstance(policy, str) and policy == UNIFORM) and Path(UNIFORM).is_file():
        raise InputError(
            f'"{UNIFORM}" could mean even play, or the file of that name. Write ./{UNIFORM} for '
            "the file, or rename it."
        )
    return found


def read_policy(game: Game, policy: Any) -> PartialProfile:
    """Read the opponents' play, in any form that `check` takes or as the word "uniform"."""
    if not is_uniform(policy):
        return read_partial(game, policy, "policy")
    decisions = decisions_of(game)
    weights = Numbers(decisions.normalised(np.ones(decisions.moves)))
    return PartialProfile(game, decisions, weights, np.ones(len(decisions.labels), bool), UNIFORM)


def left_out(play: PartialProfile) -> list[int]:
    """Return the players who have choices, none of which is given."""
    chosen = play.given & (play.decisions.sizes > 1)
    return sorted(set(play.owners[play.open].tolist()) - set(play.owners[chosen].tolist()))


def task_of(policy: PartialProfile, player: str | int | None) -> Task:
    """Settle who responds, and require a strategy of everyone else."""
    names = policy.decisions.player_names
    who = responder(player, names, left_out(policy))
    theirs = policy.owners != who
    if (missing := np.flatnonzero(policy.open & theirs)).size:
        more = f" and {missing.size - 1:,} more" * (missing.size > 1)
        raise incomplete(policy.source, policy.where(int(missing[0])) + more)
    notes: tuple[str, ...] = ()
    if policy.source != UNIFORM and (policy.given & ~theirs).any():
        notes = (f"{policy.source}: the strategy of {quoted(names[who])} is not used.",)
    others = replace(policy, given=policy.given & theirs, notes=notes).validated()
    return Task(who, replace(others, given=theirs))


def incomplete(source: str, where: str) -> InputError:
    """Return the error for a policy that lacks some of the opponents' play."""
    return InputError(
        f"{source}: there is no strategy for {where}. A best response needs all of the opponents' "
        "play. Add it, or use --lock (lock= in games.nash) to fix only this and solve the rest."
    )


def responder(player: object, names: tuple[str, ...], absent: list[int]) -> int:
    """Find a player by name, by a position from 0, or by one from 1 that is written as text.

    By default it is the one who is `absent` from the policy.
    """
    if player is None:
        if len(absent) != 1:
            whom = listed(names[at] for at in absent) or "no player"
            raise InputError(
                f"Say who responds, with --player (player= in Python): one of {listed(names)}. "
                f"The policy does not tell, since it leaves out {whom}."
            )
        return absent[0]
    found = None
    if isinstance(player, str):
        found = Roster(names, ()).find_player(player)
    elif isinstance(player, Integral) and not isinstance(player, bool):
        found = int(player)
    if found is None or found not in range(len(names)):
        start = int(isinstance(player, str))
        raise InputError(
            f"There is no player {player!r}. Give one of {listed(names)}, or a position from "
            f"{start} to {len(names) - 1 + start}."
        )
    return found
