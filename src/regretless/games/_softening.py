"""Let the methods work on a game whose huge penalties are merely large.

In floats, a penalty of a billion drowns differences of one. Shrinking the gap keeps the order of
all payoffs and the differences among the ordinary ones, so it keeps every equilibrium that avoids
the penalty. This only makes proposals: the checker judges them in the game as it was given.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from regretless._core.question import Proposer
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless._numerics.scales import distinct_values, dwarfed
from regretless.games._payoffs import Payoffs, centre

P = TypeVar("P")
C = TypeVar("C")

DEPTHS = (4.0, 1e2, 1e4)
"""The penalty, in ordinary ranges. The shallower are solved sooner, and the deeper deter more."""
HARMLESS = 300
"""The methods need no help with a range of up to this many ordinary ones."""
_SAMPLE = 2000
_SPREAD_EVENLY = np.arange(_SAMPLE) ** 2 * (5**0.5 - 1) / 2 % 1
"""Places from 0 to 1 that follow no pattern of rows and columns."""
_TRACES = (1e-12, 1e-7, 1e-4)


def softened(
    tables: Sequence[Payoffs], depths: Sequence[float] = DEPTHS
) -> Iterator[tuple[Payoffs, ...]]:
    """Yield the payoffs with ever deeper penalties, or nothing if there is no huge one."""
    shared = {id(table.centred): table for table in tables}
    cores = {key: core for key, table in shared.items() if (core := _core(table))}
    for depth in depths if cores else ():
        soft = shared | {key: _shrunk(shared[key], *core, depth) for key, core in cores.items()}
        yield tuple(replace(soft[id(table.centred)], sign=table.sign) for table in tables)


def levelled(tables: Sequence[Payoffs]) -> Iterator[tuple[Payoffs, ...]]:
    """If there are huge payoffs, yield a game without those that no choice changes.

    The others are as in the deepest of the softer games.
    """
    if any(map(_core, tables)):
        losses = (table.below_best(player) for player, table in enumerate(tables))
        level = tuple(centre(Numbers(own), float(own.min()), 0.0, "The payoffs") for own in losses)
        yield next(softened(level, DEPTHS[-1:]), level)


def _core(table: Payoffs) -> tuple[float, float] | None:
    """Return an ordinary payoff and the ordinary range, if a sample shows that to be narrow."""
    sample = table.centred.ravel()
    if sample.size > _SAMPLE:
        drawn = (_SPREAD_EVENLY * sample.size).astype(np.int64)
        sample = np.append(sample[drawn], [table.low, table.high])
    return dwarfed(sample, HARMLESS)


def _shrunk(table: Payoffs, anchor: float, width: float, depth: float) -> Payoffs:
    """Cut the payoffs into clusters at the wide gaps, and move the clusters together."""
    values = distinct_values(table.centred)
    cuts = np.flatnonzero(np.diff(values) > 4 * width)
    firsts, lasts = values[np.append(0, cuts + 1)], values[np.append(cuts, -1)]
    home = int(np.searchsorted(firsts[1:], anchor, side="right"))
    gaps = np.full(cuts.size, depth * width / max(cuts.size, 1))
    gaps[max(home - 1, 0) : home + 1] = depth * width
    gaps = np.minimum(gaps, firsts[1:] - lasts[:-1])
    starts = np.append(0.0, np.cumsum((lasts - firsts)[:-1] + gaps))
    cluster = np.searchsorted(firsts[1:], table.centred, side="right")
    floats = (table.centred - firsts[cluster]) + (starts - starts[home])[cluster]
    soft = centre(Numbers(floats), float(floats.min()), float(floats.max()), "The payoffs")
    # Half, so that an answer which passes here still does once the penalty is back.
    return replace(soft, known_ordinary=width / 2)


def softer_first(
    problem: P,
    softer: Iterable[P],
    methods: Callable[[P], Iterable[Proposer[P, C]]],
    sequel: Callable[[P, C], Iterable[C] | None],
    convert: Callable[[P, C], C] = lambda soft, proposal: proposal,
) -> Iterator[Proposer[P, C]]:
    """Return the methods to try: each softer problem's until it is solved, then the problem's.

    `sequel` returns None for a proposal that does not solve the softer problem, and otherwise
    further proposals that it suggests. `convert` puts a proposal in the real problem's units.
    """
    own = methods(problem)  # A method that was named wrongly is refused here, before any work.
    solved: list[P] = []

    def on(soft: P, row: Proposer[P, C]) -> Proposer[P, C]:
        def propose(_: Any, rng: np.random.Generator) -> Iterator[C]:
            for proposal in row.run(soft, rng):
                yield convert(soft, proposal)
                if (further := sequel(soft, proposal)) is not None:
                    solved.append(soft)
                    yield from further
                    return

        return replace(row, run=propose)

    def rows() -> Iterator[Proposer[P, C]]:
        for soft in softer:
            solved.clear()
            for row in methods(soft):
                yield on(soft, row)
                if solved:
                    break
        yield from own

    return rows()


def without_traces(weights: Floats) -> Iterator[Floats]:
    """Drop ever larger leftovers of iteration or rounding, which a huge penalty would magnify."""
    for trace in _TRACES:
        if ((weights > 0) & (weights < trace)).any():
            yield (weights := np.where(weights < trace, 0.0, weights))
