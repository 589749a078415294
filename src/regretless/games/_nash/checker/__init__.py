"""Judges of Nash equilibria: regret in a tree, lists of equilibria, and who could deviate."""
