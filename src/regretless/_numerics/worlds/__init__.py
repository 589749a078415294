"""Run a decision process step by step, whether it is a function or a table."""
