"""The optimisers for large batches."""

from regretless._core.question import Listing

_ROWS = (
    ("tvlars", "TVLARS", "Do et al. 2023"),
    ("lars", "LARS", "You, Gitman and Ginsburg 2017"),
    ("lamb", "LAMB", "You et al. 2020"),
)

METHODS = tuple(
    Listing(
        name=name,
        question=question,
        source=source,
        follows="after",
        accepts="PyTorch parameters",
        certifies="nothing",
    )
    for name, question, source in _ROWS
)
