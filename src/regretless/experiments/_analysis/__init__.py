"""The analysis of a test that was run elsewhere, from its log."""

from regretless.experiments._analysis.question import Analysis, analyze

__all__ = ["Analysis", "analyze"]
