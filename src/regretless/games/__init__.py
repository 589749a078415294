"""Games: the best way to play against others who also play their best."""

from regretless.games._equilibrium import Equilibrium, ExactEquilibrium
from regretless.games._strategic import StrategicGame

__all__ = ["Equilibrium", "ExactEquilibrium", "StrategicGame"]
