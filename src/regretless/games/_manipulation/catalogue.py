"""The rows for offers."""

from regretless._core.question import Listing, Method
from regretless.games._manipulation.knapsack import knapsack

_SOURCE = "Srisawad, Branke and Tran-Thanh 2025"

KNAPSACK = Method(
    name="knapsack",
    question="optimal_offer",
    source=_SOURCE,
    follows="after",
    accepts="incentive games with known weights",
    certifies="regret of the offer",
    run=knapsack,
)
POLICIES = ("long_eu", "eu")
METHODS = (
    KNAPSACK,
    *(
        Listing(
            name=name,
            question="offer",
            source=_SOURCE,
            follows="after",
            accepts="repeated incentive games",
            certifies="regret of each offer",
        )
        for name in POLICIES
    ),
)
