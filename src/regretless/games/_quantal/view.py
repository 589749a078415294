"""A logit equilibrium in words, and the branch that leads to it."""

import math
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Label, Lines, Section, Sentence, Series, Table, View
from regretless._io.display import amount
from regretless._io.labels import counted
from regretless.games._equilibrium import Equilibrium
from regretless.games._formats.observed import roster_of
from regretless.games._game import Game
from regretless.games._nash.view import infoset_charts, infoset_table
from regretless.games._quantal.model import QuantalEquilibrium
from regretless.games._strategic import StrategicGame
from regretless.games._trees.drawing import tree_section
from regretless.games._trees.tree import infoset_reach
from regretless.games._views import equilibrium_sections, greatest, size_of, strategy_table

MEANING = "The most by which a probability differs from the logit response to the others' play."

_MOST_CHARTS = 4
_MOST_LINES = 6
_BEYOND_THE_FIT = 3.0


def view(result: Result[QuantalEquilibrium]) -> View:
    """Show the strategies, how well they fit any observed play, and the branch."""
    game, solution = result._problem, result.solution
    profile, kind = solution._profile, "logit" if solution.infosets is None else "agent logit"
    headline = f"The {kind} equilibrium at rationality {solution.rationality:.6g}"
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"
    if isinstance(profile, Equilibrium):
        body = [strategy_table(game, profile)]
    else:
        reach = infoset_reach(game._tree, profile._profile)
        each = zip(
            profile._decisions.player_names, profile.payoffs, game._tree.payoffs, strict=True
        )
        rows = [[name, amount(payoff, table.spread)] for name, payoff, table in each]
        body = [infoset_table(profile, reach)] if reach.size else []
        body.append(Table(["Player", "Expected payoff"], rows, 1, "Payoffs", total=len(rows)))

    def charts() -> list[Section]:
        if isinstance(profile, Equilibrium):
            strategies, drawn = equilibrium_sections(game, profile)
        else:
            strategies, drawn = infoset_charts(profile, reach), tree_section(game._tree, profile)
        intro = ["How often each player is predicted to pick each action."]
        return [replace(strategies, intro=intro), drawn, *_branch(game, solution)]

    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=headline,
        body=body,
        alarms=_remarks(result),
        promise=_guarantee(result),
        charts=charts,
    )


def within(bound: float) -> str:
    """Put the bound into words."""
    return f"every probability is within {format_bound(bound)} of its logit response"


def _remarks(result: Result[QuantalEquilibrium]) -> list[str]:
    solution, remarks = result.solution, []
    if solution.observed is not None:
        count = sum(own.sum() for own in solution._by_chooser(solution.observed))
        lead = f"Rationality {solution.rationality:.6g} fits the {count:,.10g} observed choices"
        lead += {"solved": " best", "limit": " best so far"}.get(result.status, "")
        remarks.append(f"{lead}, with log-likelihood {solution.log_likelihood:.6g}.")
    if result.status == "unbounded":
        remarks.append("No rationality is best: the likelihood is highest where the search ended.")
    if solution.observed is not None and result.status != "limit":
        remarks.append(_interval(solution))
    if solution.forks:
        remarks.append(
            f"Other branches fork off at rationality {solution.forks[0]:.3g}, so a small change "
            "in the payoffs may select a very different logit equilibrium."
        )
    return remarks


def _interval(solution: QuantalEquilibrium) -> str:
    if solution.interval is None or solution.confidence is None:
        return "There is no confidence interval: that needs whole counts of choices."
    low, high = solution.interval
    span = f"{low:.6g} to {high:.6g}" if high < math.inf else f"{low:.6g} upward, without limit"
    if solution.gaps:
        span += ", except " + " and ".join(f"{a:.6g} to {b:.6g}" for a, b in solution.gaps)
    return (
        f"The {100 * solution.confidence:.10g}% confidence {'set' if solution.gaps else 'interval'}"
        f" runs from {span} (likelihood ratio, for many independent choices that follow the model)."
    )


def _guarantee(result: Result[QuantalEquilibrium]) -> str:
    level, bound = result.solution.rationality, result.certificate.bound or 0.0
    promise = f"at rationality {level:.6g}, {within(bound)}"
    if result.status != "limit":
        return f"Guaranteed: {promise}."
    return f"{why_stopped(result)}: for this best answer so far, {promise}."


def _choosers(game: Game) -> Iterator[Sentence]:
    if isinstance(game, StrategicGame):
        return ([Label(name)] for name in game._player_names)
    own = game._tree.decisions
    players = (own.player_names[own.owner(at)] for at in range(len(own.names)))
    return ([Label(who), " at ", Label(name)] for who, name in zip(players, own.names, strict=True))


def _branch(game: Game, solution: QuantalEquilibrium) -> list[Section]:
    """Draw each chooser's probabilities, and any likelihood, as rationality grows."""
    end = _BEYOND_THE_FIT * solution.rationality
    path = [point for point in solution._path if point[0] <= end]
    if len(path) < 2:
        return []
    levels, logs = (np.array(part) for part in zip(*path, strict=True))
    roster, strategies = roster_of(game), solution._by_chooser(solution.strategies)
    counts = solution._by_chooser(solution.observed or ())
    mixes = np.split(np.exp(logs), np.cumsum(roster.shape)[:-1], axis=1)
    choosers = [(at, who) for at, who in enumerate(_choosers(game)) if roster.shape[at] > 1]
    here, sections = np.array([solution.rationality]), list[Section]()
    for at, who in choosers[:_MOST_CHARTS]:
        names, shown = roster.actions[at], greatest(strategies[at], _MOST_LINES).tolist()
        lines = [Series(names[a], levels, mixes[at][:, a]) for a in shown]
        if counts and (seen := counts[at]).any():
            lines += [
                Series(f"{names[a]}, observed", here, seen[[a]] / seen.sum(), None, "points", look)
                for look, a in enumerate(shown)
            ]
        intro = ["The play of ", *who, " as rationality grows."]
        cut = "less likely actions. " * (len(names) > len(shown))
        if len(sections) == _MOST_CHARTS - 1 and (more := len(choosers) - _MOST_CHARTS):
            kind = "player" if solution.infosets is None else "information set"
            cut += f"{counted(more, f'more {kind}')}."
        chart = Lines(lines, "Rationality", "Probability")
        title = f"Principal branch: {''.join(who)}"
        sections.append(Section(title, [chart], intro, cut, place="half"))
    if solution.observed:
        lines = [
            Series("along the branch", levels, logs @ np.concatenate(counts)),
            Series("the fit", here, np.array([solution.log_likelihood]), style="points"),
        ]
        chart = Lines(lines, "Rationality", "Log-likelihood")
        intro = ["How well each rationality explains the observed play. Higher is better."]
        sections.append(Section("Likelihood", [chart], intro, place="half"))
    return sections
