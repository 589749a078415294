"""`solve` and `verify` for each value of `--concept` that has flags of its own."""
