"""`levels`: how many steps ahead the observed players reason."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding, format_bound
from regretless._core.errors import InputError, non_negative
from regretless._core.question import Question, choose
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, Verdict, seeded
from regretless._io.answers import Answer, rounding_radius
from regretless._io.labels import counted, quoted
from regretless._io.options import flag
from regretless._numerics.arrays import Floats, frozen
from regretless.games._checkers.regret import action_values
from regretless.games._formats.observed import Plays
from regretless.games._formats.square import other_notes
from regretless.games._game import GameLike, as_table
from regretless.games._levels import checker
from regretless.games._levels.methods import METHODS
from regretless.games._levels.model import (
    DEPTH,
    NOISE,
    Claim,
    Levels,
    ModelFit,
    Reply,
    Terms,
    claim_of,
    terms_of,
)
from regretless.games._levels.reading import inputs_of
from regretless.games._levels.view import MEANING, assumed, view
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import MAX_CELLS

__all__ = ["Levels", "ModelFit", "Reply", "levels"]

_MOST_GROUPS = 1000
_MOST_ENTRIES = 100_000_000
_SUM_TOLERANCE = 1e-6
_IN_PLAY = -1e-6
_STATED = 1e-5
"""How far a stated log-likelihood may be off, as a share of its size. Six digits suffice."""


def levels(
    game: GameLike,
    *,
    observed: Any,
    depth: int = DEPTH,
    noise: float = NOISE,
    level_zero: Any = None,
    matrix: str | None = None,
    max_cells: int = MAX_CELLS,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Levels]:
    """Find the likeliest shares of players who reason 0, 1, 2 and more steps ahead.

    Each level plays a best reply to the level below, and splits ties evenly. The result also
    compares other models, and gives the best reply to the observed play.

    Parameters
    ----------
    game
        A table with any number of players. A tree stands for its reduced table, of at most
        `max_cells` cells.
    observed
        A file or a DataFrame of choices, or counts for each player, as vectors or mappings by
        name. In a symmetric game, one vector or mapping may stand for all players. A list or
        Series of single choices may stand for counts.
    depth
        The top level, at most 100.
    noise
        The chance that a player of any level picks at random instead.
    level_zero
        The action of level 0: one name for all players, or a list or mapping with one for each.
        By default it plays all actions alike.
    matrix
        What a file with one number per cell means: "symmetric" or "zero-sum". A square one is
        symmetric if the observed play names no players.
    tol
        Largest acceptable loss of log-likelihood; by default 1e-8 for each observed choice.
    method, time_limit, rng, progress
        As in `nash`. Nothing here is random.

    Examples
    --------
    >>> dilemma = StrategicGame([[[3, 0], [4, 1]], [[3, 4], [0, 1]]])
    >>> levels(dilemma, observed=[10, 30], depth=1, noise=0).solution.weights.round(4).tolist()
    [0.5, 0.5]
    """
    if observed is None:
        raise InputError(f"Give the play to fit the levels to, with {flag('observed')}.")
    table, plays, notes = inputs_of(given := as_table(game, max_cells), observed, matrix)
    notes = (*other_notes(given), *notes)
    run = Run("levels", time_limit=time_limit, progress=progress, problem=table, notes=notes)
    terms, tol = terms_of(table, depth, noise, level_zero), non_negative("tol", tol)
    fits = _fits(table, terms, plays)

    def judge(proposal: Sequence[Floats]) -> Verdict[Levels]:
        found = [fit.solution(own) for fit, own in zip(fits.values(), proposal, strict=True)]
        bounds = [bound for _, bound in found]
        passed = all(b <= fit.allowed(tol) for b, fit in zip(bounds, fits.values(), strict=True))
        whole = _joined(dict(zip(fits, (own for own, _ in found), strict=True)))
        return Verdict(whole, _certificate(max(bounds)), passed, max(bounds))

    task = [fit.task for fit in fits.values()]
    best = run.search(
        task,
        choose(METHODS, method),
        judge,
        start=lambda: [np.ones(len(logs)) for logs, _ in task],
        rng=rng,
    )
    solution = replace(_compared(run, table, terms, fits, best.solution), matrix=matrix)
    return run.result(solution, best.certificate, None if best.passed else "limit")


def _certificate(bound: float) -> Certificate:
    if bound == np.inf:
        return Certificate(checker.MEASURE, None, "none")
    return Certificate(checker.MEASURE, bound, "numerical")


class _Fit:
    """One group's observations, and the levels that they can tell apart."""

    def __init__(
        self, game: StrategicGame, terms: Terms, ladder: list[checker.Level], plays: Plays
    ) -> None:
        self.game, self.terms, self.ladder, self.plays = game, terms, ladder, plays
        self.sample, self.totals = checker.Sample.of(plays), plays.totals()
        self.mixes = np.array([checker.mix_of(game.shape, level) for level in ladder])
        self.types = checker.blurred(game.shape, self.mixes, terms.noise)
        alike: dict[checker.Level, list[int]] = {}
        for at, level in enumerate(ladder):
            seen = (own for own, counts in zip(level, self.totals, strict=True) if counts.any())
            alike.setdefault(tuple(seen), []).append(at)
        self.classes = list(map(tuple, alike.values()))
        self.lowest = [own[0] for own in self.classes]
        self.task = self.sample.logs(self.types[self.lowest]), self.sample.sizes
        if (unexplained := np.isinf(self.task[0]).all(axis=0)).any():
            raise InputError(
                f"No level up to {terms.depth} plays {self._unit(int(unexplained.argmax()))}, as "
                f"was observed. Allow some {flag('noise')}."
            )

    def _unit(self, unit: int) -> str:
        names = [name for own in self.game._action_names for name in own]
        return " and ".join(
            quoted(names[m]) for m in self.sample.moves[self.sample.units == unit][:4]
        )

    def allowed(self, tol: float | None) -> float:
        return checker.TOLERANCE * float(self.plays.counts.sum()) if tol is None else tol

    def spread(self, shares: Floats) -> Floats:
        """Give each class's share to its lowest level."""
        weights = np.zeros(len(self.ladder))
        weights[self.lowest] = shares / shares.sum()
        return frozen(weights)

    def solution(self, shares: Floats) -> tuple[Levels, float]:
        """Describe the mixture with these shares of the classes, and give the checker's bound."""
        game, weights = self.game, self.spread(shares)
        found = checker.judged(self.sample, self.types, weights)
        fit = found.log_likelihood if found else -np.inf
        usable = self.task[0][found.gains[self.lowest] > _IN_PLAY] if found else self.task[0]
        chances = np.exp(usable - self.task[0].max(axis=0))
        names = game._action_names
        solution = Levels(
            game._player_names,
            names,
            weights,
            fit,
            tuple(None if a is None else names[i][a] for i, a in enumerate(self.terms.zero)),
            self.terms.noise,
            tuple(
                tuple(tuple(names[i][a] for a in own) for i, own in enumerate(level))
                for level in self.ladder
            ),
            tuple(own for own in self.classes if len(own) > 1),
            not len(usable) or bool(np.linalg.matrix_rank(chances) == len(usable)),
            self._fitted(weights),
            self.totals,
            {"levels": ModelFit(fit, len(self.classes) - 1)},
            {who: reply for who, reply, _ in self.replies(weights)},
            by_subject=self.sample.repeated,
            _anonymous=self.plays.anonymous,
        )
        return solution, found.bound if found else np.inf

    def _fitted(self, weights: Floats) -> tuple[Floats, ...]:
        return tuple(np.split(frozen(weights @ self.types), np.cumsum(self.game.shape)[:-1]))

    def replies(self, weights: Floats) -> Iterator[tuple[str, Reply, dict[str, float]]]:
        """Yield each player, a best reply, and what each action earns less than that."""
        game, fitted = self.game, self._fitted(weights)
        seen = self.totals[:1] * len(fitted) if self.plays.anonymous else self.totals
        mixes = [n / n.sum() if n.any() else mix for n, mix in zip(seen, fitted, strict=True)]
        supports = list(map(np.flatnonzero, mixes))
        for player, table in enumerate(game._tables):
            values = table.sign * action_values(table.centred, mixes, supports, player)
            best, offset = int(values.argmax()), table.sign * float(table.offset)
            own = float(mixes[player] @ values) + offset if seen[player].any() else None
            names, losses = game._action_names[player], (values[best] - values).tolist()
            reply = Reply(names[best], float(values[best]) + offset, own)
            yield game._player_names[player], reply, dict(zip(names, losses, strict=True))


def _fits(game: StrategicGame, terms: Terms, plays: Plays) -> dict[str, _Fit]:
    """Return all the observations under the name "", and then each group."""
    if plays.anonymous and len(set(terms.zero)) > 1:
        raise InputError("The observed play names no players, so level 0 must be the same for all.")
    if len(plays.group_names) > _MOST_GROUPS:
        raise InputError(
            f"There are {len(plays.group_names):,} groups, and at most {_MOST_GROUPS:,} are fitted "
            "apart. Rename or remove that column."
        )
    if plays.subjects is not None and plays.moves.size * (terms.depth + 1) > _MOST_ENTRIES:
        raise InputError(f"Subjects' rows times levels exceed {_MOST_ENTRIES:,}. Lower the depth.")
    ladder = checker.ladder(game, terms)
    return {name: _Fit(game, terms, ladder, own) for name, own in [("", plays), *plays.by_group()]}


def _joined(solutions: dict[str, Levels]) -> Levels:
    return replace(solutions[""], groups={name: own for name, own in solutions.items() if name})


def _compared(
    run: Run, game: StrategicGame, terms: Terms, fits: dict[str, _Fit], solution: Levels
) -> Levels:
    """Add the other models, as many as time allows."""
    from regretless.games._levels.rivals import Rivals, baselines

    solutions = {"": solution, **solution.groups}
    found = {name: dict(own.comparison) for name, own in solutions.items()}
    rivals = Rivals(game, terms, fits[""].mixes[0], fits[""].plays.anonymous)
    with run.spending():
        for name, fit in fits.items():
            found[name].update(rivals.fits(fit.plays, fit.sample))
    for name, fit in fits.items():
        found[name] |= baselines(fit.plays, fit.sample)
    return _joined({name: replace(own, comparison=found[name]) for name, own in solutions.items()})


def check(
    game: GameLike,
    answer: Answer,
    *,
    tol: float | None,
    observed: Any = None,
    matrix: str | None = None,
    depth: int | None = None,
    noise: float | None = None,
    level_zero: Any = None,
    max_cells: int = MAX_CELLS,
    decimals: int | None = None,
    decimal: str | None = None,
) -> Audit:
    """Check the weights, log-likelihood and best replies. Terms not given are the answer's own."""
    given = as_table(game, max_cells)
    table, plays, notes = inputs_of(given, observed, matrix, decimal, answer.data)
    with answer.reading():
        claim = claim_of(answer, decimal)
        stated = claim.terms.get("noise", NOISE), claim.terms.get("level_zero")
        top = terms_of(table, max(map(len, claim.weights.values())) - 1, *stated).depth
    terms = terms_of(
        table,
        top if depth is None else depth,
        stated[0] if noise is None else noise,
        stated[1] if level_zero is None else level_zero,
    )
    fits = _fits(table, terms, plays)
    radius = rounding_radius(claim.decimals if decimals is None else decimals, tol)
    bound, reasons, findings = 0.0, list[str](), []
    for name, weights in claim.weights.items():
        if fault := _malformed(fits.get(name), weights, radius):
            own, reason, remarks = np.inf, "these are not weights for the observed play", [fault]
        else:
            own, reason, remarks = _audited(fits[name], claim, name, tol, radius)
        bound, reasons = max(bound, own), reasons + [reason] * bool(reason)
        findings += [Finding(f"Group {quoted(name)}: " * bool(name) + text) for text in remarks]
    if left := len(fits.keys() - {"", *claim.weights}):
        findings.append(Finding(f"The answer has no fit of its own for {counted(left, 'group')}."))
    verdict = f"Failed: {', and '.join(dict.fromkeys(reasons))}."
    if not reasons:
        higher = f"a log-likelihood over {format_bound(bound)} higher"
        verdict = f"Passed: no mixture of these levels has {higher}."
    names = (None if a is None else table._action_names[i][a] for i, a in enumerate(terms.zero))
    return Audit(
        _certificate(bound),
        not reasons,
        tuple(findings),
        _conclusion=verdict,
        _problem=table,
        _body=(*notes, assumed(table._player_names, list(names), terms.depth, terms.noise)),
    )


def _malformed(fit: _Fit | None, weights: Floats, radius: float) -> str:
    if fit is None:
        return "The observed play has no such group."
    if not (np.isfinite(weights) & (weights >= 0)).all():
        return "The weights must be finite and 0 or more."
    if not weights.any() or abs(weights.sum() - 1) > _SUM_TOLERANCE + radius * weights.size:
        return f"The weights add up to {weights.sum():.9g}, not 1."
    if weights[len(fit.ladder) :].any():
        return f"There is weight above level {fit.terms.depth}, which is the top."
    return ""


def _audited(
    fit: _Fit, claim: Claim, name: str, tol: float | None, radius: float
) -> tuple[float, str, list[str]]:
    """Return the bound, any reason to fail, and remarks. Our own fit is the witness."""
    weights = np.append(claim.weights[name], np.zeros(len(fit.ladder)))[: len(fit.ladder)]
    best = fit.spread(list(METHODS[0].run([fit.task], seeded(0)))[-1][0])
    found, ours = (checker.judged(fit.sample, fit.types, own) for own in (weights, best))
    unlikely = "these are not the likeliest weights"
    if found is None or ours is None:
        return np.inf, unlikely, ["These weights rule out a choice that was observed."]
    gain = ours.log_likelihood - found.log_likelihood
    bound, remarks = min(found.bound, max(gain, 0.0) + ours.bound + ours.error + found.error), []
    holds = bound <= fit.allowed(tol)
    if not holds and radius and np.abs(weights - best).max() <= radius + 1e-9:
        holds, remarks = True, ["The answer is rounded, and the likeliest weights round to it."]
    elif not holds:
        remarks = [
            f"The log-likelihood is {found.log_likelihood:.9g}, but the weights "
            f"{', '.join(f'{own:.4f}' for own in best)} reach {ours.log_likelihood:.9g}."
        ]
    said = claim.likelihoods.get(name, found.log_likelihood)
    if abs(said - found.log_likelihood) > _STATED * (1 + abs(said)) + bound * holds:
        wrong = f"The log-likelihood is stated as {said:.9g}, but is {found.log_likelihood:.9g}."
        return bound, "a stated log-likelihood is wrong" if holds else unlikely, [*remarks, wrong]
    faults = list(_wrong_replies(fit, weights / weights.sum(), claim.replies.get(name, {})))
    reason = "a stated best reply is wrong" * bool(faults) if holds else unlikely
    return bound, reason, remarks + faults


def _wrong_replies(fit: _Fit, weights: Floats, stated: Mapping[str, Any]) -> Iterator[str]:
    for table, (who, best, losses) in zip(fit.game._tables, fit.replies(weights), strict=True):
        action, payoff = stated.get(who, (best.action, None))
        slack = _STATED * table.spread
        off = payoff is not None and abs(payoff - best.payoff) > slack + _STATED * abs(best.payoff)
        if off or losses.get(action, np.inf) > slack:
            said = quoted(action) + ("" if payoff is None else f" for {payoff:.6g}")
            yield f"{who}'s best reply is {quoted(best.action)} for {best.payoff:.6g}, not {said}."


QUESTION = Question(methods=METHODS, view=view, check=check, meaning=MEANING)
