"""TODO."""

METHODS = ()
