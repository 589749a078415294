"""The page behind `--report`: one HTML file with no script and nothing to fetch.

The modules here know no kind of problem. Each area has a subpackage that fills a `Page`.
"""

from regretless._core.errors import require_extra


def require() -> None:
    """Fail now if the report's libraries are missing, rather than after a long solve."""
    require_extra("report", "jinja2", "matplotlib")
