"""The method for logit equilibria."""

from regretless._core.catalogue import Method
from regretless.games._nash.derivatives import MOST_ACTIONS
from regretless.games._quantal.tracing import Proposal, Task, principal_branch

METHODS: tuple[Method[Task, Proposal], ...] = (
    Method(
        name="principal_branch",
        question="quantal",
        propose=principal_branch,
        source="McKelvey and Palfrey 1995; Turocy 2005",
        follows="after",
        accepts=f"tables with any number of players and up to {MOST_ACTIONS:,} actions in all",
        certifies="distance from the logit response",
    ),
)
