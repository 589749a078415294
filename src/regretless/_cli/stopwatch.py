"""`--time-limit` covers the whole command: loading the library and reading the file too."""

import time

_LEAST_SECONDS = 0.1

_started = time.perf_counter()


def start() -> None:
    """Mark the start of a command."""
    global _started
    _started = time.perf_counter()


def remaining(limit: float | None, since: float | None = None) -> float | None:
    """Return the time left for solving; enough for a small problem even if loading took it all."""
    if limit is None:
        return None
    return max(limit - (time.perf_counter() - (since or _started)), min(limit, _LEAST_SECONDS))
