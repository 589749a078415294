"""Experiments, in words and as pages."""
