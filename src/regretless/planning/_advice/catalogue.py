"""The methods of giving advice."""

from regretless._core.question import Listing, Method
from regretless.planning._advice.plans import adherence_aware

_SOURCE = "Chen, Li, Sun and Wang 2024"
_ACCEPTS = "a discount or a horizon"

PLANNER = Method(
    name="adherence_aware",
    question="advise",
    source=_SOURCE,
    follows="after",
    accepts=_ACCEPTS,
    certifies="loss against the best advice",
    run=adherence_aware,
)
METHODS = (
    PLANNER,
    Listing(
        name="optimistic_adherence",
        question="AdviceLearner",
        source=_SOURCE,
        follows="after",
        accepts=_ACCEPTS,
        certifies="intervals for adherence",
    ),
)
