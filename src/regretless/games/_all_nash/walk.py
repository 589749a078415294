"""Breadth-first search for the vertices of faces of a polytope."""

from collections.abc import Iterator
from itertools import filterfalse
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._numerics.arrays import Flags, Indices, row_blocks
from regretless.games._all_nash.polytope import Edges, Faces, Polytope

MEMORY_BYTES = 1 << 29

_BYTES_AROUND_A_KEY = 90
_STEP_CELLS = 1 << 20

Packed = NDArray[np.uint8]
"""One row per basis or vertex: a bit for each variable, then four bytes for the face."""


class TooLarge(Exception):
    """Going on would take more memory than is allowed."""


class Vertices(NamedTuple):
    """Vertices of faces: the face's number, one basis and the variables that are positive."""

    number: Indices
    basic: Flags
    positive: Flags


def vertices(polytope: Polytope, faces: Faces) -> Iterator[Vertices]:
    """Yield every vertex of every face once, in batches, those nearest to the start first."""
    variables = faces.basic.shape[1]
    level = _keys(_pack(faces.basic, np.arange(len(faces.basic))))
    room = MEMORY_BYTES // (len(level[0]) + _BYTES_AROUND_A_KEY)
    seen = set(level)
    degenerate: set[bytes] = set()
    behind: list[bytes] = []
    while level:
        ahead: list[bytes] = []
        for block in row_blocks(len(level), polytope.dimension * variables, _STEP_CELLS):
            packed, basic, face = _unpack(level[block], variables)
            positive, edges = polytope.edges(basic, faces.free[face])
            new = _first_visits(basic, positive, face, degenerate)
            yield Vertices(faces.number[face[new]], basic[new], positive[new])
            for key in filterfalse(seen.__contains__, _keys(_follow(packed, edges))):
                seen.add(key)
                ahead.append(key)
            if len(seen) + len(degenerate) > room:
                raise TooLarge
        # Pivots are reversible, so no basis ahead is next to one that lies two levels back.
        seen.difference_update(behind)
        behind, level = level, ahead


def _first_visits(basic: Flags, positive: Flags, face: Indices, degenerate: set[bytes]) -> Flags:
    """Keep one basis per vertex. Only a vertex with a basic variable at 0 can have several."""
    new: Flags = (basic == positive).all(axis=1)
    others = np.flatnonzero(~new)
    for index, key in zip(others.tolist(), _keys(_pack(positive, face)[others]), strict=True):
        if key not in degenerate:
            degenerate.add(key)
            new[index] = True
    return new


def _follow(packed: Packed, edges: Edges) -> Packed:
    ends, each = packed[edges.source], np.arange(len(edges.source))
    for variable in (edges.entering, edges.leaving):
        ends[each, variable >> 3] ^= (128 >> (variable & 7)).astype(np.uint8)
    return ends


def _pack(flags: Flags, face: Indices) -> Packed:
    return np.hstack([np.packbits(flags, axis=1), face.astype(np.int32)[:, None].view(np.uint8)])


def _keys(packed: Packed) -> list[bytes]:
    keys: list[bytes] = packed.view(f"V{packed.shape[1]}").ravel().tolist()
    return keys


def _unpack(keys: list[bytes], variables: int) -> tuple[Packed, Flags, Indices]:
    packed = np.frombuffer(b"".join(keys), np.uint8).reshape(len(keys), -1)
    flags = np.unpackbits(packed, axis=1, count=variables).view(np.bool_)
    return packed, flags, packed[:, -4:].copy().view(np.int32).ravel().astype(np.int64)
