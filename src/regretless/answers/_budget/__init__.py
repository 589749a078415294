"""Plan how to spend tokens, from recorded samples."""
