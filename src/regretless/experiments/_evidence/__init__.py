"""The statistics of an experiment: totals, standings, allocation and planning. No storage."""

from regretless.experiments._evidence.goals import GOALS as GOALS
from regretless.experiments._evidence.goals import Goal as Goal
from regretless.experiments._evidence.goals import allocation as allocation
from regretless.experiments._evidence.planning import units_needed
from regretless.experiments._evidence.question import standings as standings
from regretless.experiments._evidence.solution import Alarm, ArmStanding, Standings
from regretless.experiments._evidence.totals import Evidence as Evidence

__all__ = ["Alarm", "ArmStanding", "Standings", "units_needed"]
