"""Judges of answers. They import no method."""
