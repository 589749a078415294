"""What an environment is, and how a policy plays the rounds that it deals."""

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, Indices
from regretless.bandits._arms import Arm, Arms
from regretless.bandits._compiled import CompiledPolicy
from regretless.bandits._policy import NO_CONTEXT, Policy
from regretless.bandits._steps import ADD_NOISE, ANY_ARM, FLIP_COIN, NO_ARM

Measures = dict[str, Floats]
"""Per measure, such as "regret": its value after each of the marked numbers of rounds."""

_UNLOGGED = np.array([ANY_ARM])


class Environment(Shown, ABC):
    """A world to try policies in. It holds no state, so that runs can share it."""

    _name: ClassVar[str]
    _arms: Arms
    _notes: tuple[str, ...] = ()
    """How it was read, for the result of a simulation."""

    @property
    def arms(self) -> tuple[Arm, ...]:
        """The names of the arms."""
        return self._arms.names

    def __repr__(self) -> str:
        return f"<{type(self).__name__} environment: {len(self._arms):,} arms>"

    def _view(self) -> View:
        columns = self._columns()
        rows = (
            [str(arm), *(f"{own[at]:.6g}" for own in columns.values())]
            for at, arm in enumerate(self.arms)
        )
        table = Table(["Arm", *columns], rows, title="The arms", total=len(self._arms))
        about = counted(len(self._arms), "arm")
        return View(
            title=f"{type(self).__name__} environment", about=about, body=[table], notes=self._notes
        )

    def _columns(self) -> dict[str, Floats]:
        """Return what to show of each arm, by title."""
        return {}

    def _horizon(self, asked: int | None) -> int:
        """Return the number of rounds to play."""
        return asked or 10_000

    def _hints(self, horizon: int) -> dict[str, Any]:
        """Return settings that suit this world, for any policy that takes them and lacks them."""
        return {"budget": horizon}

    def _unaveraged(self, marks: Indices) -> Floats:
        """Bound the error that more runs cannot remove, in units of the variance between runs."""
        return np.zeros(marks.size)

    @abstractmethod
    def _run(self, policy: Any, marks: Indices, rng: np.random.Generator) -> Measures:
        """Play `marks[-1]` rounds. What is drawn from `rng` must not depend on the policy."""


@dataclass(frozen=True, kw_only=True)
class Rounds:
    """Consecutive rounds. Arrays other than `noise` have a row per round, or one for them all."""

    noise: Floats
    levels: Floats
    """A column per arm, or one for them all. A reward is made from a level and the noise."""
    means: Floats | None
    """A column per arm, if the means are known."""
    kind: int = ADD_NOISE
    contexts: Sequence[Any] | Floats | None = None
    """One per round, as `choose` takes them."""
    logged: Indices = field(default_factory=lambda: _UNLOGGED)
    """The arm that must be chosen for the round to count."""

    def part(self, first: int, end: int) -> "Rounds":
        """Return some of the rounds."""

        def cut(rows: Any) -> Any:
            return rows if rows is None or len(rows) == 1 else rows[first:end]

        arrays = {name: cut(rows) for name, rows in vars(self).items() if name != "kind"}
        return Rounds(kind=self.kind, **arrays)


class Dealer(Environment):
    """An environment in which one arm is chosen each round, whatever was chosen before."""

    @abstractmethod
    def _deal(self, horizon: int, rng: np.random.Generator) -> Iterator[Rounds]:
        """Yield the rounds in blocks of bounded size."""

    def _run(self, policy: Any, marks: Indices, rng: np.random.Generator) -> Measures:
        """Measure regret where the means are known, and otherwise the mean reward."""
        recommends = isinstance(policy, Policy) and hasattr(type(policy), "best")
        totals: dict[str, Floats] = {}
        verdicts, done = [], 0
        for rounds in _ending_at(self._deal(int(marks[-1]), rng), marks if recommends else []):
            chosen, earned = play(policy, rounds, self._arms)
            first, last = marks.searchsorted([done + 1, done + chosen.size]).tolist()
            starts = np.zeros(last - first + 1, np.int64)
            starts[1:] = marks[first:last] - done
            for name, steps in _per_round(rounds, chosen, earned).items():
                sums = totals.setdefault(name, np.zeros(marks.size))
                sums[first : last + 1] += np.add.reduceat(steps, starts)
            done += chosen.size
            if recommends and rounds.means is not None and done == marks[last]:
                verdicts.append(_shortfall(policy.best, rounds.means[-1], self._arms))
        if "regret" not in totals:
            counted = totals["counted"].cumsum()
            reward = totals["reward"].cumsum() / np.where(counted > 0, counted, np.nan)
            return {"reward": reward, "counted": counted}
        measures = {"regret": totals["regret"].cumsum()}
        if verdicts:
            measures |= {"error": 1.0 * (np.array(verdicts) > 0), "shortfall": np.array(verdicts)}
        return measures


def _ending_at(blocks: Iterator[Rounds], marks: Sequence[int] | Indices) -> Iterator[Rounds]:
    done = 0
    for rounds in blocks:
        checkpoint()
        size, first = rounds.noise.size, 0
        for end in (mark - done for mark in marks if 0 < mark - done < size):
            yield rounds.part(first, end)
            first = end
        yield rounds.part(first, size) if first else rounds
        done += size


def _per_round(rounds: Rounds, chosen: Indices, earned: Floats) -> dict[str, Floats]:
    means = rounds.means
    if means is None:
        return {"reward": earned, "counted": 1.0 * (chosen != NO_ARM)}
    if len(means) == 1:
        return {"regret": (means.max() - means[0]).take(chosen)}
    return {"regret": means.max(axis=1) - means[np.arange(chosen.size), chosen]}


def _shortfall(best: Arm | None, means: Floats, arms: Arms) -> float:
    """Having no recommendation counts as recommending the worst arm."""
    return float(means.max() - (means.min() if best is None else means[arms.place(best)]))


def play(policy: Any, rounds: Rounds, arms: Arms) -> tuple[Indices, Floats]:
    """Return the chosen arms' positions and their rewards."""
    kind = type(policy)
    if isinstance(policy, CompiledPolicy) and (kind.choose, kind.update) == _STANDARD:
        contexts = _compiled_contexts(policy, rounds)
        return policy._play((contexts, rounds.levels, rounds.noise, rounds.logged, rounds.kind))
    return _play_in_python(policy, rounds, arms)


_STANDARD = Policy.choose, Policy.update


def _compiled_contexts(policy: CompiledPolicy, rounds: Rounds) -> Floats:
    """Arrays come from our own environments, so their first row speaks for the rest."""
    if not policy._reads_context:
        return NO_CONTEXT[None]
    contexts = [None] if rounds.contexts is None else rounds.contexts
    if isinstance(contexts, np.ndarray):
        shape = policy._features(contexts[0]).shape
        return np.ascontiguousarray(contexts, dtype=float).reshape(-1, *shape)
    return np.array([policy._features(context) for context in contexts])


def _play_in_python(policy: Any, rounds: Rounds, arms: Arms) -> tuple[Indices, Floats]:
    """A search that is `done` stays with its `best` arm."""
    size, ours = rounds.noise.size, isinstance(policy, Policy)
    levels = np.broadcast_to(rounds.levels, (size, len(arms)))
    logged = np.broadcast_to(rounds.logged, size).tolist()
    chosen, earned = np.full(size, NO_ARM), np.zeros(size)
    for step, noise in enumerate(rounds.noise.tolist()):
        checkpoint()
        context = None if rounds.contexts is None else rounds.contexts[step]
        over = ours and getattr(policy, "done", False)
        decision = policy.best if over else policy.choose(context, None if ours else arms.names)
        place = arms.place(getattr(decision, "arm", decision))
        if logged[step] in (ANY_ARM, place):
            level = float(levels[step, place])
            reward = float(noise < level) if rounds.kind == FLIP_COIN else level + noise
            chosen[step], earned[step] = place, reward
            if not over:
                policy.update(decision, reward)
        elif not over and hasattr(policy, "cancel"):
            policy.cancel(decision)
    return chosen, earned
