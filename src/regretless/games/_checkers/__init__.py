"""Checkers judge answers on the game as the user gave it. They import no solver."""
