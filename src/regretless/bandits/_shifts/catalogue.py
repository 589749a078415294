"""The methods that allow for global shifts."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question=question,
        source="Srisawad, Branke and Tran-Thanh 2024",
        follows="after",
        accepts=accepts,
        certifies="the chosen arm's shortfall, approximately, at one look",
    )
    for name, question, accepts in (
        ("least_squares", "compare_arms", "a table of arm, environment and reward"),
        ("linlucb", "choose", "an environment's label as the context"),
        ("round_robin_ols", "choose", "an environment's label as the context"),
    )
)
