"""The rules that split the worth of a cooperative game."""
