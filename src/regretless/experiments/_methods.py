"""Every method of the area."""

from regretless._core.question import Listing
from regretless.experiments._analysis import catalogue as analysis
from regretless.experiments._evidence import catalogue as evidence
from regretless.experiments._offpolicy import catalogue as offpolicy

METHODS: tuple[Listing, ...] = (*evidence.METHODS, *analysis.METHODS, *offpolicy.METHODS)
