"""Words and pages about policies."""
