"""The comparisons for logs without probabilities. Those with them use the sequences."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question="analyze",
        source=source,
        follows="after",
        accepts=accepts,
        certifies="the loss from shipping the leader, approximately and for one look",
    )
    for name, accepts, source in (
        ("shift_adjusted", "logs with periods", "Yates 1934 and White 1980"),
        ("pooled_means", "any log", "Welch 1947"),
    )
)
