"""Audit a commitment or a coverage from anywhere. A solver finds witnesses; the checker judges."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Certificate, Finding
from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._io.display import amount
from regretless._io.labels import Names, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.games._checkers.commitment import MEASURE, Standing, shortfalls
from regretless.games._formats.answers import strategy_of
from regretless.games._leading import Leading, unit_margin
from regretless.games._payoffs import Payoffs
from regretless.games._stackelberg.origami import Defence
from regretless.games._stackelberg.question import pose, search, standing
from regretless.games._stackelberg.solutions import Commitment, Coverage

_TIE = 1e-9
"""Other tools' answers are this rough, so here a wider gap counts as a tie."""
_FEWEST_DECIMALS = 2

Problem = Leading | Defence


def audit(
    game: Any,
    answer: Any,
    *,
    question: str = "stackelberg",
    tol: float | None = None,
    decimals: int | None = None,
    time_limit: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge the leader's mix or a coverage. Terms not given are those that our result records."""
    saved = _saved(answer)
    terms, findings = _terms(saved, terms)
    problem = pose(game, terms.get("leader"), terms.get("prior"), terms.get("margin", 0.0))
    weights, replies = _claim(problem, answer, saved)
    rounded = tol is None and decimals is not None and decimals >= _FEWEST_DECIMALS
    radius = 0.5 * 0.1 ** (decimals or 0) * (1 + 1e-9) if rounded else 0.0
    if fault := _malformed(problem, weights, radius):
        return Audit(Certificate(MEASURE, None, "none"), False, (Finding(fault),))
    result, best = search(problem, time_limit=time_limit)
    found = standing(problem, _with(problem, best, weights, replies), _TIE)
    passed = found.passes(tol)
    if rounded and not passed:
        ideal = best.mix if isinstance(problem, Leading) else best.coverage
        near = np.where(np.abs(ideal - weights) <= radius, ideal, weights)
        if not _malformed(problem, near, 0.0):
            passed = standing(problem, _with(problem, best, near, replies), _TIE).passes(None)
        if passed:
            findings.append(Finding("An optimal commitment rounds to this answer."))
    if not found.passes(tol):
        findings += _faults(problem, found, result)
    strays = list(_stray_patrols(problem, weights, saved.get("schedules")))
    return Audit(found.certificate(), passed and not strays, (*findings, *strays[:1]))


def _stray_patrols(problem: Problem, coverage: Floats, patrols: Any) -> Iterator[Finding]:
    """Find patrols that could not have been drawn from the coverage."""
    if not isinstance(problem, Defence) or not isinstance(patrols, list):
        return
    game = problem.game
    guarded = {game.targets[target] for target in np.flatnonzero(coverage)}
    for day, patrol in enumerate(patrols, start=1):
        names = set(map(str, patrol)) if isinstance(patrol, list | tuple) else {str(patrol)}
        if len(names) > game.resources:
            yield Finding(f"Patrol {day} covers more targets than the resources allow.")
        elif strange := names - guarded:
            yield Finding(f"Patrol {day} covers {quoted(min(strange))}, which has no coverage.")


def _saved(answer: Any) -> Mapping[str, Any]:
    """Return the fields of one of our own answers; nothing for a bare mix."""
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, Commitment | Coverage):
        return answer.to_dict()
    if isinstance(answer, Mapping) and isinstance(answer.get("solution"), Mapping):
        answer = answer["solution"]
    ours = isinstance(answer, Mapping) and any(
        isinstance(answer.get(name), list) for name in ("strategies", "coverage")
    )
    return answer if ours else {}


def _terms(saved: Mapping[str, Any], given: dict[str, Any]) -> tuple[dict[str, Any], list[Finding]]:
    terms = {name: value for name, value in given.items() if value is not None}
    recorded = {name: saved.get(name) for name in ("leader", "prior", "margin")}
    taken = {n: v for n, v in recorded.items() if v and v != [1.0] and n not in terms}
    if "leader" not in terms and "leader" not in taken and saved.get("prior", [1.0]) != [1.0]:
        # With several types the leader is listed first, whichever player it is in the games.
        terms["leader"] = next(iter(saved.get("players") or ()), None)
    notes = [
        Finding(f"The {name} is the one that the answer records: {value}.")
        for name, value in taken.items()
    ]
    return terms | taken, notes


def _claim(problem: Problem, answer: Any, saved: Mapping[str, Any]) -> tuple[Floats, list[int]]:
    """Return the leader's probabilities, and the replies if the answer names them."""
    lists = problem.actions if isinstance(problem, Leading) else (problem.game.targets,) * 2
    try:
        mix, named = _split(problem, saved) if saved else (answer, [])
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise InputError(
            "The answer is incomplete, or for another kind of game. Give what solve wrote, or "
            "only the leader's probabilities."
        ) from None
    if isinstance(mix, Mapping):
        mix = _respelled(mix, lists[0])
    weights = strategy_of(mix, "the leader", lists[0]).floats
    if named and len(named) != len(lists) - 1:
        raise InputError(f"The answer has {len(named)} replies for {len(lists) - 1} followers.")
    pairs = zip(named, lists[1:], strict=False)
    return weights, [
        int(strategy_of(str(a), "the follower", own).floats.argmax()) for a, own in pairs
    ]


def _respelled(mix: Mapping[Any, Any], actions: tuple[str, ...]) -> Mapping[Any, Any]:
    if set(map(str, mix)) <= set(actions):
        return mix
    places = list(map(Names(actions).find, map(str, mix)))
    if len(set(places) - {None}) < len(mix):
        return mix
    return {actions[place or 0]: chance for place, chance in zip(places, mix.values(), strict=True)}


def _split(problem: Problem, saved: Mapping[str, Any]) -> tuple[Any, list[str]]:
    if isinstance(problem, Defence):
        mix, names = saved["coverage"], saved.get("targets")
        replies = [saved["attacked"]] if "attacked" in saved else []
    else:
        leader = problem.leader if len(problem.games) == 1 else 0
        mixes, actions = saved["strategies"], saved["actions"]
        mix, names = mixes[leader], actions[leader]
        pure = [own for i, own in enumerate(zip(actions, mixes, strict=True)) if i != leader]
        replies = [own[m.index(1)] for own, m in pure] if all(1 in m for _, m in pure) else []
    return mix if names is None else dict(zip(names, mix, strict=True)), replies


def _malformed(problem: Problem, weights: Floats, radius: float) -> str | None:
    if not (weights.min() >= 0 and weights.max() <= 1 + _TIE):
        return "Every probability must lie between 0 and 1."
    total, slack = math.fsum(weights), radius * weights.size + _TIE
    if isinstance(problem, Leading):
        wrong = abs(total - 1) > slack or not total
        return f"The probabilities add up to {total:.10g}, not 1." if wrong else None
    if total > (resources := problem.game.resources) + slack:
        return f"The coverage adds up to {total:.10g}, more than the {resources} resources."
    return None


def _with(problem: Problem, best: Any, weights: Floats, replies: list[int]) -> Any:
    """Put the given answer beside the witnesses of the best one."""
    if isinstance(problem, Defence):
        game = problem.game
        prize, drop = game._temptation
        margin = unit_margin(problem.margin, game._attacker)
        cover = weights * min(1.0, game._budget / (math.fsum(weights) or 1.0))
        values, gains = prize - cover * drop, game._protected(cover)
        reply = replies[0] if replies else _reply(values, gains, margin, game._attacker)
        return replace(best, coverage=weights, attacked=reply)
    scaled = problem.precise
    types = zip(scaled.payoffs, scaled.gains, scaled.margins, problem.followers, strict=True)
    replies = replies or [
        _reply(weights @ table, weights @ gains, margin, own) for table, gains, margin, own in types
    ]
    return replace(best, mix=weights, replies=tuple(replies))


def _reply(values: Floats, gains: Floats, margin: float, table: Payoffs) -> int:
    missing, tie = shortfalls(values, margin), _TIE * table.ordinary / (table.spread or 1.0)
    tie += 16 * ROUNDOFF * abs(values.max())
    return int(np.where(missing <= max(missing.min(), tie), gains, -np.inf).argmax())


def _faults(problem: Problem, found: Standing, best: Result[Any]) -> Iterator[Finding]:
    if not found.possible:
        yield Finding(f"No commitment makes a reply best by a margin of {problem.margin:g}.")
        return
    if not found.obeyed:
        goal = "winning by the margin" if problem.margin else "being best"
        yield Finding(f"The follower's reply falls short of {goal}, by up to {found.regret:.3g}.")
    place = getattr(best.solution, "leader", 0)
    who, most = best.solution.players[place], best.solution.payoffs[place]
    if (gain := most - found.payoffs[0]) > 0:
        got, could = (amount(value, found.scale) for value in (found.payoffs[0], most))
        message = f"As written, {quoted(who)} gets {got}; another commitment gets {could}."
        yield Finding(message, who, None, gain)
    if best.status == "limit":
        yield Finding("The search for the best commitment was cut short, so the bound is loose.")
