"""Offers from a belief about the rival's values, which each refusal revises."""

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats, Indices, row_blocks
from regretless.sharing._bargaining.model import splits

MOST_RIVALS = 1_000_000
MOST_PAIRS = 200_000_000


def possible_values(counts: Indices, total: int) -> Indices:
    """Return every row of whole values, 0 or more, by which the items are worth `total`."""
    rows, left = np.zeros((1, 0), dtype=np.int64), np.array([total])
    order = np.argsort(-counts, kind="stable")  # The smallest lot, last, wastes the fewest rows.
    for count in counts[order[:-1]]:
        options = left // count + 1
        if options.sum() > MOST_RIVALS:
            raise InputError(
                f"The rival could value the items in too many ways, over {MOST_RIVALS:,}. "
                "Use coarser values, with a smaller total."
            )
        parents = np.repeat(np.arange(len(rows)), options)
        values = np.arange(len(parents)) - (np.cumsum(options) - options)[parents]
        rows, left = np.column_stack([rows[parents], values]), left[parents] - count * values
    last, rest = np.divmod(left, counts[order[-1]])
    found: Indices = np.column_stack([rows, last])[rest == 0][:, np.argsort(order)]
    return found


class BayesianOffers:
    """`offers` are the splits in which we do not envy, and `rivals` the values they may have."""

    def __init__(self, values: Indices, counts: Indices, gamma: float, weight: float) -> None:
        self.counts, self.gamma, self.weight = counts, gamma, weight
        self.total, every = int(values @ counts), splits(counts)
        self.offers = every[2 * (every @ values) >= self.total]
        self.rivals = possible_values(counts, self.total)
        if len(self.offers) * len(self.rivals) > MOST_PAIRS:
            raise InputError(
                f"There are {len(self.offers):,} offers to weigh against {len(self.rivals):,} "
                f"possible rivals, over {MOST_PAIRS:,} pairs. Bundle items, or use coarser values."
            )
        self.belief = np.full(len(self.rivals), 1 / len(self.rivals))
        self._worth, self._open = self.offers @ values, np.ones(len(self.offers), dtype=bool)
        blocks = row_blocks(len(self.rivals), len(self.offers), 1 << 20)
        self._hopes = np.hstack([self._left(self.offers, own).max(axis=0) for own in blocks])

    def _left(self, offers: Indices, rivals: slice = slice(None)) -> Floats:
        """What offers leave for each possible rival. Floats hold these whole numbers exactly."""
        left: Floats = (self.counts - offers).astype(float) @ self.rivals[rivals].T
        return left

    def chance(self, offer: Indices) -> float:
        """Return the probability that the rival would not envy us."""
        return min(float(self.belief[2 * self._left(offer) >= self.total].sum()), 1.0)

    def best(self) -> Indices | None:
        """Return our best offer that may be envy-free; of equals, the one likeliest to be."""
        for worth in np.unique(self._worth[self._open])[::-1]:
            equals = self.offers[self._open & (self._worth == worth)]
            chances = np.array([self.chance(offer) for offer in equals])
            if chances.any():
                offer: Indices = equals[np.argmax(chances >= chances.max() * (1 - 1e-12))]
                return offer
        return None

    def refused(self, offer: Indices) -> None:
        """Strike the offer, since a refusal need rule no rival out, and revise the belief."""
        self._open &= (self.offers != offer).any(axis=1)
        left = self._left(offer)
        posterior = self.belief * np.where(
            2 * left < self.total, 1, self.gamma * (self._hopes > left)
        )
        if posterior.any():  # Otherwise no rival explains the refusal, and it teaches nothing.
            posterior /= posterior.sum()
            self.belief = (1 - self.weight) * self.belief + self.weight * posterior
