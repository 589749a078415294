"""Every method and policy of the area."""

from regretless._core.question import Listing
from regretless.bandits._best_arm import catalogue as best_arm
from regretless.bandits._duels import catalogue as duels
from regretless.bandits._earning import catalogue as earning
from regretless.bandits._knapsacks import catalogue as knapsacks
from regretless.bandits._shifts import catalogue as shifts
from regretless.bandits._simulation.question import SIMULATION
from regretless.bandits._symmetry import catalogue as symmetry

METHODS: tuple[Listing, ...] = (
    *earning.METHODS,
    *best_arm.METHODS,
    *shifts.METHODS,
    *symmetry.METHODS,
    *knapsacks.METHODS,
    *duels.METHODS,
    SIMULATION,
)
