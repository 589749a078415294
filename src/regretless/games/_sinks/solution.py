"""The answer to `sink`."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.labels import distinct
from regretless._core.result import Row
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats, Indices


@dataclass(frozen=True, eq=False, repr=False)
class SinkEquilibria:
    """Every set of profiles that better responses cannot leave, and the chance of ending there.

    Attributes
    ----------
    players, actions
        The game's labels.
    sinks
        Per sink, an array with a row of action numbers for each of its profiles. The sinks are
        in the order in which the table first meets them.
    probabilities
        The chance of ending in each sink. The certificate bounds their summed errors.
    sink_payoffs
        Per sink and player, the average payoff per step in the long run. The certificate does
        not cover them. None if the shares of time could not be found to within 1e-6.
    payoffs
        Their mean over the sinks, or None likewise.
    prior
        The chance of starting at each profile, or None if all are equally likely.
    """

    players: tuple[str, ...]
    actions: tuple[tuple[str, ...], ...]
    sinks: tuple[Indices, ...]
    probabilities: Floats
    sink_payoffs: Floats | None
    payoffs: tuple[float, ...] | None
    prior: Floats | None

    def profiles(self, sink: int) -> list[tuple[str, ...]]:
        """Return the profiles of a sink, which is numbered from 0, by their actions' names."""
        return self._named(self.sinks[sink])

    def _named(self, rows: Indices) -> list[tuple[str, ...]]:
        names = list(map(distinct, self.actions))
        return [tuple(own[a] for own, a in zip(names, row, strict=True)) for row in rows.tolist()]

    def to_dict(self) -> dict[str, Any]:
        """Return the sinks as JSON-ready data."""
        earned = self.sink_payoffs
        return {
            "players": list(self.players),
            "actions": [list(labels) for labels in self.actions],
            "payoffs": None if self.payoffs is None else list(self.payoffs),
            "sinks": [list(map(list, self.profiles(k))) for k in range(len(self.sinks))],
            "probabilities": self.probabilities.tolist(),
            "sink_payoffs": None if earned is None else earned.tolist(),
            "prior": None if self.prior is None else self.prior.tolist(),
        }

    def _rows(self) -> Iterator[Row]:
        yield ("sink", *distinct(self.players, "Player "), "sink probability")
        for sink, chance in enumerate(self.probabilities.tolist()):
            for profile in self.profiles(sink):
                yield (sink + 1, *profile, chance)

    def __repr__(self) -> str:
        with np.printoptions(precision=4, threshold=12, suppress=True):
            count = counted(len(self.sinks), "sink")
            return f"SinkEquilibria({count}, probabilities={self.probabilities})"
