"""Every method of the area."""

from regretless._core.question import Listing
from regretless.markets._agents import catalogue as agents
from regretless.markets._bidding import catalogue as bidding
from regretless.markets._claims import catalogue as claims

METHODS: tuple[Listing, ...] = (
    *bidding.METHODS,
    *agents.METHODS,
    *claims.METHODS,
)
