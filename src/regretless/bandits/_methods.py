"""Every method and policy of the area."""

from regretless._core.catalogue import Listing
from regretless.bandits._earning import catalogue as earning
from regretless.bandits._simulation.question import SIMULATION

METHODS: tuple[Listing, ...] = (
    *earning.METHODS,
    SIMULATION,
)
