"""What a responder could still gain: the total regret of a game that pays nobody else."""

from dataclasses import replace
from functools import partial

from regretless._core.certificate import Audit
from regretless._numerics.arrays import frozen
from regretless._numerics.exact import Numbers
from regretless.games._checkers.regret import Regret, regrets, tolerance
from regretless.games._equilibrium import Equilibrium
from regretless.games._nash.checker import deviations
from regretless.games._nash.checker.trees import tree_regrets, tree_tolerance
from regretless.games._partial import only_for
from regretless.games._response.model import BestResponse, Task
from regretless.games._strategic import StrategicGame
from regretless.games._trees.equilibrium import ExtensiveEquilibrium

MEASURE = "the responder's regret"


def judge(task: Task, response: Numbers, tol: float | None) -> tuple[BestResponse, Audit]:
    """Judge the responder's part of `response`, which must hold probabilities."""
    game, decisions = task.others.game, task.others.decisions
    whole = task.others.over(response)
    floats = frozen(decisions.normalised(whole.floats))
    profile: Equilibrium | ExtensiveEquilibrium
    if isinstance(game, StrategicGame):
        mixes = [whole[span] for span in decisions.spans()]
        alone = game._paying(only_for([task.player], game._tables))
        allowed = tolerance(alone, tol)
        found = regrets(alone, mixes, allowed)
        payoffs = _payoffs(task, found, regrets(game, mixes, allowed))
        strategies = tuple(floats[span] for span in decisions.spans())
        profile = Equilibrium(game.players, game.actions, strategies, payoffs)
        audit = deviations.audit_of(found, allowed, partial(deviations.table_deviation, game))
    else:
        tree = replace(game._tree, payoffs=only_for([task.player], game._tree.payoffs))
        allowed = tree_tolerance(tree, tol)
        found = tree_regrets(tree, whole, allowed).regrets
        payoffs = _payoffs(task, found, tree_regrets(game._tree, whole, allowed).regrets)
        profile = ExtensiveEquilibrium(decisions, floats, payoffs, subgame_perfect=False)
        audit = deviations.audit_of(found, allowed, partial(deviations.tree_deviation, tree))
    audit = replace(audit, certificate=replace(audit.certificate, measure=MEASURE))
    return BestResponse(task.name, payoffs[task.player], profile), audit


def _payoffs(task: Task, alone: list[Regret], together: list[Regret]) -> tuple[float, ...]:
    """The responder's own payoff is taken from the pass that may have been exact."""
    together[task.player] = alone[task.player]
    return tuple(regret.payoff for regret in together)
