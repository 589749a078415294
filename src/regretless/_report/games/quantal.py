"""The report on a logit equilibrium."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from regretless._core.result import Result
from regretless._report.games import about_game
from regretless._report.games.answer import greatest, players_left_out
from regretless._report.games.tables import one_equilibrium
from regretless._report.page import Badge, Page, Section
from regretless._report.plots import Series, line_chart
from regretless._report.sections import certificate_section, reading_section
from regretless._report.text import Label
from regretless.games._quantal import QuantalEquilibrium
from regretless.games._strategic import StrategicGame

_MOST_CHARTS = 4
_MOST_LINES = 6
_BEYOND_THE_FIT = 3.0


def logit_page(
    game: StrategicGame,
    result: Result[QuantalEquilibrium],
    source: str,
    remarks: Sequence[str],
    guarantee: str,
    meaning: str,
) -> str:
    """Return the report on a result. `meaning` explains the certificate's measure."""
    solution = result.solution
    headline = f"The logit equilibrium at rationality {solution.rationality:.6g}"
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"
    answer = one_equilibrium(game, solution._profile, headline)
    strategies, payoffs = answer.sections
    return Page(
        title=game.title.strip() or source,
        about=about_game(game, source),
        badge=Badge.of_status(result.status),
        headline=headline,
        answer=[*answer.sentences, *([remark] for remark in remarks)],
        promise=guarantee,
        sections=[
            replace(strategies, intro=["How often each player is predicted to pick each action."]),
            payoffs,
            *_branch(game, solution),
            certificate_section(result, meaning),
            *reading_section(game._notes),
        ],
    ).html()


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
                Series(f"{names[a]}, observed", here, seen[[a]] / seen.sum(), None, True, look)
                for look, a in enumerate(shown)
            ]
        intro = ["The play of ", Label(game._player_names[player]), " as rationality grows."]
        cut = "less likely actions. " * (len(names) > len(shown))
        cut += players_left_out(len(game.shape), _MOST_CHARTS) * (player == _MOST_CHARTS - 1)
        chart = line_chart(lines, "Rationality", "Probability")
        sections.append(Section("Principal branch", [chart], intro, cut, place="half"))
    if solution.observed:
        lines = [
            Series("along the branch", levels, logs @ np.concatenate(solution.observed)),
            Series("the fit", here, np.array([solution.log_likelihood]), points_only=True),
        ]
        chart = line_chart(lines, "Rationality", "Log-likelihood")
        intro = ["How well each rationality explains the observed play. Higher is better."]
        sections.append(Section("Likelihood", [chart], intro, place="half"))
    return sections
