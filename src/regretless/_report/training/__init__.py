"""Pages for training strategies."""
