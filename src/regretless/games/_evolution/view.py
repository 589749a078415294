"""Paths and verdicts in words and charts."""

from collections.abc import Iterator
from fractions import Fraction
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Lines, Section, Series, Table, View
from regretless._io.labels import counted, quoted
from regretless.games._evolution.checker import paths, stability
from regretless.games._evolution.model import (
    ReplicatorPath,
    Shares,
    StableStrategies,
    TestedMix,
    titles,
)
from regretless.games._evolution.phase import phase_plot
from regretless.games._evolution.populations import Populations
from regretless.games._views import greatest, players_left_out, short_fraction

MEANINGS = {
    paths.MEASURE: "How far a share at a listed time lies from the exact solution from this start.",
    stability.MEASURE: "A mix is stable if every rare mutant earns strictly less than it does.",
}

_MOST_SHOWN = 6
_MOST_CHARTS = 4


def view(result: Result[Any]) -> View:
    """Show either kind of answer, with a phase plot where the states fit on paper."""
    problem: Populations = result._problem[0]
    shown = _path(result) if isinstance(result.solution, ReplicatorPath) else _verdicts(result)
    sizes = " x ".join(str(len(own)) for own in problem.actions)
    shown.about = f"{counted(len(problem.names), 'population')} with {sizes} actions"
    shown.title, shown.meaning = problem.game.title.strip(), MEANINGS[result.certificate.measure]
    return shown


def _path(result: Result[ReplicatorPath]) -> View:
    (problem, allowed), path = result._problem, result.solution
    names, shares = titles(path.populations, path.actions), np.hstack(path.shares)
    columns, end = greatest(shares[-1] + shares.max(axis=0), _MOST_SHOWN), path.times[-1]
    rows = [
        [f"{path.times[at]:.6g}", *(f"{share:.6g}" for share in shares[at, columns])]
        for at in np.unique(np.linspace(0, len(shares) - 1, 11).round().astype(int))
    ]
    table = Table(["Time", *(names[at] for at in columns)], rows, 0, "The shares over time")
    if len(columns) < len(names):
        table.intro = f"The {len(columns)} largest shares of {len(names)}:"
    bound = format_bound(result.certificate.bound or 0.0)
    within = (
        f"at each listed time up to {end:g}, every share is within {bound} of the exact path's."
    )
    alarms, top = [], int(shares[-1].argmax())
    if (unsure := path.errors > allowed).any():
        alarms.append(
            f"From time {path.times[unsure.argmax()]:g} the error may exceed {allowed:g}. Nearby "
            "paths can part fast enough to magnify rounding, as in chaos or past a saddle."
        )
    solved = result.status == "solved"
    leader = f"At time {end:g}, {names[top]} has a share of {shares[-1, top]:.6g}"
    opening = why_stopped(result) if result._stopped_by else "Short of the tolerance"
    return View(
        headline=leader if solved else "Not solved: this is only the path so far",
        body=[table],
        alarms=alarms,
        promise=f"{'Guaranteed' if solved else opening}: {within}",
        charts=lambda: [*phase_plot(problem, shares), *_over_time(path)],
    )


def _over_time(path: ReplicatorPath) -> Iterator[Section]:
    count = len(path.populations)
    for own, shares in enumerate(path.shares[:_MOST_CHARTS]):
        shown = greatest(shares[-1] + shares.max(axis=0), _MOST_SHOWN).tolist()
        lines = [Series(path.actions[own][at], path.times, shares[:, at]) for at in shown]
        cut = "rarer actions. " * (len(shown) < shares.shape[1])
        cut += players_left_out(count, _MOST_CHARTS) * (own == _MOST_CHARTS - 1)
        title = f"Shares of {path.populations[own]}" if count > 1 else "Shares"
        yield Section(title, [Lines(lines, "Time", "Share")], left_out=cut, place="half")


def _verdicts(result: Result[StableStrategies]) -> View:
    (problem, given), mixes = result._problem, result.solution.mixes
    found = counted(
        len(mixes), "evolutionarily stable strategy", "evolutionarily stable strategies"
    )
    headline = found if mixes else "No strategy is evolutionarily stable"
    promise = "Guaranteed: against each of these, every rare mutant earns strictly less."
    body: list[str | Table] = []
    if not given:
        rows = (
            [str(number), name, f"{float(share):.6g}", short_fraction(share)]
            for number, mix in enumerate(mixes, start=1)
            for name, share in _present(problem, mix.shares)
        )
        body = [Table(["Strategy", "Action", "Share", "Exactly"], rows, 2, "Stable strategies")]
        promise = promise if mixes else "Guaranteed: against every mix, some mutant earns as much."
    elif mixes:
        name, stable = in_words(problem, mixes[0].shares), mixes[0].stable
        headline = f"{name} is {'' if stable else 'not '}evolutionarily stable"
        body = [] if stable else [why_unstable(problem, mixes[0])]
        promise = "Guaranteed: this verdict was reached in exact arithmetic."
    if result.status == "limit":
        headline = "Not solved: " + ("the mix has no verdict" if given else f"{found} so far")
        rest = "the mix may be stable or not" if given else "there may be other stable strategies"
        promise = f"{why_stopped(result)}: {rest}."
    return View(
        headline=headline,
        body=[f"{headline}.", *body],
        promise=promise,
        charts=lambda: phase_plot(problem, None),
    )


def _present(problem: Populations, shares: Shares) -> list[tuple[str, Fraction]]:
    flat = (share for own in shares for share in own)
    pairs = zip(titles(problem.names, problem.actions), flat, strict=True)
    return [(name, share) for name, share in pairs if share]


def _number(value: Fraction) -> str:
    return (short_fraction(value) if 1000 % value.denominator else "") or f"{float(value):.12g}"


def in_words(problem: Populations, shares: Shares) -> str:
    """Write '"hawk"', or '(1/3 "hawk", 2/3 "dove")'."""
    parts = [
        quoted(name) if share == 1 else f"{_number(share)} {quoted(name)}"
        for name, share in _present(problem, shares)
    ]
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def why_unstable(problem: Populations, mix: TestedMix) -> str:
    """Give the mutant, and the payoffs that show it."""
    assert mix.mutant is not None
    state, mutant = (tuple(map(np.array, own)) for own in (mix.shares, mix.mutant))
    found = stability.invasion(problem, state, mutant)
    assert found is not None
    alone = (
        own if at == found.population else (Fraction(0),) * len(own)
        for at, own in enumerate(mix.mutant)
    )
    name = f"The mutant {in_words(problem, tuple(alone))}"
    (first, usual), (second, other) = found.against_residents, found.against_mutants
    if first > usual:
        return f"{name} invades: it earns {_number(first - usual)} more against the residents."
    if second > other:
        return (
            f"{name} invades: it earns as much against the residents, and "
            f"{_number(second - other)} more than they do against itself."
        )
    return f"{name} is not driven out: it earns just as much as the residents, however common."
