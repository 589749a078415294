"""The catalogue of every question about games."""

from typing import Any

from regretless._core.catalogue import Method
from regretless.games import _all_nash, _nash, _pure_nash

METHODS: tuple[Method[Any, Any], ...] = (*_nash.METHODS, *_all_nash.METHODS, *_pure_nash.METHODS)
