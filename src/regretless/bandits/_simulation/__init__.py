"""Run policies against environments whose truth is known, on common random numbers."""
