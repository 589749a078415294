"""The method for games with too many coalitions to go through."""

from regretless._core.question import Method, Proposer
from regretless.sharing._checkers.intervals import Tally
from regretless.sharing._sampling.orders import Sampling, random_orders

METHODS: tuple[Proposer[Sampling, tuple[Tally, int] | None], ...] = (
    Method(
        name="sampling",
        question="shapley",
        run=random_orders,
        source="Castro, Gomez and Tejada 2009",
        follows="after",
        accepts="any game",
        certifies="confidence intervals for all shares at once",
    ),
)
