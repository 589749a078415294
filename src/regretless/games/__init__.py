"""Games: the best way to play against others who also play their best."""

from regretless.games._all_nash import all_nash
from regretless.games._check import check
from regretless.games._equilibria import Equilibria
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium, Regularisation
from regretless.games._formats import read, write
from regretless.games._nash import nash
from regretless.games._pure_equilibria import PureEquilibria
from regretless.games._pure_nash import pure_nash
from regretless.games._strategic import StrategicGame
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame

__all__ = [
    "Equilibria",
    "Equilibrium",
    "ExactEquilibrium",
    "ExactExtensiveEquilibrium",
    "ExtensiveEquilibrium",
    "ExtensiveGame",
    "PureEquilibria",
    "Regularisation",
    "StrategicGame",
    "all_nash",
    "check",
    "nash",
    "pure_nash",
    "read",
    "write",
]
