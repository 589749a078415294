"""The methods for the expected core."""

from collections.abc import Callable, Iterator

import numpy as np

from regretless._core.question import Method, Proposer
from regretless.sharing._expected.methods import Proposal, Task, until_certified, until_printed_rule


def _row(
    name: str,
    propose: Callable[[Task, np.random.Generator], Iterator[Proposal]],
    accepts: str,
    source: str,
) -> Proposer[Task, Proposal]:
    return Method(
        name=name,
        question="expected_core",
        run=propose,
        source=source,
        follows="text" if propose is until_printed_rule else "after",
        accepts=accepts,
        certifies="any group's expected gain from leaving",
    )


_CONVEX, _PAPER = "samples of a convex game", "Tran et al. 2024"

METHODS = (
    _row("all_coalitions", until_certified, "samples of every coalition", "Hoeffding 1963"),
    _row("common_points", until_certified, _CONVEX, _PAPER),
    _row("common_points_printed", until_printed_rule, _CONVEX, _PAPER),
)
