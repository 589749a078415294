"""The methods of adaptive search."""

from collections.abc import Callable, Iterator
from typing import Any

from regretless._core.question import Method, Proposer, always
from regretless.planning._search.trees import (
    Nodes,
    Task,
    every_tree,
    most_informative,
    search_rollout,
)


def _row(
    propose: Callable[[Task, Any], Iterator[Nodes]],
    source: str,
    auto: Callable[[Task], bool] = always,
) -> Proposer[Task, Nodes]:
    return Method(
        name=propose.__name__,
        question="adaptive_search",
        source=source,
        follows="after",
        accepts="any table of tests",
        certifies="expected cost above the best tree's",
        run=propose,
        auto=auto,
    )


def _small(task: Task) -> bool:
    hypotheses, tests = len(task.problem._leaders), len(task.problem.tests)
    return min(2**hypotheses, 3**tests) * tests <= 200_000 and hypotheses <= 64


METHODS = (
    _row(most_informative, "Shannon 1948"),
    _row(search_rollout, "Bhambri, Bhattacharjee and Bertsekas 2022"),
    _row(every_tree, "Garey 1972", _small),
)
