"""Every method of the area."""

from regretless._core.catalogue import Listing
from regretless.answers._budget import catalogue as budget
from regretless.answers._code import catalogue as code
from regretless.answers._safety import catalogue as safety
from regretless.answers._voting import catalogue as voting

METHODS: tuple[Listing, ...] = (*safety.METHODS, *code.METHODS, *voting.METHODS, *budget.METHODS)
