"""Every method of the area."""

from regretless._core.catalogue import Listing
from regretless.training._fewshot import catalogue as fewshot
from regretless.training._masks import catalogue as masks
from regretless.training._optimisers import catalogue as optimisers

METHODS: tuple[Listing, ...] = (
    *masks.METHODS,
    *optimisers.METHODS,
    *fewshot.METHODS,
)
