"""`sampled_nash`: a game with many players, known only through a simulator."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.errors import InputError, non_negative, number, whole
from regretless._core.question import Question, choose
from regretless._core.result import Result, why_stopped
from regretless._core.run import Progress, Run, Seed, Verdict, seeded
from regretless._core.view import (
    View,
    table_of,
)
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, Indices, frozen
from regretless._numerics.exact import Labels
from regretless._numerics.scales import dwarfed
from regretless.games._equilibrium import Equilibrium
from regretless.games._payoffs import LARGEST_PAYOFF
from regretless.games._sampled.checker import SampledChecker, SampledGame
from regretless.games._sampled.methods import METHODS, Task
from regretless.games._views import mixes_section

_SHARE_OF_RANGE = 0.02
_QUICK_SAMPLES = 200
_HARMLESS = 30
"""A declared range of up to this many ordinary ones is taken as it stands."""
_MOST_ACTIONS = 10_000


def sampled_nash(
    play: Callable[[Indices, np.random.Generator], Any],
    actions: Iterable[int | Iterable[str]] | Mapping[str, int | Iterable[str]],
    *,
    payoff_range: tuple[float, float],
    max_steps: int = 5000,
    max_samples: int = 128_000,
    method: str = "auto",
    tol: float | None = None,
    confidence: float = 0.95,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Equilibrium]:
    """Find an approximate equilibrium of a game with many players, by simulating it.

    The bound on total regret comes from fresh samples, and holds with the stated confidence.
    The search can stall; the status is then "limit". The payoffs reported are estimates.

    Parameters
    ----------
    play
        `play(actions, rng)` gets an integer array with a row per play and a column per player,
        holding actions from 0. It returns the payoffs, in the same shape. They may be random,
        if each row is drawn independently, from `rng`.
    actions
        Per player, the number of actions or their names. A mapping supplies the players' names.
    payoff_range
        The least and the greatest payoff that `play` can ever return.
    method
        "auto" tries "sampled_regret_matching" and then "nash_loss_descent".
    tol
        Largest acceptable total regret. By default 2% of the payoff range for each player, not
        counting payoffs that dwarf the others.
    confidence
        The probability that the bound is true.
    time_limit, max_steps
        When to return the best answer so far, with its larger bound. Steps count per method.
    max_samples
        The most samples of each action's payoff in one check. Halving `tol` needs about four
        times as many.
    rng
        A seed or a NumPy Generator.
    progress
        Called with a `Progress` about ten times a second.

    Examples
    --------
    >>> def play(goes, rng):  # Going out pays 1 less the share who go; staying in pays 0.3.
    ...     return np.where(goes, 1 - goes.mean(axis=1, keepdims=True), 0.3)
    >>> result = sampled_nash(play, [2] * 10, payoff_range=(0, 1))
    >>> result.status, result.certificate.kind
    ('solved', 'statistical')
    """
    if not callable(play):
        raise InputError("play must be a function of actions and rng. For a table, use nash.")
    run = Run("sampled_nash", time_limit=time_limit, progress=progress)
    players, labels = _labels(actions)
    low, high = _range(payoff_range)
    given, samples = non_negative("tol", tol), whole("max_samples", max_samples, 2, 10**9)
    game = SampledGame(play, list(map(len, labels)), low, high)
    task, generator = Task(game, whole("max_steps", max_steps)), seeded(rng)
    level = number("confidence", confidence, 0, 1, above=True, below=True)
    checker = SampledChecker(game, level, seeded(int(generator.integers(2**63))))
    uniform = 1 / np.array(game.shape)[game.owner]
    allowed = _default_tolerance(game) if given is None else given

    def judge(profile: Floats) -> Verdict[Equilibrium]:
        most = min(samples, _QUICK_SAMPLES) if profile is uniform else samples
        certificate, payoffs = checker.check(profile, allowed, most)
        mixes = tuple(map(frozen, np.split(profile, game.first[1:])))
        bound = certificate.bound or 0.0
        solution = Equilibrium(players, labels, mixes, tuple(payoffs.tolist()))
        return Verdict(solution, certificate, bound <= allowed, bound)

    methods = choose(METHODS, method, task)
    return run.conclude(run.search(task, methods, judge, start=lambda: uniform, rng=generator))


def _default_tolerance(game: SampledGame) -> float:
    """A share of the range, less any huge penalties that some random plays show to widen it."""
    rng = seeded(0)
    paid = game.paid(rng.integers(game.shape, size=(_QUICK_SAMPLES, len(game.shape))), rng)
    core = dwarfed(np.append(paid, [game.low, game.high]), _HARMLESS)
    width = game.high - game.low if core is None else core[1]
    return _SHARE_OF_RANGE * len(game.shape) * width


def _labels(actions: Any) -> tuple[Labels, tuple[Labels, ...]]:
    if isinstance(actions, str) or not np.iterable(actions) or not (entries := list(actions)):
        raise InputError("actions needs a number of actions, or a list of names, for each player.")
    players = tuple(f"Player {i + 1}" for i in range(len(entries)))
    if isinstance(actions, Mapping):
        players, entries = tuple(map(str, actions)), list(actions.values())
    labels = []
    for player, own in zip(players, entries, strict=True):
        named = np.iterable(own) and not isinstance(own, str)
        names = tuple(map(str, own)) if named else ()
        size = len(names) if named else own
        count = whole(f'The number of actions of "{player}"', size, 1, _MOST_ACTIONS)
        labels.append(names or tuple(map(str, range(1, count + 1))))
    return players, tuple(labels)


def _range(given: Any) -> tuple[float, float]:
    if isinstance(given, str) or not np.iterable(given) or len(ends := list(given)) != 2:
        raise InputError(f"payoff_range must be a pair (least, greatest), not {given!r:.60}.")
    low = number("The start of payoff_range", ends[0], -LARGEST_PAYOFF, LARGEST_PAYOFF)
    return low, number("The end of payoff_range", ends[1], low, LARGEST_PAYOFF, above=True)


def _view(result: Result[Equilibrium]) -> View:
    found, certificate, solved = result.solution, result.certificate, result.status == "solved"
    intro, mixes = "How often to pick each action.", (found.actions, found.strategies)
    payoffs = [("player", "estimated payoff"), *zip(found.players, found.payoffs, strict=True)]
    claim = (
        f"with {100 * (certificate.confidence or 0):.10g}% confidence, the players' gains from "
        f"switching alone add up to at most {format_bound(certificate.bound or 0.0)}."
    )
    return View(
        about=f"A simulated game with {counted(len(found.players), 'player')}",
        headline="An equilibrium, to within the tolerance" if solved else "The best answer so far",
        body=[table_of(found._rows(), "Every action"), table_of(iter(payoffs), "Payoffs")],
        promise=claim.capitalize() if solved else f"{why_stopped(result)}: {claim}",
        charts=lambda: [mixes_section("Strategies", intro, found.players, *mixes)],
    )


QUESTION = Question(
    methods=METHODS, view=_view, meaning="What each player could gain by switching, added up."
)
