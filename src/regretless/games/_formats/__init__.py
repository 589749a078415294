"""The files that hold games, and answers to them."""

from regretless._io.options import MAX_CELLS
from regretless.games._formats.answers import read_answer
from regretless.games._formats.files import read, write
from regretless.games._formats.placing import Answer

__all__ = ["MAX_CELLS", "Answer", "read", "read_answer", "write"]
