"""Cooperative games given coalition by coalition, and their files."""
