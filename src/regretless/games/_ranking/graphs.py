"""Who is linked to whom, and who beats whom in a circle."""

import numpy as np

from regretless._numerics.arrays import Flags, Floats, Indices

_LISTED = 10


def reached(links: Flags, start: int) -> Flags:
    """Return the players to whom a chain of links leads."""
    seen: Flags = np.arange(len(links)) == start
    frontier = seen
    while frontier.any():
        frontier = np.asarray(links[frontier].any(axis=0)) & ~seen
        seen = seen | frontier
    return seen


def groups_of(points: Floats) -> Indices:
    """Number the players so that those linked by a chain of matches share a number."""
    met, groups = (points + points.T) > 0, np.full(len(points), -1)
    while groups.min() < 0:
        groups[reached(met, int(groups.argmin()))] = groups.max() + 1
    return groups


def cycles_of(strength: Floats) -> tuple[int, list[tuple[int, ...]]]:
    """Count the circles of three, and list those whose weakest link is strongest.

    A link is a positive entry. With no circle of three, a longer one is listed if there is any.
    """
    if not (total := int(_closing(strength > 0).sum(dtype=float)) // 3):
        return 0, _any_cycle(strength > 0)
    levels = np.unique(strength[strength > 0])
    low, high = 0, len(levels)
    while high - low > 1:
        middle = (low + high) // 2
        enough = _closing(strength >= levels[middle]).sum(dtype=float) >= 3 * _LISTED
        low, high = (middle, high) if enough else (low, middle)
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
    """Drop players who beat nobody that is left; a walk among the rest must come round."""
    left, beaten = np.ones(len(links), dtype=bool), links.sum(axis=1)
    while (last := left & (beaten == 0)).any():
        left &= ~last
        beaten -= links[:, last].sum(axis=1)
    if not left.any():
        return []
    path: dict[int, int] = {}
    player = int(left.argmax())
    while player not in path:
        path[player] = len(path)
        player = int((links[player] & left).argmax())
    return [tuple(path)[path[player] :]]
