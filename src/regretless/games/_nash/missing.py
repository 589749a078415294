"""Find what a list of equilibria lacks."""

import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import islice
from typing import Any

import numpy as np

from regretless._core.certificate import Audit, Finding
from regretless._core.clock import running, seconds_left
from regretless._numerics.arrays import Floats, Indices
from regretless._numerics.exact import Numbers
from regretless.games._equilibrium import Equilibrium
from regretless.games._game import Game
from regretless.games._nash.list_view import left_open
from regretless.games._nash.lists import all_nash, pure_nash
from regretless.games._strategic import StrategicGame
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.tree import Tree

_ENUMERATED = "our own enumeration, with which the list was compared, missed none"
_STOPPED = "A limit stopped the search for other equilibria, so the list may lack some."
_SAME = 1e-7
_MOST_NAMED = 20


def held_complete(
    found: Audit,
    game: Game,
    profiles: Sequence[Sequence[Numbers]],
    radii: Sequence[Sequence[Floats]],
    pure: bool,
) -> Audit:
    """Fail a list that lacks an equilibrium. One that is not proved complete is undecided."""
    time_limit, doubt = seconds_left(), _STOPPED
    known: Any
    with running(None):  # A search that is cut short still names what it found to be missing.
        if pure:
            known = pure_nash(game, time_limit=time_limit).solution
            listed = {tuple(int(own.floats.argmax()) for own in profile) for profile in profiles}
            absent = [i for i, cell in enumerate(known.profiles) if tuple(cell) not in listed]
        else:  # The caller has applied the limit on cells.
            known = all_nash(game, max_cells=sys.maxsize, time_limit=time_limit).solution
            absent = _absent(game, known.equilibria, profiles, radii)
            if known.continua or known.unresolved:
                doubt = f"The list is not proved complete. {left_open(known)}"
    found = replace(found, certificate=replace(found.certificate, assumes=_ENUMERATED))
    if known.complete and not absent:
        return found
    faults = [_lacking(known[i]) for i in absent[:_MOST_NAMED]] or [Finding(doubt)]
    undecided = found.passed and not absent
    return replace(found, passed=False, findings=(*faults, *found.findings), undecided=undecided)


def _absent(
    game: Game,
    known: Iterable[Any],
    profiles: Sequence[Sequence[Numbers]],
    radii: Sequence[Sequence[Floats]],
) -> list[int]:
    """Return the equilibria that have no profile of their own, to within its radii."""
    size = sum(game.shape) if isinstance(game, StrategicGame) else game._tree.decisions.moves
    shape = len(profiles), size
    listed = np.reshape([np.concatenate([own.floats for own in one]) for one in profiles], shape)
    slack = np.reshape(list(map(np.concatenate, radii)), shape) + _SAME
    low, high = listed - slack, listed + slack
    if isinstance(game, StrategicGame):
        points = (np.concatenate(one.strategies) for one in known)
    else:
        low, high = (_realization(game._tree, np.clip(own, 0, 1)) for own in (low, high))
        points = (_realization(game._tree, one._profile) for one in known)
    near = [np.flatnonzero(((low <= point) & (point <= high)).all(axis=1)) for point in points]
    return _unmatched(near, len(profiles))


def _realization(tree: Tree, profiles: Floats) -> Floats:
    """Weigh each move by its player's moves before it, so that play they rule out is ignored."""
    plans = profiles.copy()
    for span, prior in zip(tree.decisions.spans(), tree.links.prior_move.tolist(), strict=False):
        if prior >= 0:
            plans[..., span] *= plans[..., prior, None]
    return plans


def _unmatched(near: Sequence[Indices], n_profiles: int) -> list[int]:
    """Equilibria can be nearly equal, but a profile stands for only one of those near it."""
    profiles = np.concatenate([np.empty(0, np.int64), *near])
    if np.unique(profiles).size == profiles.size:
        return [i for i, own in enumerate(near) if not own.size]
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import maximum_bipartite_matching

    starts = np.cumsum([0, *map(len, near)])
    graph = csr_array((np.ones(profiles.size), profiles, starts), (len(near), n_profiles))
    return [int(i) for i in np.flatnonzero(maximum_bipartite_matching(graph, "column") < 0)]


def is_lack(finding: Finding) -> bool:
    """Whether a finding names an equilibrium that is not listed."""
    return finding.message.startswith("The list lacks")


def _lacking(one: Equilibrium | ExtensiveEquilibrium) -> Finding:
    mixes: dict[str, list[str]] = {}
    end = -2 if one.exact else -1
    for row in islice(one._rows(), 1, None):
        player, *infoset, action = row[:end]
        if row[end]:
            where = "".join(f' at "{name}"' for name in infoset)
            mixes.setdefault(str(player), []).append(f'"{action}" {row[end]:.4g}{where}')
    play = "; ".join(f"{player}: {', '.join(own)}" for player, own in mixes.items())
    return Finding(f"The list lacks this equilibrium: {play}.")
