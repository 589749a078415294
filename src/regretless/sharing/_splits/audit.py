"""Audit anyone's split, against one that the rule gives and the checker has passed."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._io.answers import Answer
from regretless._io.display import amount
from regretless._io.labels import listed, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.sharing._checkers.excess import RELATIVE_TOLERANCE, Level, largest_excess, rounding
from regretless.sharing._coalitions.game import CoalitionGame
from regretless.sharing._coalitions.masks import members, membership
from regretless.sharing._coalitions.split import Complaint, read_shares
from regretless.sharing._splits.checker import MEASURES, certify
from regretless.sharing._splits.checker.structured import MEASURE, closest
from regretless.sharing._splits.methods import LISTING, Task
from regretless.sharing._splits.model import Structured
from regretless.sharing._splits.solving import (
    as_game,
    default_tolerance,
    judged_shortcut,
    require_imputations,
    shortcuts,
)
from regretless.sharing._splits.view import MEANINGS

NAMES = {
    "nucleolus": "the nucleolus",
    "prenucleolus": "the prenucleolus",
    "least_core": "a split in the least core",
    "shapley": "the Shapley value",
    "banzhaf": "Banzhaf's rule",
    "core": "a stable split",
}
_MOST_PLAYERS_NAMED = 10
_DWARFED = 1e3


def check(
    problem: Any, answer: Answer, *, question: str, tol: float | None, decimal: str | None = None
) -> Audit:
    """Say whether a split follows a rule. Without `tol`, one from a file may have been rounded."""
    game = as_game(problem)
    shares, printed = read_shares(answer, game.players, decimal)
    printed = printed if tol is None else 0.0
    if isinstance(game, CoalitionGame):
        found = _by_listing(game, shares, question, tol, printed)
    elif (by_structure := _by_structure(game, shares, question, tol, printed)) is not None:
        found = by_structure
    else:
        listing = game._as_coalition_game()
        found = _by_listing(listing, shares.repeat(game._counts), question, tol, printed)
    how = "to the digits given" if tol is None else "within the tolerance"
    words = f"Passed: {how}, this is" if found.passed else "Failed: this is not"
    words += f" {NAMES[question]}."
    if (bound := found.certificate.bound) is not None:
        words += f" The {found.certificate.measure} is at most {format_bound(bound)}."
    return replace(found, _conclusion=words, _meaning=MEANINGS[question])


def _ordinary_tolerance(shares: Floats, noise: float) -> float:
    """Go by the ordinary shares: a prohibitive cost or one huge share must excuse nothing."""
    floor = 16 * max(noise, rounding(shares, 0.0))
    sizes = np.sort(abs(shares[abs(shares) > floor]))
    dwarfing = np.flatnonzero(sizes[1:] > _DWARFED * sizes[:-1])
    ordinary = sizes[: dwarfing[0] + 1] * _DWARFED if dwarfing.size else sizes
    return RELATIVE_TOLERANCE * float(min(ordinary.sum(), sizes.sum())) + floor


def _by_listing(
    game: CoalitionGame, given: Floats, question: str, tol: float | None, printed: float
) -> Audit:
    """`printed` is how far each share may be off through rounding."""
    gains, shares = game._table(), game._sign * given
    if question == "core":
        slack = _tolerance(gains, shares, 0.0) if tol is None else tol
        return _stability(gains, shares, _Words(game, slack + shares.size * printed))
    if question == "nucleolus":
        require_imputations(game)
    method = next(row for row in LISTING if row.question == question)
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
    return min(default_tolerance(gains), _ordinary_tolerance(shares, noise))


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


def _by_structure(
    game: Structured, shares: Floats, question: str, tol: float | None, printed: float
) -> Audit | None:
    """Return None if the structure does not settle it."""
    if not (rows := shortcuts(game, question)):
        return None
    verdict = judged_shortcut(game, rows[0], None)
    right, doubt = verdict.solution, verdict.certificate.bound
    if doubt is None:
        return None
    tol = _ordinary_tolerance(right.shares * game._counts, doubt) if tol is None else tol
    if question == "least_core" and (users := sum(game._counts)) > 1:
        return _least_core(game, shares, right.closest, doubt, tol + 3 * printed * users)
    errors = abs(shares - right.shares) * (1 + 4 * ROUNDOFF) + doubt
    wrong = [player for player in np.argsort(-errors) if errors[player] > tol + printed]
    findings = tuple(
        Finding(
            f"The share of {quoted(game.players[player])} is {shares[player]:.10g}, "
            f"but this rule gives {right.shares[player]:.10g}.",
            who=game.players[player],
        )
        for player in wrong[:_MOST_PLAYERS_NAMED]
    )
    return Audit(Certificate(MEASURE, float(errors.max()), "numerical"), not wrong, findings)


def _least_core(
    game: Structured, shares: Floats, least: Complaint | None, doubt: float, tol: float
) -> Audit | None:
    """Many splits can be in the least core, so compare their largest excess, not their shares."""
    if least is None or (shares < 0).any() or (worst := closest(game, shares)) is None:
        return None
    total, given = float(game._total), math.fsum(shares * game._counts)
    noise = 4 * (shares.size + 6) * ROUNDOFF * max(total, given) + doubt * sum(game._counts)
    bound = max(worst.excess - least.excess, 0) + abs(given - total) + noise
    message = (
        f"The shares add up to {given:.10g} of {total:.10g}. By leaving, {listed(worst.members)} "
        f"would gain {worst.excess:.10g}. The least that any split allows is {least.excess:.10g}."
    )
    passed = bool(bound <= tol)
    found = Certificate(MEASURES["least_core"], bound, "numerical")
    return Audit(found, passed, () if passed else (Finding(message),))
