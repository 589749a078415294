"""Methods that propose Nash equilibria of tables, and in `trees` those of game trees."""
