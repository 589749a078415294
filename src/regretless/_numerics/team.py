"""Threads that share out jobs of some microseconds each, without returning to Python between them.

Jobs are numbered, and each thread takes the next number, its ticket. They come in rounds: a round's
first job waits for all before it, and the others wait only for that one. Which thread does a job
must not matter, so that the numbers do not depend on how many threads there are.

Every thread calls the same machine code, which loops over `take`, `is_due`, the job and `finish`.
It returns `FINISHED`, or else the ticket to call again with: `FRESH`, or one that is not yet due.
"""

import time
from collections.abc import Callable

import numpy as np

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Indices
from regretless._numerics.jit import subroutine
from regretless._numerics.lanes import count_up, give_way, latest
from regretless._numerics.parallel import side_by_side

FRESH, FINISHED = -1, -2

_TAKEN, _DONE = 0, 16  # On different cache lines.
_SPINS, _MOST_YIELDS = 2000, 300  # About a third of a millisecond in all.
_NAP_SECONDS = 2e-5


@subroutine
def take(counters: Indices, ticket: int) -> int:
    """Return a new ticket, unless one is held."""
    return count_up(counters, _TAKEN) if ticket == FRESH else ticket


@subroutine
def is_due(counters: Indices, ticket: int, place: int) -> bool:
    """Wait a little for the turn of the job that has this place in its round."""
    for _ in range(_MOST_YIELDS):
        for _ in range(_SPINS):
            if latest(counters, _DONE) >= ticket - max(place - 1, 0):
                return True
        give_way()  # The thread that we wait for may share our core, while BLAS's idle on another.
    return False


@subroutine
def finish(counters: Indices) -> int:
    """Count a job as done, and return `FRESH`."""
    count_up(counters, _DONE)
    return FRESH


def together(threads: int, work: Callable[[int, Indices, int], int]) -> None:
    """Call `work(thread, counters, ticket)` in so many threads until each has `FINISHED`."""
    counters, tickets = np.zeros(2 * _DONE, np.int64), [FRESH] * threads

    def step(thread: int) -> bool:
        checkpoint()
        if tickets[thread] != FRESH:
            time.sleep(_NAP_SECONDS)
        tickets[thread] = work(thread, counters, tickets[thread])
        return tickets[thread] != FINISHED

    side_by_side(threads, step)
