"""Markov decision processes (MDPs), which every question of the area but the search shares."""
