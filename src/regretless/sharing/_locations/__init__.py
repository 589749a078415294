"""Where to put a facility."""

from regretless.sharing._locations.mechanisms import audit_mechanism
from regretless.sharing._locations.placement import Placement, locate

__all__ = ["Placement", "audit_mechanism", "locate"]
