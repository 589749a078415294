"""Judges of answers. They read tallies of pulls, and import no method."""
