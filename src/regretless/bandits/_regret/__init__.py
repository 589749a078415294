"""Regret minimisation: policies that earn as much as they can while they learn."""

from regretless._core.question import Question
from regretless.bandits._regret.methods import METHODS

QUESTION = Question(methods=METHODS)
