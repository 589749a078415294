"""Duelling bandits, which learn from which of two arms was preferred."""

from regretless._core.question import Question
from regretless.bandits._duels.methods import METHODS

QUESTION = Question(methods=METHODS)
