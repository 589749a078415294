"""The way to split a budget."""

from regretless._core.question import Listing

METHODS = (
    Listing(
        name="difficulty_bins",
        question="plan_budget",
        source="Snell et al. 2024",
        follows="after",
        accepts="recorded samples with the right answers",
        certifies="accuracy short of the best split",
    ),
)
