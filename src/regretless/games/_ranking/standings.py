"""All of a ranking that does not depend on the mixture: Bradley-Terry, groups and cycles."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from statistics import NormalDist
from typing import Any, Literal

import numpy as np

from regretless._io.labels import counted, listed
from regretless._numerics.arrays import Flags, Floats, Indices, frozen
from regretless.games._ranking.model import League, Ranking

_ELO = 400 / math.log(10)
_MOST_STEPS = 200


_MOST_SETS = 5
_FEW_OF_A_PAIR = 5
_FEW_OF_A_PLAYER = 10
_LISTED = 10


def standings(league: League, confidence: float) -> tuple[Ranking, Floats]:
    """Work out all that does not depend on the mixture, and the intervals of the strengths."""
    names, played, groups = league.players, league.played, _components(league.points > 0, "weak")
    # There is a maximum if no set of players took every point from the rest (Ford 1957).
    has_maximum = _components(league.points > 0, "strong").max() == groups.max()
    strengths, errors = _bradley_terry(league.points, groups, 0.0 if has_maximum else 1.0)
    reach = -NormalDist().inv_cdf((1 - confidence) / 2) * errors
    spans, matches = np.column_stack([strengths - reach, strengths + reach]), played.sum(axis=1)
    order, held = _by_strength(strengths, spans[:, 0], matches, groups)
    fewest = played[~np.eye(len(names), dtype=bool)].min()
    sparse = fewest < min(_FEW_OF_A_PAIR, played.max() / 10)
    triangles, cycles = _cycles(league.margins * np.sqrt(played))
    linked = _sets(names, groups)
    clones = tuple(members for members in _sets(names, league.classes) if len(members) > 1)
    unplayed, pairs = (int((played == 0).sum()) - len(names)) // 2, math.comb(len(names), 2)
    notes = list(league.notes)
    if unplayed:
        notes.append(
            f"{unplayed:,} of {pairs:,} pairs never met, so the order is by Bradley-Terry. Weights "
            "and Nash ratings count them as even, which flatters players with few opponents."
        )
    elif sparse:
        notes.append(
            f"Some pairs met only {counted(round(fewest), 'time')}, so the order is by "
            "Bradley-Terry. Weights and Nash ratings count them as much as any other pair."
        )
    if sparse and held.size:
        notes.append(f"Too few matches to be put first: {listed(names[i] for i in held)}.")
    if len(linked) > 1:
        notes.append(
            f"There are {len(linked):,} groups that never met, so compare ratings only within "
            f"one: {_named(linked)}."
        )
    if clones and not unplayed:
        notes.append(f"Clones count as one player and share its weight: {_named(clones)}.")
    if not has_maximum:
        notes.append(
            "Some players won or lost every match against the rest. To keep Bradley-Terry "
            "ratings finite, each player was given one draw with an average player."
        )
    blank = Ranking(
        players=names,
        order=tuple(names[player] for player in order),
        ranked_by="bradley_terry" if sparse else "nash",
        weights=np.empty(0),
        ratings=np.empty(0),
        bradley_terry=frozen(strengths),
        n_matches=frozen(matches.round().astype(np.int64)),
        confidence=confidence,
        edge=math.inf,
        entropy_gap=math.inf,
        cycles=tuple(tuple(names[player] for player in cycle) for cycle in cycles),
        n_triangles=triangles,
        groups=linked,
        clones=clones,
        n_unplayed=unplayed,
        notes=tuple(notes),
    )
    return blank, spans


def _sets(names: Sequence[str], numbers: Indices) -> tuple[tuple[str, ...], ...]:
    sets: dict[int, list[str]] = {}
    for name, position in zip(names, numbers.tolist(), strict=True):
        sets.setdefault(position, []).append(name)
    return tuple(map(tuple, sets.values()))


def _named(sets: Sequence[Sequence[str]]) -> str:
    shown = "; ".join(listed(members, 4) for members in sets[:_MOST_SETS])
    return shown + f"; and {len(sets) - _MOST_SETS:,} more" * (len(sets) > _MOST_SETS)


def _by_strength(
    strengths: Floats, lows: Floats, matches: Floats, groups: Indices
) -> tuple[Indices, Indices]:
    """Order the groups by their matches, and each group by strength.

    A barely seen player leads only if the whole interval is above the best of the others. Return
    the order, and the players who were held back by that.
    """
    most, best = np.zeros(groups.max() + 1), np.full(groups.max() + 1, -np.inf)
    np.maximum.at(most, groups, matches)
    seen = matches >= np.minimum(_FEW_OF_A_PLAYER, most[groups] / 4)
    np.maximum.at(best, groups[seen], strengths[seen])
    held = ~seen & (strengths >= best[groups]) & (lows <= best[groups])
    keys = np.where(held, best[groups], strengths).round(6)
    sizes = np.bincount(groups, matches)[groups]
    return np.lexsort((-strengths.round(6), held, -keys, groups, -sizes)), np.flatnonzero(held)


def _components(links: Flags, connection: Literal["weak", "strong"]) -> Indices:
    """Number the players by their connected component."""
    if (links[0] & links[:, 0])[1:].all():  # Importing SciPy would add a fifth to a short run.
        return np.zeros(len(links), np.int64)
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import connected_components

    graph: Any = csr_array(links)
    return connected_components(graph, connection=connection)[1].astype(np.int64)


def _bradley_terry(points: Floats, groups: Indices, prior: float) -> tuple[Floats, Floats]:
    """Return strengths in Elo points with mean 0 in each group, and their standard errors.

    Each player is given `prior` draws with a player of strength 0. Newton's method finds the
    maximum likelihood (Bradley and Terry 1952), and the curvature there gives the errors.
    """
    played, scored = points + points.T, points.sum(axis=1) + prior / 2
    together = groups[:, None] == groups
    # Shifting a whole group changes no chance, so without the prior this pins the group's mean.
    pinned = (1 - prior) * together * played.mean()
    strengths = np.zeros(len(points))
    for _ in range(_MOST_STEPS):
        chances = 0.5 + 0.5 * np.tanh((strengths[:, None] - strengths) / 2)
        alone = 0.5 + 0.5 * np.tanh(strengths / 2)
        expected = played * chances
        spread = expected * chances.T
        curvature = pinned - spread
        np.fill_diagonal(
            curvature, pinned.diagonal() + spread.sum(axis=1) + prior * alone * (1 - alone) + 1e-12
        )
        step = np.linalg.solve(curvature, scored - expected.sum(axis=1) - prior * alone)
        # No pair's odds move by more than a factor of e, so the likelihood always rises.
        largest = np.abs((step[:, None] - step) * (played > 0)).max()
        largest = max(largest, prior * np.abs(step).max())
        strengths = strengths + step / max(1.0, largest)
        if largest < 1e-6:
            break
    sizes = np.bincount(groups)
    centred = strengths - (np.bincount(groups, strengths) / sizes)[groups]
    covariance = np.linalg.inv(curvature)
    with_mean = (covariance * together).sum(axis=1) / sizes[groups]
    of_mean = (np.bincount(groups, with_mean) / sizes)[groups]
    variances = np.maximum(covariance.diagonal() - 2 * with_mean + of_mean, 0)
    return _ELO * centred, _ELO * np.sqrt(variances)


def _cycles(strength: Floats) -> tuple[int, list[tuple[int, ...]]]:
    """Count the circles of three, and list those whose weakest link is strongest.

    A link is a positive entry. With no circle of three, a longer one is listed if there is any.
    """
    if not (total := int(_closing(strength > 0).sum(dtype=float)) // 3):
        return 0, _any_cycle(strength > 0)
    levels = np.unique(strength[strength > 0])

    def too_few(level: float) -> bool:
        return bool(_closing(strength >= level).sum(dtype=float) < 3 * _LISTED)

    low = bisect_left(levels, True, 1, key=too_few) - 1
    found = _triangles(strength > levels[low]) + _triangles(strength >= levels[low])
    weakest = {c: strength[c, (*c[1:], c[0])].min() for c in found}
    return total, sorted(weakest, key=lambda cycle: -weakest[cycle])[:_LISTED]


def _closing(links: Flags) -> Floats:
    """Count the circles of three through each link."""
    ones = links.astype(np.float32)
    return np.asarray((ones @ ones).T * ones)


def _triangles(links: Flags) -> list[tuple[int, ...]]:
    found: list[tuple[int, ...]] = []
    for a, b in np.argwhere(np.triu(_closing(links))):
        found += [(int(a), int(b), int(c)) for c in np.flatnonzero(links[b] & links[:, a]) if c > a]
        if len(found) >= _LISTED:
            break
    return found


def _any_cycle(links: Flags) -> list[tuple[int, ...]]:
    """A walk that stays in a strongly connected component must come round."""
    parts = _components(links, "strong")
    left = np.bincount(parts)[parts] > 1
    if not left.any():
        return []
    path: dict[int, int] = {}
    player = int(left.argmax())
    while player not in path:
        path[player] = len(path)
        player = int((links[player] & (parts == parts[player])).argmax())
    return [tuple(path)[path[player] :]]
