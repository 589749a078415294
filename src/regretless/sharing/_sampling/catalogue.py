"""The method for games with too many coalitions to go through."""

from regretless._core.catalogue import Method
from regretless.sharing._sampling.orders import random_orders

METHODS = (
    Method(
        name="sampling",
        question="shapley",
        propose=random_orders,
        source="Castro, Gomez and Tejada 2009",
        follows="after",
        accepts="any game",
        certifies="confidence intervals for all shares at once",
    ),
)
