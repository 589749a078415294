"""Judges of splits, allocations and locations. They import no method."""
