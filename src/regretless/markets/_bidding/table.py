"""The value table of Cai et al. 2017, algorithm 1."""

import numpy as np

from regretless._numerics.arrays import Floats
from regretless._numerics.jit import interpreted_as, kernel

MOST_CELLS = 10_000_000
_BLOCK = 256


def value_table(chances: Floats, value: float, auctions: int, budget: int) -> Floats:
    """Return V[t, b], the value expected from t < `auctions` more auctions with b to spend.

    Each is worth `value`, and costs d with probability `chances[d]`.
    """
    table, done = np.zeros((auctions, budget + 1)), 1
    while done < auctions:
        done = _fill(table, chances, value, done)
    return table


def _step_in_numpy(before: Floats, after: Floats, chances: Floats, value: float) -> None:
    after[:] = before
    for price in range(min(len(chances), len(before))):
        gains = value + before[: len(before) - price] - before[price:]
        if gains.max() <= 0:
            break
        after[price:] += chances[price] * np.maximum(gains, 0.0)


@interpreted_as(_step_in_numpy)
def _step(before: Floats, after: Floats, chances: Floats, value: float) -> None:
    """V rises with the budget, so once a price is too high for a block, all higher ones are."""
    for budget in range(len(before)):
        after[budget] = before[budget]
    for start in range(0, len(before), _BLOCK):
        stop = min(start + _BLOCK, len(before))
        for price in range(min(len(chances), stop)):
            first, chance, worthwhile = max(start, price), chances[price], False
            kept, spent = before[first:stop], before[first - price : stop - price]
            out = after[first:stop]
            for i in range(len(out)):
                gain = value + spent[i] - kept[i]
                worthwhile |= gain > 0
                out[i] += chance * (gain if gain > 0 else 0.0)
            if not worthwhile:
                break


@kernel(small=500_000)
def _fill(work: int, table: Floats, chances: Floats, value: float, done: int) -> int:
    stop = min(len(table), done + 1 + work // (table.shape[1] * len(chances)))
    for t in range(done, stop):
        _step(table[t - 1], table[t], chances, value)
    return stop
