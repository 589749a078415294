"""B4 and the simple rules to compare it with. Each scores the groups of identical rows."""

from collections import Counter
from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from math import lgamma, sqrt
from operator import mul
from typing import NamedTuple

import numpy as np

from regretless._core.question import Method
from regretless.answers._code.model import Rows

_WORTH_AN_ARRAY = 300


class Groups(NamedTuple):
    """The distinct rows in order of appearance, with their programs and passed tests counted."""

    rows: Rows
    sizes: list[int]
    passed: list[int]


class Scoring(NamedTuple):
    """A method's name, and the priors that B4 uses."""

    method: str
    alpha: float
    beta: float


def grouped(rows: Rows) -> Groups:
    """Gather the programs that no test tells apart."""
    sizes = Counter(rows)
    passed = [int.from_bytes(row).bit_count() for row in sizes]
    return Groups(list(sizes), list(sizes.values()), passed)


def _shared_passes(groups: Groups) -> list[int]:
    """Per group, the passes by all programs on the tests that the group passes."""
    rows, sizes, _ = groups
    if len(rows) * len(rows[0]) < _WORTH_AN_ARRAY:
        columns = [sum(compress(sizes, column)) for column in zip(*rows, strict=True)]
        return [sum(compress(columns, row)) for row in rows]
    table = np.frombuffer(b"".join(rows), np.uint8).reshape(len(rows), -1)
    # Unlike a matrix product, einsum widens the bytes a buffer at a time.
    totals = np.einsum("i,ij->j", np.array(sizes, np.int64), table)
    return list(np.einsum("ij,j->i", table, totals).tolist())


@lru_cache(maxsize=4096)  # Small tasks keep meeting the same few counts.
def _log_beta(a: float, b: float) -> float:
    return lgamma(a) + lgamma(b) - lgamma(a + b)


def _b4(groups: Groups, scoring: Scoring) -> list[float]:
    """The log posterior, up to a constant, that a group's programs and passed tests are right."""
    _, alpha, beta = scoring
    programs, tests = sum(groups.sizes), len(groups.rows[0])
    total = sum(map(mul, groups.sizes, groups.passed))
    scores = []
    for k, m, shared in zip(groups.sizes, groups.passed, _shared_passes(groups), strict=True):
        others, on_right, on_wrong = programs - k, shared - k * m, total - shared
        scores.append(
            _log_beta(k + alpha, others + 1)
            + _log_beta(m + alpha, tests - m + 1)
            + _log_beta(on_right + 1, others * m - on_right + 1)
            + _log_beta(on_wrong + 1, others * (tests - m) - on_wrong + beta)
        )
    return scores


Score = Callable[[Groups, Scoring], list[float]]
_ROWS: tuple[tuple[str, str, Score], ...] = (
    ("b4", "Chen et al. 2024", _b4),
    ("codet", "Chen et al. 2022", lambda g, _: list(map(mul, g.passed, map(sqrt, g.sizes)))),
    ("maxpass", "Chen et al. 2024", lambda g, _: list(map(float, g.passed))),
    ("mbr_exec", "Shi et al. 2022", lambda g, _: list(map(float, g.sizes))),
)
RULES = {
    name: Method(
        name=name,
        question="best_program",
        run=run,
        source=source,
        accepts="a pass matrix" + ", as a baseline" * (name != "b4"),
        certifies="nothing",
    )
    for name, source, run in _ROWS
}
