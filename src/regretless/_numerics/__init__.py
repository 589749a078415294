"""Numerical building blocks that know nothing of any one kind of problem."""
