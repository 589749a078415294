"""Games: the best way to play against others who also play their best."""

from typing import TYPE_CHECKING

from regretless._core.lazy import on_first_use
from regretless.games._bayesian import bayesian_game
from regretless.games._check import check
from regretless.games._equilibria import Equilibria, PureEquilibria
from regretless.games._equilibrium import Equilibrium, ExactEquilibrium, Regularization, Welfare
from regretless.games._formats.files import read, write
from regretless.games._nash import all_nash, nash, pure_nash
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.public import DEAL
from regretless.games._ranges.rules import RangeRules, Showdown
from regretless.games._strategic import StrategicGame
from regretless.games._trees.builtin import kuhn_poker, leduc_poker, liars_dice
from regretless.games._trees.conversions import to_strategic
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame, Rules
from regretless.games._trees.nodes import Node
from regretless.games._trees.openspiel import from_openspiel

if TYPE_CHECKING:
    from regretless.games._correlated import (
        CorrelatedEquilibrium,
        CostLimit,
        coarse_correlated,
        correlated,
    )
    from regretless.games._dominance import Dominance, Elimination, dominance
    from regretless.games._evolution import (
        ReplicatorPath,
        StableStrategies,
        TestedMix,
        replicator,
        stable_strategies,
    )
    from regretless.games._incentives import (
        ContradictionError,
        IncentiveGame,
        IncentiveLeader,
        Offer,
        optimal_offer,
    )
    from regretless.games._klevel import KLevelChoice, guessing_depth, k_level
    from regretless.games._levels import Levels, ModelFit, Reply, levels
    from regretless.games._oracle import OracleEquilibrium, oracle_nash
    from regretless.games._quantal import QuantalEquilibrium, quantal
    from regretless.games._ranges.equilibrium import RangeEquilibrium
    from regretless.games._ranges.holdem import holdem
    from regretless.games._ranges.play import Play
    from regretless.games._ranking import Ranking, rank
    from regretless.games._response import BestResponse, best_response
    from regretless.games._sampled import sampled_nash
    from regretless.games._sinks import SinkEquilibria, sink
    from regretless.games._stackelberg import (
        Commitment,
        Coverage,
        SecurityGame,
        read_targets,
        stackelberg,
    )
    from regretless.games._stochastic import StationaryEquilibrium, StochasticGame, stochastic_nash

__all__ = [
    "CHANCE",
    "DEAL",
    "BestResponse",
    "Commitment",
    "ContradictionError",
    "CorrelatedEquilibrium",
    "CostLimit",
    "Coverage",
    "Dominance",
    "Elimination",
    "Equilibria",
    "Equilibrium",
    "ExactEquilibrium",
    "ExactExtensiveEquilibrium",
    "ExtensiveEquilibrium",
    "ExtensiveGame",
    "IncentiveGame",
    "IncentiveLeader",
    "KLevelChoice",
    "Levels",
    "ModelFit",
    "Node",
    "Offer",
    "OracleEquilibrium",
    "Play",
    "PureEquilibria",
    "QuantalEquilibrium",
    "RangeEquilibrium",
    "RangeGame",
    "RangeRules",
    "Ranking",
    "Regularization",
    "ReplicatorPath",
    "Reply",
    "Rules",
    "SecurityGame",
    "Showdown",
    "SinkEquilibria",
    "StableStrategies",
    "StationaryEquilibrium",
    "StochasticGame",
    "StrategicGame",
    "TestedMix",
    "Welfare",
    "all_nash",
    "bayesian_game",
    "best_response",
    "check",
    "coarse_correlated",
    "correlated",
    "dominance",
    "from_openspiel",
    "guessing_depth",
    "holdem",
    "k_level",
    "kuhn_poker",
    "leduc_poker",
    "levels",
    "liars_dice",
    "nash",
    "optimal_offer",
    "oracle_nash",
    "pure_nash",
    "quantal",
    "rank",
    "read",
    "read_targets",
    "replicator",
    "sampled_nash",
    "sink",
    "stable_strategies",
    "stackelberg",
    "stochastic_nash",
    "to_strategic",
    "write",
]

_ON_FIRST_USE = {
    "_correlated": "CorrelatedEquilibrium CostLimit coarse_correlated correlated",
    "_dominance": "Dominance Elimination dominance",
    "_evolution": "ReplicatorPath StableStrategies TestedMix replicator stable_strategies",
    "_incentives": "ContradictionError IncentiveGame IncentiveLeader Offer optimal_offer",
    "_klevel": "KLevelChoice guessing_depth k_level",
    "_levels": "Levels ModelFit Reply levels",
    "_oracle": "OracleEquilibrium oracle_nash",
    "_quantal": "QuantalEquilibrium quantal",
    "_ranges.equilibrium": "RangeEquilibrium",
    "_ranges.holdem": "holdem",
    "_ranges.play": "Play",
    "_ranking": "Ranking rank",
    "_response": "BestResponse best_response",
    "_sampled": "sampled_nash",
    "_sinks": "SinkEquilibria sink",
    "_stackelberg": "Commitment Coverage SecurityGame read_targets stackelberg",
    "_stochastic": "StationaryEquilibrium StochasticGame stochastic_nash",
}
"""These load late, so that solving a small game starts quickly."""

if not TYPE_CHECKING:  # A type checker would accept any name at all.
    __getattr__, __dir__ = on_first_use(globals(), _ON_FIRST_USE)
