"""Bandits with knapsacks: pulls use up resources, or replenish them."""

from regretless._core.question import Question
from regretless.bandits._knapsacks.methods import METHODS

QUESTION = Question(methods=METHODS)
