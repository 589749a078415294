"""Decision processes: from arrays, tables and Gymnasium."""

from regretless.planning._model.environments import from_gymnasium
from regretless.planning._model.mdp import MDP
from regretless.planning._model.tables import read

__all__ = ["MDP", "from_gymnasium", "read"]
