"""The server behind `regretless serve`. `access` needs no extra; the other modules do."""

from regretless._core.errors import require_extra


def require() -> None:
    """Fail now if a library is missing, rather than at the first visit to the dashboard."""
    require_extra("server", "fastapi", "uvicorn", "jinja2", "matplotlib")
