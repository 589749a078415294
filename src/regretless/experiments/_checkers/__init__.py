"""Intervals, certificates and alarms, computed from totals and blind to the allocation."""
