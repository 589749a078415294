"""OLD PATH: use `_core.view` and `_io.display`."""

from regretless._core.view import Label, Sentence, duration
from regretless._io.display import fitted, shortened, width

__all__ = ["Label", "Sentence", "duration", "fitted", "shortened", "width"]
