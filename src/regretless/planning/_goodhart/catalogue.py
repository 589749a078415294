"""The methods for a proxy reward."""

from regretless._core.question import Method
from regretless.planning._goodhart.path import early_stop
from regretless.planning._goodhart.robust import worst_case

FALL = "fall in any true return along the path"
SHORTFALL = "sure gain below the best policy's"

EARLY_STOP, WORST_CASE = METHODS = tuple(
    Method(
        name=propose.__name__,
        question=question,
        source="Karwowski and others 2024",
        follows="after",
        accepts="a discount",
        certifies=certifies,
        run=propose,
    )
    for propose, question, certifies in (
        (early_stop, "optimize_proxy", FALL),
        (worst_case, "worst_case_policy", SHORTFALL),
    )
)
