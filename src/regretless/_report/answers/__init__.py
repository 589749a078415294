"""Pages about a language model's answers."""
