"""The ways to divide items."""

from regretless._core.question import Listing

_ROWS = (
    ("bin_completion", "maximin_shares", "goods or chores", "Korf 2003", "the maximin shares"),
    ("maximin_ratio", "divide", "goods or chores", "Botan et al. 2023", "the best maximin ratio"),
    ("nash_welfare", "divide", "goods", "Caragiannis et al. 2016", "the most Nash welfare"),
    ("online_maximin", "divide", "items in order", "Zhou, Bai and Wu 2023", "a maximin ratio"),
)

METHODS = tuple(
    Listing(
        name=name,
        question=question,
        source=source,
        follows="after",
        accepts=accepts,
        certifies=certifies,
    )
    for name, question, accepts, source, certifies in _ROWS
)
RULES = {"maximin": "maximin_ratio", "nash_welfare": "nash_welfare", "online": "online_maximin"}
