"""Visit the vertices of a polytope's faces, breadth first."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from regretless._numerics.arrays import Flags, Indices, Matrix, row_blocks
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.lanes import high_word
from regretless.games._nash.methods.long_tableau import Words
from regretless.games._nash.methods.polytope import Faces, Polytope

MEMORY_BYTES = 1 << 29

_STEP_CELLS = 1 << 20
_GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


class TooLarge(Exception):
    """Going on would take more memory than is allowed."""


class Vertices(NamedTuple):
    """Vertices of faces: the face's number, one basis and the variables that are positive."""

    number: Indices
    basic: Flags
    positive: Flags


def vertices(polytope: Polytope, faces: Faces) -> Iterator[Vertices]:
    """Yield every vertex of every face once, in batches, those nearest to the start first."""
    variables, done = faces.basic.shape[1], 0
    start = _pack(faces.basic, np.arange(len(faces.basic)))
    bases, degenerate = _Visited(start.shape[1]), _Visited(start.shape[1])
    bases.add(start)
    while done < bases.count:
        keys = bases.keys[done : bases.count][: 1 + _STEP_CELLS // (polytope.dimension * variables)]
        bits = np.unpackbits(keys.view(np.uint8), axis=1, count=variables, bitorder="little")
        basic, face = bits.view(np.bool_), keys[:, -1].astype(np.int64)
        positive, leaving = polytope.edges(basic, faces.free[face])
        # Only a vertex with a basic variable at 0 can have several bases.
        new = (basic == positive).all(axis=1)
        new[~new] = degenerate.add(_pack(positive[~new], face[~new]))
        yield Vertices(faces.number[face[new]], basic[new], positive[new])
        bases.add(keys, leaving)
        done += len(keys)


def _pack(flags: Flags, face: Indices) -> Words:
    """Return rows of a bit for each variable, and then a word for the face."""
    keys = np.zeros((len(flags), flags.shape[1] // 64 + 2), np.uint64)
    bits = np.packbits(flags, axis=1, bitorder="little")
    keys.view(np.uint8)[:, : bits.shape[1]], keys[:, -1] = bits, face
    return keys


class _Visited:
    """A hash set of such rows, which are kept in the order of their arrival."""

    def __init__(self, words: int) -> None:
        self.keys, self.count = np.empty((0, words), np.uint64), 0
        self._slots = np.empty(0, np.int64)

    def add(self, keys: Words, leaving: Indices | None = None) -> Flags:
        """Add the keys, or else their neighbours. Return which keys led to anything new."""
        if leaving is None:  # To exchange a variable for itself changes nothing.
            leaving = np.zeros((len(keys), 1), np.int64)
        if (needed := self.count + int(np.count_nonzero(leaving >= 0))) > len(self.keys):
            room, held = 1 << needed.bit_length(), self.keys[: self.count]
            if room * 8 * (keys.shape[1] + 2) > MEMORY_BYTES:
                raise TooLarge
            self.keys, self.count = np.empty((room, keys.shape[1]), np.uint64), 0
            self._slots = np.full(2 * room, -1)
            for block in row_blocks(len(held), keys.shape[1], _STEP_CELLS):
                self.add(held[block])
        new = np.zeros(len(keys), bool)
        self.count = _insert(self.keys, self._slots, self.count, keys, leaving, new)
        return new


@kernel()
def _insert(
    work: int,
    held: Matrix[Words],
    slots: Indices,
    count: int,
    keys: Matrix[Words],
    leaving: Matrix[Indices],
    new: Flags,
) -> int:
    for at, key in enumerate(keys):
        for entering, other in enumerate(leaving[at]):
            if other < 0:
                continue
            for k in range(key.size):
                held[count, k] = key[k]
            for variable in (entering, other):
                held[count, variable >> 6] ^= np.uint64(1) << np.uint64(variable & 63)
            mixed = np.uint64(0)
            for word in held[count]:
                mixed = (mixed ^ word ^ mixed >> np.uint64(29)) * _GOLDEN_RATIO
            slot = np.int64(high_word(mixed, np.uint64(slots.size)))
            while slots[slot] >= 0 and _differ(held[slots[slot]], held[count]):
                slot = (slot + 1) & (slots.size - 1)
            if slots[slot] < 0:
                slots[slot], new[at], count = count, True, count + 1
    return count


@subroutine
def _differ(a: Words, b: Words) -> bool:
    found = False
    for k in range(a.size):
        found |= a[k] != b[k]
    return found
