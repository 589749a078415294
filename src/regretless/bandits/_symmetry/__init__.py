"""Linear bandits whose weights come in a few unknown groups of equal value."""

from regretless._core.question import Question
from regretless.bandits._symmetry.methods import METHODS

QUESTION = Question(methods=METHODS)
