"""The methods that need only a simulator."""

from regretless._core.question import Listing

METHODS = (
    Listing(
        name="uct",
        question="tree_search",
        source="Kocsis and Szepesvari 2006; Aldana Guerra 2024",
        follows="after",
        accepts="simulators with hashable states",
        certifies="nothing from a simulator; the loss from the start, given an MDP",
    ),
    Listing(
        name="paired_rollout",
        question="rollout",
        source="Tesauro and Galperin 1996",
        follows="after",
        accepts="simulators, with any base policy",
        certifies="no loss against the base policy (statistical)",
    ),
    Listing(
        name="discounted_reduction",
        question="sampled_policy",
        source="Wang, Blanchet and Glynn 2024",
        follows="after",
        accepts="simulators whose states can be listed",
        certifies="loss in average reward (statistical)",
    ),
    Listing(
        name="truncated_runs",
        question="estimate_value",
        source="Poiani, Metelli and Restelli 2023",
        follows="after",
        accepts="simulators with a discount or a horizon",
        certifies="error of the value (statistical)",
    ),
)
