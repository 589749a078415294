"""Find the equilibria of any number of players, one support at a time, smallest first.

A support is the set of actions that each player uses. It is dropped if one of its actions is weakly
dominated against the rest of it (after Porter, Nudelman and Shoham 2008). Otherwise a player's
actions in it must earn the same, and the others no more. `Boxes` solves those conditions in
intervals, and `Elimination` in exact algebra.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from functools import cache, lru_cache
from itertools import combinations, compress, count, islice, product, takewhile
from typing import Any, NamedTuple, TypeVar

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects
from regretless.games._equilibria import Support
from regretless.games._nash.checker.lists import Findings, Profile, are_equilibria
from regretless.games._nash.methods.boxes import ALONE, Boxes, Root
from regretless.games._nash.methods.elimination import Elimination
from regretless.games._nash.methods.tables import stable_cells
from regretless.games._strategic import StrategicGame

T = TypeVar("T")

MOST_CELLS, MOST_ACTIONS = 100_000, 200
"""In a larger game only pure equilibria are sought. Dominated actions do not count as actions."""
MOST_CONTINUA, MOST_UNRESOLVED = 500, 20
"""With this many supports left open, the larger ones are not examined."""

_BATCH, _BOXES, _CACHED = 256, 100, 1 << 14
_CLEAR_OF_UNDERFLOW = 1e-280
_LARGEST_DENOMINATOR = 100_000
_FEW_UNKNOWNS = 3
"""Up to here exact algebra seldom fails, so intervals give up early."""

_boxes = lru_cache(64)(Boxes)


def support_enumeration(game: StrategicGame, rng: np.random.Generator) -> Iterator[Findings]:
    """Yield the equilibria as they are found, and the supports that are left open."""
    cells = stable_cells(game)
    for first in range(0, cells.size, _BATCH):
        pure = np.column_stack(np.unravel_index(cells[first : first + _BATCH], game.shape))
        pure = pure[are_equilibria(game, pure)]
        yield Findings([tuple({a: Fraction(1)} for a in cell) for cell in pure.tolist()])
    if len(game.shape) > 1:  # One player's other equilibria are the mixtures of these.
        if game._cells > MOST_CELLS or max(map(len, (search := _Search(game)).kept)) > MOST_ACTIONS:
            return
        continua = unresolved = 0
        for findings in search.mixed():
            yield findings
            continua += len(findings.continua)
            unresolved += len(findings.unresolved)
            if continua >= MOST_CONTINUA or unresolved >= MOST_UNRESOLVED:
                return
    yield Findings([], last=True)


class _Standing(NamedTuple):
    """One player's actions against a support of the others."""

    covered: dict[int, int]
    """For each action, a bit for each that never earns more."""
    undominated: set[int]


class _Search:
    """Payoffs are held end to end, player after player, less the best against the same moves."""

    def __init__(self, game: StrategicGame) -> None:
        tables = [table.integers()[0] for table in game._tables]
        tables = [own - own.max(axis=i, keepdims=True) for i, own in enumerate(tables)]
        self._cells = game._cells
        self._strides = [math.prod(game.shape[i + 1 :]) for i in range(len(tables))]
        self._exact: Objects = np.ravel(tables)
        self._floats: Floats = np.ravel([own / (-own.min() or 1) for own in tables]).astype(float)
        self._ranks = np.unique(self._exact, return_inverse=True)[1].reshape(-1, *game.shape)
        self._standing, self._wins = lru_cache(_CACHED)(self._compare), cache(self._find_wins)
        self.kept = [tuple(range(size)) for size in game.shape]
        """Each player's actions that survive iterated strict dominance."""
        before = None
        while self.kept != before:
            before = list(self.kept)
            for player in range(len(tables)):
                self.kept[player] = self._unbeaten(player)

    def _unbeaten(self, player: int) -> tuple[int, ...]:
        rows = self._ranks[player][np.ix_(*self.kept)].swapaxes(0, player)
        rows = rows.reshape(len(rows), -1)
        alive = np.arange(len(rows))
        for at, row in enumerate(rows):
            checkpoint()
            if at in alive:
                alive = alive[(rows[alive] >= row).any(axis=1)]
        return tuple(self.kept[player][at] for at in alive)

    def _find_wins(self, player: int) -> tuple[dict[int, dict[int, int]], list[int]]:
        """For each pair of actions, set a bit per cell of the others where the first earns more.

        Also return how far the bit moves with each action of each other player.
        """
        ranks, kept = np.moveaxis(self._ranks[player], player, 0), self.kept[player]
        rows, wins = ranks[list(kept)].reshape(len(kept), -1), {}
        for action, row in zip(kept, rows, strict=True):
            bits = np.packbits(row > rows, axis=1, bitorder="little")
            wins[action] = {
                b: int.from_bytes(own, "little") for b, own in zip(kept, bits, strict=True)
            }
        return wins, [math.prod(ranks.shape[axis + 1 :]) for axis in range(1, ranks.ndim)]

    def _compare(self, player: int, others: Support) -> _Standing:
        (wins, strides), cells = self._wins(player), 1
        for own, stride in zip(others, strides, strict=True):
            cells = sum([cells << stride * action for action in own])
        covered, undominated = dict.fromkeys(wins, 0), set(wins)
        for a, row in wins.items():
            for b, won in row.items():
                if not wins[b][a] & cells:
                    covered[a] |= 1 << b
                    if won & cells:
                        undominated.discard(b)
        return _Standing(covered, undominated)

    def _supports(self, shapes: Sequence[tuple[int, ...]]) -> Iterator[Support]:
        """Yield the supports of these sizes in which no action is dominated."""
        players = range(len(self.kept))
        last = max(players, key=lambda player: len(self.kept[player]))
        for shape in shapes:
            for others in _choices(_without(self.kept, last), _without(shape, last)):
                checkpoint()
                for own in combinations(
                    sorted(self._standing(last, others).undominated), shape[last]
                ):
                    checkpoint()
                    support = (*others[:last], own, *others[last:])
                    if all(
                        self._standing(i, _without(support, i)).undominated.issuperset(support[i])
                        for i in players
                    ):
                        yield support

    def mixed(self) -> Iterator[Findings]:
        """Examine every support in which somebody mixes."""
        families: dict[tuple[int, ...], list[tuple[int, ...]]] = {}
        for shape in product(*(range(1, len(own) + 1) for own in self.kept)):
            checkpoint()
            families.setdefault(tuple(sorted(k for k in shape if k > 1)), []).append(shape)
        for sizes in sorted(families, key=lambda sizes: (sum(sizes) - len(sizes), sizes))[1:]:
            supports, unknowns = self._supports(families[sizes]), sum(sizes) - len(sizes)
            if len(sizes) == 1:  # The equations are ties, which a lone mixer cannot affect.
                yield from map(self._by_algebra, supports)
                continue
            finest = 1e-2 if unknowns <= _FEW_UNKNOWNS else 1e-6
            while batch := list(islice(supports, max(1, _BATCH >> max(0, unknowns - 6)))):
                systems = np.array(list(map(self._system, batch)))
                found, settled = _boxes(sizes).search(systems, _BOXES + 4 * 4**unknowns, finest)
                for support, roots, sure in zip(batch, found, settled, strict=True):
                    if roots or not sure:
                        yield self._from_roots(support, roots, sure)

    def _conditions(self, support: Support) -> tuple[Indices, Indices, list[int]]:
        """Locate the two payoffs that each condition compares, with an axis per mixer before it.

        The equations come first. Also name the inequalities that hold whatever the mixes.
        """
        equal, above, implied = [], [], []
        for player, (first, *used) in enumerate(support):
            covered, bits = self._standing(player, _without(support, player)).covered, 0
            for action in support[player]:
                bits |= covered[action]
            unused = [action for action in covered if action not in support[player]]
            equal += [(player, first, action) for action in used]
            above += [(player, first, action) for action in unused]
            implied += [bits >> action & 1 for action in unused]
        players, firsts, seconds = np.array(equal + above).T
        strides, order = np.array(self._strides), _mixers(support)
        steps = np.array(list(product(*support))) * strides
        cells = (steps.sum(axis=1, keepdims=True) - steps)[:, players] + players * self._cells
        cells = cells.reshape(*(len(own) for own in support if len(own) > 1), -1)
        cells = cells.transpose(*map(sorted(order).index, order), -1)
        idle = list(compress(count(len(equal)), implied))
        return cells + strides[players] * firsts, cells + strides[players] * seconds, idle

    def _system(self, support: Support) -> Floats:
        """Scale each condition by its own payoffs, so that a huge one elsewhere costs no digits."""
        firsts, seconds, idle = self._conditions(support)
        first, second = self._floats[firsts], self._floats[seconds]
        sizes = -(first + second).reshape(-1, first.shape[-1]).min(axis=0)
        system: Floats = (first - second) / np.maximum(sizes, _CLEAR_OF_UNDERFLOW)
        system[..., idle] = 1.0
        return system

    def _differences(self, support: Support) -> tuple[Objects, Objects]:
        """Return the equations and the inequalities in integers, each along the first axis."""
        firsts, seconds, idle = self._conditions(support)
        values = np.delete(np.moveaxis(self._exact[firsts] - self._exact[seconds], -1, 0), idle, 0)
        unknowns = sum(map(len, support)) - len(support)
        return values[:unknowns], values[unknowns:]

    def _from_roots(self, support: Support, roots: list[Root], settled: bool) -> Findings:
        """Keep the roots that are equilibria. One on a boundary is decided if it is rational."""
        profiles = []
        for root in roots:
            near = list(takewhile(lambda own: own is not None, map(_fraction, root.point.tolist())))
            if len(near) == root.point.size:
                mixes = [[1 - sum(own), *own] for own in _split(support, near)]
                equations, inequalities = (_at(own, mixes) for own in self._differences(support))
                if not any(equations):
                    if min(map(min, mixes)) > 0 and all(inequalities >= 0):
                        profiles.append(_profile(support, mixes))
                    continue
            if root.inside:
                parts = _split(support, root.point.tolist())
                profiles.append(_profile(support, [[1 - sum(own), *own] for own in parts]))
            settled &= root.inside
        if settled:
            return Findings(profiles)
        exact = self._by_algebra(support)
        more = exact.unresolved and len(profiles) > len(exact.profiles)
        return exact._replace(profiles=profiles) if more else exact

    def _by_algebra(self, support: Support) -> Findings:
        solved = Elimination(*map(list, self._differences(support)))

        def profile(odds: Sequence[Any]) -> Profile:
            weights = [[1, *own] for own in _split(support, odds)]
            return _profile(support, [[weight / sum(own) for weight in own] for own in weights])

        profiles = list(map(profile, solved.points))
        if solved.within_continuum is not None:
            return Findings(profiles, [(support, profile(solved.within_continuum))])
        return Findings(profiles, unresolved=() if solved.settled else [support])


def _choices(actions: Support, shape: Sequence[int]) -> Iterator[Support]:
    """Unlike `itertools.product`, this does not list each player's subsets in advance."""
    if not actions:
        yield ()
        return
    for own in combinations(actions[0], shape[0]):
        for rest in _choices(actions[1:], shape[1:]):
            yield (own, *rest)


def _without(items: Sequence[T], player: int) -> tuple[T, ...]:
    return (*items[:player], *items[player + 1 :])


def _mixers(support: Support) -> list[int]:
    """Return the players who mix, those with the fewest actions first."""
    return sorted(
        (i for i, own in enumerate(support) if len(own) > 1), key=lambda i: len(support[i])
    )


def _split(support: Support, unknowns: Sequence[Any]) -> list[list[Any]]:
    values = iter(unknowns)
    return [list(islice(values, len(support[player]) - 1)) for player in _mixers(support)]


def _fraction(value: float) -> Fraction | None:
    """Return a short fraction so near that, if it is a root, it is the one that was enclosed."""
    near = Fraction(value).limit_denominator(_LARGEST_DENOMINATOR)
    return near if abs(float(near) - value) < ALONE / 1e4 else None


def _at(conditions: Objects, mixes: Sequence[Sequence[Any]]) -> Objects:
    """Return a positive multiple of each condition's value."""
    for mix in reversed(mixes):
        common = math.lcm(*(own.denominator for own in mix))
        conditions = conditions.dot(np.array([int(own * common) for own in mix], object))
    return conditions


def _profile(support: Support, mixes: Sequence[Sequence[Any]]) -> Profile:
    mixed = dict(zip(_mixers(support), mixes, strict=True))
    return tuple(
        dict(zip(own, mixed.get(player, [Fraction(1)]), strict=True))
        for player, own in enumerate(support)
    )
