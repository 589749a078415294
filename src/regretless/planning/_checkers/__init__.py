"""Judges of policies and values. They import no method."""
