"""OLD PATH: a question's view does this."""
