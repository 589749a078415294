"""Simulations of bandits, in words and as a page."""
