"""Sink equilibria: where play ends if the players keep switching to something better."""

from regretless.games._sinks.question import sink
from regretless.games._sinks.solution import SinkEquilibria

__all__ = ["SinkEquilibria", "sink"]
