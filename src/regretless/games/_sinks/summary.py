"""The likeliest sinks in words, as both the terminal and the report show them."""

from dataclasses import dataclass

import numpy as np

from regretless._core.labels import distinct
from regretless._io.labels import counted
from regretless.games._sinks.solution import SinkEquilibria

MEANING = "How far each sink's probability is from the true one, added up over the sinks."

_MOST_SINKS = 20
_MOST_PROFILES = 4


@dataclass(frozen=True)
class Summary:
    """An opening sentence and a table, whose rows are for the sinks in `shown`."""

    lead: str
    header: list[str]
    rows: list[list[str]]
    shown: list[int]
    left_out: str

    @classmethod
    def of(cls, found: SinkEquilibria) -> "Summary":
        """Put the likeliest first. The sinks keep their numbers."""
        shown = np.argsort(-found.probabilities.round(12), kind="stable")[:_MOST_SINKS].tolist()
        players = distinct(found.players, "Player ")
        header = ["sink", "kind", f"profiles ({', '.join(players)})", "probability"]
        if found.sink_payoffs is not None:
            header += [f"{player} gets" for player in players]
        start = "a uniformly random start" if found.prior is None else "the given start"
        lead = f"From {start}, players who keep switching to something better end up here."
        hidden = len(found.sinks) - len(shown)
        left_out = f"Not shown: {counted(hidden, 'more sink')}." if hidden else ""
        return cls(lead, header, [_row(found, sink) for sink in shown], shown, left_out)


def _row(found: SinkEquilibria, sink: int) -> list[str]:
    own = found.sinks[sink]
    profiles = " ".join(f"({', '.join(names)})" for names in found._named(own[:_MOST_PROFILES]))
    if len(own) > _MOST_PROFILES:
        profiles += f" and {len(own) - _MOST_PROFILES:,} more"
    earned = [] if found.sink_payoffs is None else found.sink_payoffs[sink].tolist()
    kind = "strict equilibrium" if len(own) == 1 else "keeps moving"
    chance = f"{found.probabilities[sink]:.6g}"
    return [str(sink + 1), kind, profiles, chance, *(f"{value:z.6g}" for value in earned)]
