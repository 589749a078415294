"""The pruners. Each scores every weight, and one threshold over all layers keeps the best."""

from regretless._core.question import Listing

_ANY = "linear and convolutional layers"
_WITH_DATA = f"{_ANY}, with labelled examples"
NEED_DATA = ("snip", "grasp")

METHODS = tuple(
    Listing(
        name=name,
        question="compare_masks",
        source=source,
        follows="after",
        accepts=accepts,
        certifies="nothing",
    )
    for name, source, accepts in (
        ("random", "Pham et al. 2025", _ANY),
        ("magnitude", "Han et al. 2015", _ANY),
        ("snip", "Lee et al. 2019", _WITH_DATA),
        ("grasp", "Wang et al. 2020", _WITH_DATA),
        ("synflow", "Tanaka et al. 2020", f"{_ANY}, with the shape of an input"),
    )
)
PRUNERS = tuple(row.name for row in METHODS)
