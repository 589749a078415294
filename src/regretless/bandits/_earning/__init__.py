"""Policies that earn as much as they can while they learn."""
