"""Audit anyone's split of a game whose coalitions are all known."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._io.display import amount
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.sharing._checkers.excess import Level, largest_excess, rounding
from regretless.sharing._checkers.splits import certify
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.masks import members, membership
from regretless.sharing._rules.catalogue import METHODS
from regretless.sharing._rules.enumerated import (
    audit_tolerance,
    default_tolerance,
    require_imputations,
)
from regretless.sharing._rules.task import Task

NAMES = {
    "nucleolus": "the nucleolus",
    "prenucleolus": "the prenucleolus",
    "least_core": "a split in the least core",
    "shapley": "the Shapley value",
    "banzhaf": "Banzhaf's rule",
    "core": "a stable split",
}
_MOST_PLAYERS_NAMED = 10


def audit(
    game: CoalitionGame, given: Floats, question: str, tol: float | None, printed: float
) -> Audit:
    """`printed` is how far each share may be off through rounding. With `tol` it is not allowed."""
    gains, shares = game._table(), game._sign * given
    printed = printed if tol is None else 0.0
    if question == "core":
        slack = _tolerance(gains, shares, 0.0) if tol is None else tol
        return _stability(gains, shares, _Words(game, slack + shares.size * printed))
    if question == "nucleolus":
        require_imputations(game)
    method = next(row for row in METHODS if row.question == question)
    *_, right = method.run(Task(game, question), np.random.default_rng(0))
    if tol is None:
        noise = certify(gains, question, right.shares, right.levels, right.least_core).bound
        tol = _tolerance(gains, right.shares, noise or 0.0)
    words = _Words(game, tol + shares.size * printed)
    findings = list(words.objections(shares))
    found = certify(gains, question, shares, right.levels, right.least_core)
    off = abs(shares - right.shares) > tol + printed
    passed = found.bound is not None and found.bound <= words.slack
    if passed and question != "least_core" and found.bound is not None and found.bound > tol:
        passed = not off.any()
    if not passed:
        findings += words.first_avoidable(shares, right.shares, right.levels)
    if not passed and question != "least_core":
        findings += words.differences(shares, right.shares, np.flatnonzero(off).tolist(), question)
    return Audit(found, bool(passed), tuple(findings))


def _tolerance(gains: Floats, shares: Floats, noise: float) -> float:
    return min(default_tolerance(gains), audit_tolerance(shares, noise))


def _stability(gains: Floats, shares: Floats, words: "_Words") -> Audit:
    excess = max(largest_excess(gains, shares)[0], 0) + abs(math.fsum(shares) - gains[-1])
    bound = float(excess + rounding(shares, excess))
    found = Certificate("gain of any group from leaving", bound, "numerical")
    return Audit(found, bound <= words.slack, tuple(words.objections(shares)))


class _Words:
    """Findings in the user's names, and in payments where the game has costs."""

    def __init__(self, game: CoalitionGame, slack: float) -> None:
        self._game, self._gains, self.slack = game, game._table(), slack
        self._verb = "pays" if game.cost else "gets"

    def _amount(self, gain: float, signed: bool = True) -> str:
        return amount(self._game._sign * gain if signed else gain, 1e-3 * abs(self._gains[-1]))

    def _group(self, mask: int) -> str:
        return "+".join(members(mask, self._game.players))

    def objections(self, shares: Floats) -> Iterator[Finding]:
        """Say what is wrong with a split under any rule."""
        total, whole = math.fsum(shares), float(self._gains[-1])
        if abs(total - whole) > self.slack:
            yield Finding(f"The shares add up to {self._amount(total)}, not {self._amount(whole)}.")
        excess, mask = largest_excess(self._gains, shares)
        if excess > self.slack:
            value, group = float(self._gains[mask]), self._group(mask)
            message = (
                f"{quoted(group)} {self._verb} {self._amount(value - excess)}, against "
                f"{self._amount(value)} alone, "
                f"and would gain {self._amount(excess, False)} by leaving."
            )
            yield Finding(message, group, "leave", excess)

    def first_avoidable(
        self, shares: Floats, right: Floats, levels: Sequence[Level]
    ) -> Iterator[Finding]:
        """Name the group at which Kohlberg's criterion first fails."""
        for level in levels:
            lacks = membership(level.coalitions, shares.size) @ (right - shares)
            if (lack := float(lacks.max())) > self.slack:
                group = self._group(level.coalitions[int(lacks.argmax())])
                message = (
                    f"{quoted(group)} could do {self._amount(lack, False)} better without leaving "
                    "any other group with a larger complaint than it then has."
                )
                yield Finding(message, group, gain=lack)
                return

    def differences(
        self, shares: Floats, right: Floats, players: list[int], question: str
    ) -> Iterator[Finding]:
        """Name the players whose shares are furthest from the rule's."""
        players.sort(key=lambda player: -abs(right[player] - shares[player]))
        for player in players[:_MOST_PLAYERS_NAMED]:
            name, own, due = self._game.players[player], shares[player], right[player]
            message = (
                f"{quoted(name)} {self._verb} {self._amount(own)}, "
                f"but under {NAMES[question]} {self._amount(due)}."
            )
            yield Finding(message, name, gain=float(due - own))
