"""The optimisers for large batches. Their rows can be read without PyTorch."""

from regretless._core.lazy import deferred
from regretless._core.question import Method, Question

_SOURCES = {
    "TVLARS": "Do et al. 2023",
    "LARS": "You, Gitman and Ginsburg 2017",
    "LAMB": "You et al. 2020",
}

QUESTION = Question(
    methods=[
        Method(
            name=name.lower(),
            question=name,
            run=deferred(f"{__name__}.methods", name),
            source=source,
            accepts="PyTorch parameters",
            certifies="nothing",
        )
        for name, source in _SOURCES.items()
    ]
)
