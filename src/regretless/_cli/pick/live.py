"""The flags that name a live endpoint."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from cyclopts import Parameter


@Parameter(name="*")
@dataclass(frozen=True, kw_only=True)
class Live:
    """Where to ask."""

    endpoint: str | None = None

    @property
    def workers(self) -> int:
        """How many tasks to run at once."""
        return 1

    @contextmanager
    def open(self) -> Iterator[Any]:
        """Give the endpoint, or None if none was named."""
        yield None
