"""A logit equilibrium in words, and the branch that leads to it."""

from dataclasses import replace

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import (
    Label,
    Lines,
    Section,
    Series,
    View,
)
from regretless.games._quantal.model import QuantalEquilibrium
from regretless.games._strategic import StrategicGame
from regretless.games._views import (
    equilibrium_sections,
    greatest,
    players_left_out,
    size_of,
    strategy_table,
)

MEANING = "The most by which a probability differs from the logit response to the others' play."

_MOST_CHARTS = 4
_MOST_LINES = 6
_BEYOND_THE_FIT = 3.0


def view(result: Result[QuantalEquilibrium]) -> View:
    """Show the strategies, how well they fit any observed play, and the branch."""
    game, solution = result._problem, result.solution
    headline = f"The logit equilibrium at rationality {solution.rationality:.6g}"
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"

    def charts() -> list[Section]:
        strategies, payoffs = equilibrium_sections(game, solution._profile)
        intro = ["How often each player is predicted to pick each action."]
        return [replace(strategies, intro=intro), payoffs, *_branch(game, solution)]

    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=headline,
        body=[strategy_table(game, solution._profile)],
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
        count = sum(own.sum() for own in solution.observed)
        lead = f"Rationality {solution.rationality:.6g} fits the {count:,.10g} observed choices"
        lead += {"solved": " best", "limit": " best so far"}.get(result.status, "")
        remarks.append(f"{lead}, with log-likelihood {solution.log_likelihood:.6g}.")
    if result.status == "unbounded":
        remarks.append("No rationality is best: the likelihood is highest where the search ended.")
    if solution.forks:
        remarks.append(
            f"Other branches fork off at rationality {solution.forks[0]:.3g}, so a small change "
            "in the payoffs may select a very different logit equilibrium."
        )
    return remarks


def _guarantee(result: Result[QuantalEquilibrium]) -> str:
    level, bound = result.solution.rationality, result.certificate.bound or 0.0
    promise = f"at rationality {level:.6g}, {within(bound)}"
    if result.status != "limit":
        return f"Guaranteed: {promise}."
    return f"{why_stopped(result)}: for this best answer so far, {promise}."


def _branch(game: StrategicGame, solution: QuantalEquilibrium) -> list[Section]:
    """Draw each player's probabilities, and any likelihood, as rationality grows."""
    end = _BEYOND_THE_FIT * solution.rationality
    path = [point for point in solution._path if point[0] <= end]
    if len(path) < 2:
        return []
    levels, logs = (np.array(part) for part in zip(*path, strict=True))
    mixes = np.split(np.exp(logs), np.cumsum(game.shape)[:-1], axis=1)
    here, sections = np.array([solution.rationality]), []
    for player, names in enumerate(game._action_names[:_MOST_CHARTS]):
        shown = greatest(solution.strategies[player], _MOST_LINES).tolist()
        lines = [Series(names[a], levels, mixes[player][:, a]) for a in shown]
        if solution.observed and (seen := solution.observed[player]).any():
            lines += [
                Series(f"{names[a]}, observed", here, seen[[a]] / seen.sum(), None, "points", look)
                for look, a in enumerate(shown)
            ]
        intro = ["The play of ", Label(game._player_names[player]), " as rationality grows."]
        cut = "less likely actions. " * (len(names) > len(shown))
        cut += players_left_out(len(game.shape), _MOST_CHARTS) * (player == _MOST_CHARTS - 1)
        chart = Lines(lines, "Rationality", "Probability")
        sections.append(
            Section(
                f"Principal branch: {game._player_names[player]}", [chart], intro, cut, place="half"
            )
        )
    if solution.observed:
        lines = [
            Series("along the branch", levels, logs @ np.concatenate(solution.observed)),
            Series("the fit", here, np.array([solution.log_likelihood]), style="points"),
        ]
        chart = Lines(lines, "Rationality", "Log-likelihood")
        intro = ["How well each rationality explains the observed play. Higher is better."]
        sections.append(Section("Likelihood", [chart], intro, place="half"))
    return sections
