"""Words and pages for markets."""
