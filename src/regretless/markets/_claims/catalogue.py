"""The ways to settle, bound and price a claim."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question=question,
        source="Sudhir and Tran-Thanh 2024",
        follows="after",
        accepts=accepts,
        certifies=certifies,
    )
    for name, question, accepts, certifies in (
        ("ranged_game", "play_claim", "a claim and two strategies", "who won, by replay"),
        ("strategy_bracket", "claim_bracket", "random claims", "width of the bracket"),
        ("program_market", "ClaimMarket", "claims and traders", "money unaccounted for"),
    )
)
