"""The confidence sequences."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question="experiment",
        source=source,
        follows="after",
        accepts=accepts,
        certifies="the loss from shipping the leader, at any time and under drift",
    )
    for name, accepts, source in (
        ("overlap_sequence", "every arm's probability", "Howard et al. 2021"),
        (
            "inverse_probability_sequence",
            "the chosen arm's probability",
            "Waudby-Smith et al. 2022",
        ),
    )
)
