"""The methods of market-based agents."""

from regretless._core.question import Listing

_PAPER = "Sudhir and Tran-Thanh 2025"
_GAP = "duality gap"


def _row(name: str, question: str, source: str, accepts: str, certifies: str) -> Listing:
    return Listing(
        name=name,
        question=question,
        source=source,
        follows="after",
        accepts=accepts,
        certifies=certifies,
    )


METHODS = (
    _row(
        "deep_market",
        "DeepMarket",
        _PAPER,
        "an MDP, a simulator or an environment",
        "in an MDP, the policy's gap",
    ),
    _row("wide_market", "WideMarket", _PAPER, "producers with concave valuations", _GAP),
    _row("price_bisection", "clear_goods", "Walras 1874", "powers, with ample wealth", _GAP),
    _row("cutting_planes", "clear_goods", "Kelley 1960", "any concave valuations", _GAP),
)
