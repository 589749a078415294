"""Methods that propose one Nash equilibrium."""
