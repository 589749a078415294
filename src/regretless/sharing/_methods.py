"""Every method of the area."""

from regretless._core.question import Listing
from regretless.sharing._expected import catalogue as expected
from regretless.sharing._goods import catalogue as goods
from regretless.sharing._rules import catalogue as rules
from regretless.sharing._sampling import catalogue as sampling
from regretless.sharing._structured import catalogue as structured

METHODS: tuple[Listing, ...] = (
    *rules.METHODS,
    *structured.METHODS,
    *sampling.METHODS,
    *expected.METHODS,
    *goods.METHODS,
)
