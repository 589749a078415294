"""Every method of the area."""

from regretless._core.question import Listing
from regretless.answers._budget import catalogue as budget
from regretless.answers._code import catalogue as code
from regretless.answers._safety import catalogue as safety

METHODS: tuple[Listing, ...] = (*safety.METHODS, *code.METHODS, *budget.METHODS)
