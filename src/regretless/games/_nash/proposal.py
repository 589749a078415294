"""What the methods hand to the checker."""

from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers

Profile = tuple[Floats, ...]
"""Weights on each player's actions. They need not be normalised."""

Proposal = Profile | tuple[Numbers, ...]
"""A profile in floats, or in fractions from a method that works exactly."""
