"""A mixture of levels in words, tables and charts."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Bar, BarCharts, Bars, Section, Table, View, colour
from regretless._io.display import amount, brief_percent
from regretless._io.labels import counted, quoted
from regretless.games._levels.model import Levels
from regretless.games._strategic import StrategicGame
from regretless.games._views import MOST_PLAYERS, first_few, greatest, size_of, uncharted

MEANING = "How much higher the log-likelihood could be with any other weights on the same levels."

_MODELS = {
    "levels": "Levels",
    "cognitive_hierarchy": "Cognitive hierarchy",
    "logit": "Logit equilibrium",
    "nash": "Nash equilibrium",
    "uniform": "Uniform",
    "saturated": "Saturated",
}
_MOST_NAMED = 4
_MOST_BARS = 12


def view(result: Result[Levels]) -> View:
    """Show the weights, the other models, the best replies and the groups."""
    game, solution = result._problem, result.solution
    top = int(solution.weights.argmax())
    headline = f"Level {top} has the largest share, {brief_percent(solution.weights[top])}"
    if not solution.identified:
        headline = "This play cannot tell all the levels apart"
    if result.status == "limit":
        headline = "Not solved: this is only the best answer so far"
    bound = format_bound(result.certificate.bound or 0.0)
    promise = f"no mixture of these levels has a log-likelihood more than {bound} higher"
    lead = why_stopped(result) if result.status == "limit" else "Guaranteed"
    return View(
        title=game.title.strip(),
        about=size_of(game),
        headline=headline,
        body=[_weights(solution), _models(solution), _replies(game, solution), *_groups(solution)],
        alarms=list(_remarks(solution)),
        promise=f"{lead}: {promise}.",
        charts=lambda: _charts(solution),
    )


def assumed(players: Sequence[str], zero: Sequence[str | None], depth: int, noise: float) -> str:
    """Say what the levels are."""
    plays = ["all actions alike" if own is None else quoted(own) for own in zero]
    each = (f"{own} as {who}" for own, who in zip(plays, players, strict=True))
    return (
        f"Level 0 plays {plays[0] if len(set(plays)) == 1 else ' and '.join(each)}, the top level "
        f"is {depth}, and every level picks at random {100 * noise:.10g}% of the time."
    )


def _shown(solution: Levels) -> range:
    return range(1 if solution._anonymous else min(len(solution.players), MOST_PLAYERS))


def _classes(solution: Levels) -> dict[int, str]:
    """Name each level that is not merged into a lower one."""
    names = {level: str(level) for level in range(solution.weights.size)}
    for own in solution.merged:
        names = {level: name for level, name in names.items() if level not in own[1:]}
        names[own[0]] = _some(list(map(str, own)))
    return names


def _some(names: Sequence[str]) -> str:
    return first_few(names, _MOST_NAMED)


def _weights(solution: Levels) -> Table:
    def plays(level: int, player: int) -> str:
        own = solution.choices[level][player]
        return "all alike" if len(own) == len(solution.actions[player]) > 1 else _some(own)

    shown = _shown(solution)
    titles = ["Plays"] if solution._anonymous else [f"{solution.players[i]} plays" for i in shown]
    rows = [
        [name, *(plays(level, i) for i in shown), brief_percent(solution.weights[level])]
        for level, name in _classes(solution).items()
    ]
    return Table(["Level", *titles, "Weight"], rows, 1 + len(titles), "Levels", total=len(rows))


def _models(solution: Levels) -> Table:
    rows = [
        [_MODELS[name], own.remark, f"{own.parameters:,}", _likelihood(own.log_likelihood)]
        for name, own in solution.comparison.items()
    ]
    header = ["Model", "As fitted", "Parameters", "Log-likelihood"]
    return Table(header, rows, 2, "Other models", total=len(rows))


def _likelihood(value: float) -> str:
    return f"{value:,.3f}" if value > -np.inf else "ruled out"


def _replies(game: StrategicGame, solution: Levels) -> Table:
    rows = []
    for player in _shown(solution):
        name, spread = solution.players[player], game._tables[player].spread
        reply = solution.best_reply[name]
        own = "not seen" if reply.observed_payoff is None else amount(reply.observed_payoff, spread)
        who = "Anyone" if solution._anonymous else name
        rows.append([who, reply.action, amount(reply.payoff, spread), own])
    header = ["Player", "Best reply", "It earns", "Observed play earns"]
    return Table(header, rows, 2, "Best replies to the observed play", total=len(rows))


def _groups(solution: Levels) -> Iterator[Table]:
    if not solution.groups:
        return
    levels = [k for k in range(solution.weights.size) if k in _classes(solution)]
    models = [name for name in _MODELS if name in solution.comparison]
    weights = (
        [
            name,
            " / ".join(own.best_reply[own.players[i]].action for i in _shown(own)),
            f"{_count(own):,.10g}",
            *(brief_percent(own.weights[k]) for k in levels),
        ]
        for name, own in solution.groups.items()
    )
    header = ["Group", "Best reply", "Choices", *(f"Level {k}" for k in levels)]
    yield Table(header, weights, 2, "Groups", total=len(solution.groups))
    fits = (
        [name]
        + [_likelihood(f.log_likelihood) if (f := own.comparison.get(m)) else "" for m in models]
        for name, own in solution.groups.items()
    )
    header, intro = ["Group", *map(_MODELS.__getitem__, models)], "Each group's log-likelihoods:"
    yield Table(header, fits, 1, "Models by group", total=len(solution.groups), intro=intro)


def _count(solution: Levels) -> float:
    return float(sum(own.sum() for own in solution.observed))


def _remarks(solution: Levels) -> Iterator[str]:
    yield assumed(solution.players, solution.level_zero, solution.weights.size - 1, solution.noise)
    fits = [solution, *solution.groups.values()]
    for own in solution.merged[:_MOST_NAMED]:
        yield f"Levels {_some(list(map(str, own)))} choose alike, so they share one weight."
    if more := [
        quoted(name) for name, own in solution.groups.items() if own.merged != solution.merged
    ]:
        yield f"More levels choose alike in {_some(more)}, and the lowest has their weight."
    loose = [quoted(name) for name, own in solution.groups.items() if not own.identified]
    if loose or not solution.identified:
        where = f" in {_some(loose)}" * solution.identified
        yield f"Other weights may fit as well{where}: some levels together choose as others do."
    if any((own % 1).any() for own in solution.observed):
        yield "The counts are not whole numbers, so log-likelihoods are only in proportion."
    if not (solution._anonymous or all(own.any() for own in solution.observed)):
        yield "In the best replies, players who were not observed follow the fitted levels."
    if missing := [
        title for m, title in _MODELS.items() if any(m not in f.comparison for f in fits)
    ]:
        yield f"Not fitted, for lack of time, room or precision: {', '.join(missing).lower()}."
    yield "The other models' fits are the best found, and not proved best."


def _charts(solution: Levels) -> Iterator[Section]:
    def weights(name: str, own: Levels, at: int) -> Bars:
        names = _classes(own)
        kept = np.array(list(names))[greatest(own.weights[list(names)], _MOST_BARS)].tolist()
        bars = [
            Bar(f"level {names[k]}", own.weights[k], brief_percent(own.weights[k])) for k in kept
        ]
        rest = f"Not shown: {counted(len(names) - len(kept), 'level')}." * (len(names) > len(kept))
        return Bars(name, f"{_count(own):,.10g} choices", colour(at), bars, rest)

    fits = islice([("All", solution), *solution.groups.items()], MOST_PLAYERS + 1)
    charts = [weights(name, own, at) for at, (name, own) in enumerate(fits)]
    intro = "The share of players who reason so many steps ahead."
    left_out = uncharted(len(charts) - 1, len(solution.groups), "groups")
    yield Section("Weights", [BarCharts(charts)], [intro], left_out)
    charts = []
    for player in _shown(solution):
        counts, fitted = solution.observed[player], solution.fitted[player]
        seen, names = counts / (counts.sum() or 1.0), solution.actions[player]
        kept = greatest(seen + fitted, _MOST_BARS)
        who = "Anyone" if solution._anonymous else solution.players[player]
        rest = f"Not shown: {counted(len(names) - kept.size, 'action')}." * (len(names) > kept.size)
        for aside, mix in [("observed", seen), ("fitted", fitted)][not counts.any() :]:
            bars = [Bar(names[a], mix[a], brief_percent(mix[a])) for a in kept]
            charts.append(Bars(who, aside, colour(player), bars, rest))
    intro = "How often each action was chosen, beside what the mixture of levels predicts."
    yield Section("Observed and fitted play", [BarCharts(charts)], [intro])
