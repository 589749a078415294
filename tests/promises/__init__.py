"""What the manual of the last release showed, and the files that it wrote.

`tests/test_promises.py` checks that all of it still works. `make promises` records a new release.
"""

from functools import cache
from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDED = Path(__file__).parent / "recorded"


@cache
def manual():
    """Return the text of the pages that are written for users."""
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    return "".join(page.read_text("utf-8") for page in pages if page.stem != "architecture")
