"""Games: the best way to play against others who also play their best."""

from regretless.games._all_nash import all_nash
from regretless.games._check import check
from regretless.games._equilibria import Equilibria
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium, Regularisation
from regretless.games._formats import read, write
from regretless.games._one_nash import nash
from regretless.games._pure_equilibria import PureEquilibria
from regretless.games._pure_nash import pure_nash
from regretless.games._strategic import StrategicGame
from regretless.games._trees.builtin import kuhn_poker, leduc_poker, liars_dice
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.openspiel import from_openspiel
from regretless.games._trees.reduced import to_strategic
from regretless.games._trees.rules import Rules

__all__ = [
    "CHANCE",
    "Equilibria",
    "Equilibrium",
    "ExactEquilibrium",
    "ExactExtensiveEquilibrium",
    "ExtensiveEquilibrium",
    "ExtensiveGame",
    "PureEquilibria",
    "Regularisation",
    "Rules",
    "StrategicGame",
    "all_nash",
    "check",
    "from_openspiel",
    "kuhn_poker",
    "leduc_poker",
    "liars_dice",
    "nash",
    "pure_nash",
    "read",
    "to_strategic",
    "write",
]
