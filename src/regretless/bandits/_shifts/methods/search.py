"""What least-squares searches share: the running fit, and the environments still remembered.

Two steps are compiled: taking in a reward, and ranking the arms.
"""

import math
from abc import abstractmethod
from collections.abc import Hashable
from dataclasses import dataclass
from numbers import Real

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._core.result import Result
from regretless._core.run import Run, Seed
from regretless._io.saved import State, saved_array
from regretless._numerics.arrays import Flags, Floats, Indices, Matrix
from regretless._numerics.jit import Native
from regretless.bandits._arms import Arm, ArmNames, Rewards
from regretless.bandits._checkers.shortfall import Model
from regretless.bandits._checkers.two_way import Fit, Layout, fit, require_few
from regretless.bandits._policy import Context, Draw, Policy
from regretless.bandits._shifts.model import ArmComparison, compared, leader

COUNT, LOAD, SCORE, ANCHOR = range(4)
"""Rows with an entry per arm. LOAD includes open decisions; ANCHOR counts the first environment."""
WITHIN, CONTRASTS, PURE, REPEATS = range(4)
"""The totals, as `Layout` names them."""


def absorb(
    information: Matrix[Floats],
    rows: Matrix[Floats],
    totals: Floats,
    cells: Matrix[Floats],
    arm: int,
    reward: float,
) -> None:
    """Add the contrast between a pull and its environment's earlier ones, which has no shift.

    `cells` holds that environment's count and mean for each arm.
    """
    size, pulls, level = information.shape[0], 0.0, 0.0
    for i in range(size):
        pulls += cells[0, i]
        level += cells[0, i] * (reward - cells[1, i])
    if pulls > 0:
        weight, surprise = pulls / (pulls + 1), level / pulls
        for i in range(size):
            lever = weight * ((i == arm) - cells[0, i] / pulls)
            if lever != 0:
                rows[SCORE, i] += lever * surprise
                for j in range(size):
                    information[i, j] += lever * ((j == arm) - cells[0, j] / pulls)
        totals[WITHIN] += weight * surprise * surprise
        totals[CONTRASTS] += 1
    count, miss = cells[0, arm], reward - cells[1, arm]
    totals[PURE] += count / (count + 1) * miss * miss
    totals[REPEATS] += count > 0
    cells[0, arm] += 1
    cells[1, arm] += miss / (count + 1)
    rows[COUNT, arm] += 1
    rows[LOAD, arm] = max(rows[LOAD, arm], rows[COUNT, arm])


def rank(
    information: Matrix[Floats],
    rows: Matrix[Floats],
    totals: Floats,
    groups: Indices,
    allowed: Flags,
    noise: float,
    contrast: bool,
    inverse: Matrix[Floats],
    out: Matrix[Floats],
) -> tuple[int, int]:
    """Return the leader and its challenger, and leave effects and indices in the rows of `out`.

    Each group is pinned to the first environment, or else to its own first arm. A negative `noise`
    is to be estimated.
    """
    size, anchored, pulls = groups.size, 0.0, 1.0
    for i in range(size):
        anchored += rows[ANCHOR, i]
        pulls += rows[COUNT, i]
    anchor, freedom = -1, totals[CONTRASTS]
    for i in range(size):
        anchor = groups[i] if rows[ANCHOR, i] > 0 else anchor
    for i in range(size):
        for j in range(size):
            inverse[i, j] = information[i, j] + rows[ANCHOR, i] * rows[ANCHOR, j] / max(anchored, 1)
        inverse[i, i] += groups[i] == i and i != anchor
        freedom -= groups[i] != i
    for k in range(size):  # Gauss-Jordan needs no pivoting on a positive definite matrix.
        pivot, inverse[k, k] = 1 / inverse[k, k], 1.0
        for j in range(size):
            inverse[k, j] *= pivot
        for i in range(size):
            if i != k:
                factor, inverse[i, k] = inverse[i, k], 0.0
                for j in range(size):
                    inverse[i, j] -= factor * inverse[k, j]
    residual, leader, rival = totals[WITHIN], -1, -1
    for i in range(size):
        out[0, i] = 0.0
        for j in range(size):
            out[0, i] += inverse[i, j] * rows[SCORE, j]
        residual -= out[0, i] * rows[SCORE, i]
        if allowed[i] and (leader < 0 or out[0, i] > out[0, leader]):
            leader = i
    scale = math.log(pulls) * (noise**2 if noise >= 0 else max(residual, 0.0) / max(freedom, 1.0))
    for i in range(size):
        if contrast:
            width = 2 * (inverse[i, i] + inverse[leader, leader] - 2 * inverse[i, leader])
            width *= rows[COUNT, i] / max(rows[LOAD, i], 1.0)
        else:
            width = 16 * inverse[i, i] / max(rows[LOAD, i], 1.0)
        out[1, i] = out[0, i] + math.sqrt(scale * max(width, 0.0))
        if allowed[i] and i != leader and (rival < 0 or out[1, i] > out[1, rival]):
            rival = i
    return leader, leader if rival < 0 else rival


_ABSORB, _RANK = Native(absorb, brief=True), Native(rank, brief=True)

Label = str | int | None


@dataclass(slots=True)
class Period:
    """One environment: per arm a count and a mean, and the pulls asked for in it."""

    number: int
    cells: Floats
    asked: int = 0
    waiting: int = 0
    last: int = -1


def _label(context: Context) -> Label:
    if context is None or type(context) is int or isinstance(context, str):
        return context
    if not isinstance(context, Hashable) or str(context) in ("nan", "NaT", "<NA>"):
        raise InputError(
            f"The context must be an environment's label, such as a date, not {context!r:.60}."
        )
    whole_number = isinstance(context, Real) and float(context).is_integer()
    return int(context) if whole_number else str(context)  # type: ignore[call-overload]


class ShiftedSearch(Policy):
    """Fits arms and shifts as rewards arrive. A subclass says what to pull next.

    An arm keeps its column when it is retired, since it may be what links the others.
    """

    def __init__(
        self, arms: ArmNames, model: Model, memory: int, rng: Seed, **settings: object
    ) -> None:
        self._model, self._memory = model, whole("memory", memory, 1)
        settings |= {"confidence": model.confidence, "noise": model.noise, "memory": self._memory}
        super().__init__(arms, Rewards(model.reward_range), rng, **settings)
        require_few(size := len(self._arms))
        self._columns, self._groups = np.arange(size), np.arange(size)
        self._information, self._rows = np.zeros((size, size)), np.zeros((4, size))
        self._totals = np.zeros(4)
        self._periods: dict[Label, Period] = {}
        self._opened = 0
        self._reshaped()

    def _reshaped(self) -> None:
        size = self._groups.size
        self._work = np.empty((size, size)), np.empty((2, size))
        self._places = np.full(size, -1)
        self._places[self._columns] = np.arange(self._columns.size)
        self._live = self._places >= 0
        self._linked = bool(np.ptp(self._groups[self._columns]) == 0)
        self._numbered = {period.number: period for period in self._periods.values()}

    @property
    def best(self) -> Arm | None:
        """The arm with the highest least-squares effect, or None before any reward."""
        with self._lock:
            if self._linked and self._columns.size > 1:
                return self.arms[int(self._places[self._ranked(self._live, True)[0]])]
            place = leader(self._fit(), self._columns)
            return None if place is None else self.arms[place]

    def result(self) -> Result[ArmComparison]:
        """Return what `compare_arms` would. Until all arms are linked, there is no bound."""
        run = Run("compare_arms", self._name)
        with self._lock:
            return compared(run, self._fit(), self.arms, self._columns, self._model)

    def _fit(self) -> Fit:
        rows = self._rows
        return fit(Layout(rows[COUNT], self._information, rows[SCORE], *self._totals.tolist()))

    def _ranked(self, allowed: Flags, contrast: bool) -> tuple[int, int]:
        noise = -1.0 if self._model.noise is None else self._model.noise
        state = self._information, self._rows, self._totals, self._groups
        first, second = _RANK.call(*state, allowed, noise, contrast, *self._work)
        return first, second

    @abstractmethod
    def _candidates(self, period: Period | None, allowed: Flags) -> list[int]:
        """List the columns to draw from evenly, without changing any state."""

    def _allowed(self, available: Flags) -> Flags:
        if available is self._arms.every:
            return self._live
        allowed = np.zeros_like(self._live)
        allowed[self._columns] = available
        return allowed

    def _chances(self, context: Context, available: Flags) -> Floats:
        columns = self._candidates(self._periods.get(_label(context)), self._allowed(available))
        return np.bincount(self._places[columns], minlength=available.size) / len(columns)

    def _draw(self, context: Context, available: Flags) -> Draw:
        label = _label(context)
        columns = self._candidates(self._periods.get(label), self._allowed(available))
        column = columns[int(self._rng.random() * len(columns)) if len(columns) > 1 else 0]
        return int(self._places[column]), 1 / len(columns), self._asked(label, column)

    def _asked(self, label: Label, column: int) -> Floats:
        period = self._periods.pop(label, None)
        if period is None:
            self._forget()
            period = Period(self._opened, np.zeros((2, self._groups.size)))
            self._numbered[period.number] = period
            self._opened += 1
        self._periods[label] = period
        period.asked, period.waiting, period.last = period.asked + 1, period.waiting + 1, column
        self._rows[LOAD, column] += 1
        return np.array([period.number, column], dtype=float)

    def _forget(self) -> None:
        """Drop the longest-idle environments. Their pulls stay in the fit."""
        while len(self._periods) >= self._memory:
            for label, period in self._periods.items():
                if not period.waiting:
                    del self._periods[label], self._numbered[period.number]
                    break
            else:
                return

    def _memo_size(self) -> int:
        return 2

    def _answered(self, memo: Floats) -> tuple[Period, int]:
        number, column = map(int, memo.tolist())
        if number not in self._numbered or not 0 <= column < self._groups.size:
            raise InputError("This decision's saved state is damaged. Use an earlier copy.")
        self._numbered[number].waiting -= 1
        return self._numbered[number], column

    def _learn(self, place: int, reward: float, memo: Floats) -> None:
        period, column = self._answered(memo)
        groups, rows = self._groups, self._rows
        _ABSORB.call(self._information, rows, self._totals, period.cells, column, reward)
        if not period.number:
            rows[ANCHOR, column] += 1
        if not self._linked or groups.size > self._columns.size:
            met = groups[period.cells[0] > 0]
            groups[groups == met.max()] = met.min()
            self._linked = len(set(groups[self._columns].tolist())) == 1

    def _observe(
        self, place: int, reward: float, context: Context, probability: float | None
    ) -> None:
        self._learn(place, reward, self._asked(_label(context), int(self._columns[place])))

    def _cancelled(self, place: int, memo: Floats) -> None:
        period, column = self._answered(memo)
        period.asked -= 1
        self._rows[LOAD, column] -= 1
        if period.asked == 1 and not period.waiting:
            period.last = int(period.cells[0].argmax())

    def _added(self) -> None:
        size, wider = self._groups.size, ((0, 0), (0, 1))
        require_few(size + 1)
        self._columns, self._groups = np.append(self._columns, size), np.append(self._groups, size)
        self._information, self._rows = np.pad(self._information, (0, 1)), np.pad(self._rows, wider)
        for period in self._periods.values():
            period.cells = np.pad(period.cells, wider)
        self._reshaped()

    def _retired(self, place: int) -> None:
        self._columns = np.delete(self._columns, place)
        self._reshaped()

    def _learned(self) -> State:
        return {
            "columns": self._columns.tolist(),
            "groups": self._groups.tolist(),
            "information": self._information.tolist(),
            "arms": self._rows.tolist(),
            "totals": self._totals.tolist(),
            "opened": self._opened,
            "environments": [
                [label, p.number, p.cells.tolist(), p.asked, p.waiting, p.last]
                for label, p in self._periods.items()
            ],
        }

    def _relearn(self, learned: State) -> None:
        size = len(learned["groups"])
        self._columns, self._groups = (
            np.array([whole(key, k, 0, size - 1) for k in learned[key]], dtype=np.int64)
            for key in ("columns", "groups")
        )
        if np.unique(self._columns).size != len(self._arms) or self._columns.size > len(self._arms):
            raise ValueError("the columns do not match the arms")
        self._information = saved_array(learned["information"], (size, size))
        self._rows = saved_array(learned["arms"], (4, size))
        self._totals = saved_array(learned["totals"], (4,))
        self._opened = whole("opened", learned["opened"])
        self._periods = {
            _label(label): Period(
                whole("number", number, 0, self._opened - 1),
                saved_array(cells, (2, size)),
                whole("asked", asked),
                whole("waiting", waiting),
                whole("last", last, 0, size - 1),
            )
            for label, number, cells, asked, waiting, last in learned["environments"]
        }
        self._reshaped()
