"""The program most likely to be right, when the tests are unreliable too."""

from regretless.answers._code.choice import ProgramChoice
from regretless.answers._code.question import best_program
from regretless.answers._code.running import pass_matrix

__all__ = ["ProgramChoice", "best_program", "pass_matrix"]
