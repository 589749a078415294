"""Shrink a game to a smaller one, in small integers, from which all its equilibria follow."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, Indices, Objects, row_blocks
from regretless.games._checkers.enumeration import Mix
from regretless.games._payoffs import Payoffs
from regretless.games._strategic import StrategicGame


@dataclass(frozen=True)
class Side:
    """One player's part of the reduced game.

    Attributes
    ----------
    payoffs
        Own actions by the opponent's: non-negative Python integers, with no zero column.
    clones
        For each own action, the actions of the full game that it stands for.
    """

    payoffs: Objects
    clones: list[list[int]]

    def restore(self, mix: Mix) -> Iterator[Mix]:
        """Yield the extreme strategies of the full game: each weight goes to a single clone."""
        weights = [weight for _, weight in mix]
        for actions in product(*(self.clones[action] for action, _ in mix)):
            yield tuple(sorted(zip(actions, weights, strict=True)))


def undominated(game: StrategicGame) -> list[Indices]:
    """Return each player's actions that survive iterated strict dominance by a pure action.

    Rounding to floats keeps the order of payoffs, so it can only hide a dominance, not invent one.
    """
    kept = [np.arange(size) for size in game.shape]
    player, idle = 0, 0
    while idle < 2:
        table = game._tables[player]
        values = table.centred.T if player else table.centred
        survivors = _unbeaten(values, table.sign, kept[player], kept[1 - player])
        idle = idle + 1 if len(survivors) == len(kept[player]) else 1
        kept[player], player = survivors, 1 - player
    return kept


def _unbeaten(values: Floats, sign: int, rows: Indices, columns: Indices) -> Indices:
    # A row can be beaten only by one that is higher in the first column, and so comes before it.
    rows = rows[np.argsort(-sign * values[rows, columns[0]], kind="stable")]
    position = 0
    while position < len(rows) - 1:
        beaten, first = np.arange(position + 1, len(rows)), 0
        while beaten.size and first < len(columns):
            checkpoint()
            part = columns[first : first + max(4, (1 << 12) // beaten.size)]
            lead = values[rows[position], part] - values[rows[beaten, None], part]
            beaten, first = beaten[(sign * lead > 0).all(axis=1)], first + len(part)
        rows, position = np.delete(rows, beaten), position + 1
    return np.sort(rows)


def sides(game: StrategicGame, kept: list[Indices]) -> list[Side]:
    """Restrict the game to the `kept` actions, and merge those that neither player tells apart."""
    tables = [_integers(table, kept, player) for player, table in enumerate(game._tables)]
    groups = [_clones(tables[player], tables[1 - player]) for player in (0, 1)]
    firsts = [[group[0] for group in own] for own in groups]
    return [
        Side(
            tables[player][np.ix_(firsts[player], firsts[1 - player])],
            [kept[player][group].tolist() for group in groups[player]],
        )
        for player in (0, 1)
    ]


def _integers(table: Payoffs, kept: list[Indices], player: int) -> Objects:
    """Scale the payoffs, and shift each column on its own. Neither changes a best reply."""
    own, others = kept[player], kept[1 - player]
    blocks = []
    for block in row_blocks(len(others), len(own), 1 << 14):
        index = own[:, None], others[None, block]
        values, denominator = table.integers(index[::-1] if player else index)
        blocks.append((block, values - values.min(axis=0), denominator))
    common = math.lcm(*(denominator for _, _, denominator in blocks))
    unit = 0
    for _, values, denominator in blocks:
        checkpoint()
        values *= common // denominator
        unit = math.gcd(unit, *values.flat)
    matrix = np.empty((len(own), len(others)), dtype=object)
    for block, values, _ in blocks:
        checkpoint()
        values //= unit or 1
        values[:, values.max(axis=0) == 0] = 1
        matrix[:, block] = values
    return matrix


def _clones(own: Objects, opposing: Objects) -> list[list[int]]:
    groups: dict[tuple[int, ...], list[int]] = {}
    for action in range(len(own)):
        checkpoint()
        groups.setdefault((*own[action].tolist(), *opposing[:, action].tolist()), []).append(action)
    return list(groups.values())
