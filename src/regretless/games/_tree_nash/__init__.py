"""Methods that propose one Nash equilibrium of a tree."""
