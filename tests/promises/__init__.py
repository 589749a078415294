"""What a release promises: its names, flags and JSON keys, as they are and as they were recorded.

`tests/test_promises.py` compares the two. `make promises` adds what is new to the records.
"""

from pathlib import Path

ROOT = Path(__file__).parents[2]
RECORDED = Path(__file__).parent / "recorded"
