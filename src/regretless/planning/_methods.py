"""Every method of the area."""

from regretless._core.question import Listing
from regretless.planning._advice import catalogue as advice
from regretless.planning._goodhart import catalogue as goodhart
from regretless.planning._optimal import catalogue as optimal
from regretless.planning._search import catalogue as search
from regretless.planning._simulated import catalogue as simulated

METHODS: tuple[Listing, ...] = (
    *optimal.METHODS,
    *simulated.METHODS,
    *search.METHODS,
    *advice.METHODS,
    *goodhart.METHODS,
)
