"""A Bayesian game is a tree, so it has no methods of its own."""

from regretless._core.catalogue import Listing

METHODS: tuple[Listing, ...] = ()
