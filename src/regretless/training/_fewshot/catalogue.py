"""The two versions of the method. They share a loss, and differ in how they find regions."""

from regretless._core.question import Listing

METHODS = tuple(
    Listing(
        name=name,
        question="compare_few_shot",
        source="Nguyen et al. 2025",
        follows="after",
        accepts=f"real and synthetic examples, clustered {when}",
        certifies="nothing",
    )
    for name, when in (("protoaug", "once"), ("protoaug_light", "batch by batch"))
)
