"""Every method of the area."""

from regretless._core.question import Listing
from regretless.training._fewshot import catalogue as fewshot
from regretless.training._masks import catalogue as masks
from regretless.training._optimizers import catalogue as optimizers

METHODS: tuple[Listing, ...] = (
    *masks.METHODS,
    *optimizers.METHODS,
    *fewshot.METHODS,
)
