"""Game trees: the problem type, its flat arrays, and the ways to build one."""
