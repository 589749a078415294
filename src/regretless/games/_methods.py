"""The catalogue of every question about games."""

from regretless._core.question import Listing
from regretless.games import _all_nash, _nash, _pure_nash
from regretless.games._tree_nash import catalogue as trees

METHODS: tuple[Listing, ...] = (
    *_nash.METHODS,
    *trees.METHODS,
    *_all_nash.METHODS,
    *_pure_nash.METHODS,
)
