"""Share a cost, a gain, a set of goods or a location fairly, and show why nobody can object."""

from regretless.sharing._check import check
from regretless.sharing._coalitions.game import CoalitionGame, read
from regretless.sharing._questions import banzhaf, least_core, nucleolus, prenucleolus, shapley
from regretless.sharing._split import Claim, Complaint, Split

__all__ = ["Claim", "CoalitionGame", "Complaint", "Split", "banzhaf", "check", "least_core", "nucleolus", "prenucleolus", "read", "shapley"]
from regretless.sharing._goods import *  # noqa
from regretless.sharing._locations import *  # noqa
from regretless.sharing._structured import *  # noqa
from regretless.sharing._sampling import *  # noqa
from regretless.sharing._expected import *  # noqa
