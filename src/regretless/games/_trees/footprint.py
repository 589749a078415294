"""An estimate of the memory that a walk holds.

Counting nodes does not stop an endless game whose states or keys are histories: their total
size grows with the square of the depth.
"""

import gc
import sys
from types import FunctionType, ModuleType

from regretless.games._trees.limits import MAX_WALKED_NODES

_BYTES_PER_NODE = 100
_BYTES_PER_LEVEL = 400
_FIRST_DEPTH = 32


class Footprint:
    """Adds up the keys, and the states on the longest path, of which it measures a few."""

    def __init__(self, max_nodes: int) -> None:
        self.allowed = _BYTES_PER_NODE * max(max_nodes, MAX_WALKED_NODES)
        self.held = 0
        self.next_depth = _FIRST_DEPTH
        self._depth = 0

    def add_levels(self, parent: object, state: object, keys: tuple[object, object]) -> None:
        """Count the levels down to `next_depth` as if each were like this state and its parent."""
        shared: set[int] = set()
        _size(parent, shared)
        level = _BYTES_PER_LEVEL + _size(state, shared) + _size(keys, set()) // 2
        self.held += level * (self.next_depth - self._depth)
        self._depth = self.next_depth
        self.next_depth += self.next_depth // 8


def _size(root: object, seen: set[int]) -> int:
    """Return the bytes of all that `root` holds and `seen` does not, and add it to `seen`."""
    total, pending = 0, [root]
    while pending:
        item = pending.pop()
        if id(item) not in seen and not isinstance(item, (type, ModuleType, FunctionType)):
            seen.add(id(item))
            total += sys.getsizeof(item)
            pending += gc.get_referents(item)
    return total
