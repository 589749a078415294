"""Shapley values from random orders of the players."""

__all__: list[str] = []
