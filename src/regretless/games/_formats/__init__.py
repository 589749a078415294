"""The files that hold games, and answers to them."""
