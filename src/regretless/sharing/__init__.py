"""Share a cost, a gain, a set of goods or a location fairly, and show why nobody can object."""

from regretless.sharing._bargaining import Bargainer
from regretless.sharing._check import check
from regretless.sharing._coalitions.game import CoalitionGame, read
from regretless.sharing._coalitions.split import Complaint, Split, WeightedGroup
from regretless.sharing._expected import expected_core
from regretless.sharing._goods import divide, maximin_shares
from regretless.sharing._goods.model import Division, MaximinShares, Points
from regretless.sharing._goods.tables import read_points
from regretless.sharing._locations import Placement, audit_mechanism, locate
from regretless.sharing._online import OnlineDivider
from regretless.sharing._splits import banzhaf, least_core, nucleolus, prenucleolus, shapley
from regretless.sharing._splits.model import Airport, Bankruptcy, WeightedVoting

__all__ = [
    "Airport",
    "Bankruptcy",
    "Bargainer",
    "CoalitionGame",
    "Complaint",
    "Division",
    "MaximinShares",
    "OnlineDivider",
    "Placement",
    "Points",
    "Split",
    "WeightedGroup",
    "WeightedVoting",
    "audit_mechanism",
    "banzhaf",
    "check",
    "divide",
    "expected_core",
    "least_core",
    "locate",
    "maximin_shares",
    "nucleolus",
    "prenucleolus",
    "read",
    "read_points",
    "shapley",
]
