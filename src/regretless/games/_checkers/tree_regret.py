"""What each player of a tree could gain by deviating alone, at any number of information sets.

As in a table, weights stand for themselves divided by their exact sum, here at each set.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial

import numpy as np

from regretless._core.run import Verdict
from regretless._numerics.arrays import ROUNDOFF, Floats, Objects, error_scale, frozen
from regretless._numerics.exact import Numbers, round_up
from regretless._numerics.parallel import in_threads
from regretless.games._checkers.best_response import Worth, with_hindsight, worth
from regretless.games._checkers.regret import Regret, Tolerance, certificate
from regretless.games._equilibrium import Regularization
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.tree import Tree

RELATIVE_TOLERANCE = 1e-6
THREADED_NODES = 500_000

_EXACT_IF_PASSED_NODES = 300
_EXACT_IF_IN_DOUBT_NODES = 20_000
_EXACT_DEPTH = 200


@dataclass(frozen=True)
class Standing:
    """The players' regrets. `best_reply` is a move at the set where most of a regret arises."""

    regrets: list[Regret]
    worst_subgame: list[float]
    """Per player, a bound on the regret in any subgame."""


def tolerance(tree: Tree, tol: float | None, relative: float = RELATIVE_TOLERANCE) -> Tolerance:
    """Return `tol` on total regret, or by default a share of each player's payoffs in play."""
    return Tolerance(tol, tree.payoffs, relative)


def standing(tree: Tree, profile: Numbers, allowed: Tolerance) -> Standing:
    """Bound every player's regret, exactly where that is cheap or floats cannot decide."""
    found = float_standing(tree, profile.floats)
    rough = found.regrets
    if not allowed.admits(rough, [regret.least for regret in rough]) or tree.depth > _EXACT_DEPTH:
        return found
    most_nodes = _EXACT_IF_IN_DOUBT_NODES if allowed.in_doubt(rough) else _EXACT_IF_PASSED_NODES
    if tree.infoset.size > most_nodes:
        return found
    return exact_standing(tree, _exact_probabilities(tree, profile))


def float_standing(tree: Tree, weights: Floats, temperature: float = 0.0) -> Standing:
    """Bound the regrets in floating point, with rounding included."""
    probability = np.concatenate([tree.decisions.normalised(weights), tree.chance.floats])
    one = partial(_float_regret, tree, probability, temperature)
    pairs = in_threads(one, range(len(tree.payoffs)), tree.infoset.size >= THREADED_NODES)
    return Standing([regret for regret, _ in pairs], [worst for _, worst in pairs])


def _float_regret(
    tree: Tree, probability: Floats, temperature: float, player: int
) -> tuple[Regret, float]:
    table, sizes = tree.payoffs[player], tree.decisions.sizes
    found = worth(tree, player, probability, table.centred.copy(), temperature)
    # A worth is a sum of payoffs whose weights add up to 1, so it errs by the roundings along
    # any one leaf's way to the root. Each level costs the normalising, products and sum of one
    # information set; each slot on the way costs its additions.
    additions = min(2 * tree.infoset.size, (2 * tree.depth + 1) * int(found.terms.max()))
    relative = (tree.depth * (2 * int(sizes.max(initial=0)) + 12) + additions + 4) * ROUNDOFF * 1.02
    heat = error_scale(temperature)
    entropy = heat * float(np.log(sizes).sum() + sizes.size)
    size = max(-table.low, table.high) + entropy
    doubt = 2 * (relative * size + table.error) if table.spread or temperature else 0.0
    gains = (found.best - found.played)[probability.size :]
    gain, payoff = max(float(gains[-1]), 0.0), float(found.played[-1]) + float(table.offset)
    regret = Regret(max(gain - doubt, 0.0), gain + doubt, _best_move(tree, found), payoff, doubt)
    if table.ordinary == table.spread:
        return regret, max(float(gains.max()), 0.0) + doubt
    # Moving each payoff by its own share of the rounding spares those in play the others' share.
    moved = (relative + 4 * ROUNDOFF) * (np.abs(table.centred) + entropy + table.underflow)
    moved += table.common_error
    above, below = (
        worth(tree, player, probability, table.centred + shift, temperature)
        for shift in (moved, -moved)
    )
    gains = (above.best - below.played)[probability.size :] * (1 + 2 * ROUNDOFF)
    least = max(float(below.best[-1] - above.played[-1]) * (1 - 2 * ROUNDOFF), 0.0)
    noise = float(above.played[-1] - below.played[-1] + above.best[-1] - below.best[-1]) / 2
    stakes = _stakes(tree, player, probability, float(found.played[-1]))
    regret = replace(regret, least=least, most=max(float(gains[-1]), 0.0), noise=noise)
    return replace(regret, stakes=stakes), max(float(gains.max()), 0.0)


def _stakes(tree: Tree, player: int, probability: Floats, played: float) -> float:
    """Hindsight is blind to payoffs that no choice changes, and the swing to those out of play."""
    payoffs = tree.payoffs[player].centred
    swing = float(worth(tree, player, probability, np.abs(payoffs - played)).played[-1])
    return min(max(with_hindsight(tree, player, probability, payoffs) - played, 0.0), swing)


def _best_move(tree: Tree, found: Worth) -> int:
    if not found.lost.size:
        return 0
    infoset = int(found.lost.argmax())
    first, end = tree.first_move[infoset : infoset + 2]
    return int(first + found.best[first:end].argmax())


def _exact_probabilities(tree: Tree, profile: Numbers) -> Objects:
    weights = profile.fractions()
    for span in tree.decisions.spans():
        weights[span] /= weights[span].sum()
    return weights


def exact_standing(tree: Tree, probabilities: Objects) -> Standing:
    """Compute the regrets in rational arithmetic."""
    probability = np.concatenate([probabilities, tree.chance.fractions()])
    regrets, worst = [], []
    for player, table in enumerate(tree.payoffs):
        found = worth(tree, player, probability, table.numbers.fractions())
        gains = (found.best - found.played)[probability.size :]
        gain, payoff = Fraction(gains[-1]), Fraction(found.played[-1])
        size, stakes = table.spread, 0.0
        if gain and table.ordinary < table.spread:
            rough = probability.astype(np.float64)
            size = float(worth(tree, player, rough, np.abs(table.centred)).played[-1])
            stakes = _stakes(tree, player, rough, float(payoff - table.offset))
        noise = 2 * tree.depth * ROUNDOFF * size if gain else 0.0
        least, most, move = -round_up(-gain), round_up(gain), _best_move(tree, found)
        regrets.append(Regret(least, most, move, float(payoff), noise, payoff, stakes))
        worst.append(round_up(Fraction(gains.max())))
    return Standing(regrets, worst)


def judge(tree: Tree, weights: Floats, allowed: Tolerance) -> Verdict[ExtensiveEquilibrium]:
    """Judge a profile of floats against the tolerance."""
    profile = frozen(tree.decisions.normalised(weights))
    return _verdict(tree, profile, standing(tree, Numbers(profile), allowed), allowed)


def _verdict(
    tree: Tree, profile: Floats, found: Standing, allowed: Tolerance
) -> Verdict[ExtensiveEquilibrium]:
    payoffs = tuple(regret.payoff for regret in found.regrets)
    perfect = allowed.admits(found.regrets, found.worst_subgame)
    return allowed.verdict(
        ExtensiveEquilibrium(tree.decisions, profile, payoffs, perfect), found.regrets
    )


def judge_exactly(tree: Tree, profile: Numbers) -> Verdict[ExtensiveEquilibrium] | None:
    """Pass a profile of fractions if it is an equilibrium; return None if it is not."""
    fractions = profile.fractions()
    mixes: Sequence[tuple[Fraction, ...]] = [tuple(fractions[s]) for s in tree.decisions.spans()]
    if any(min(mix) < 0 or sum(mix) != 1 for mix in mixes):
        return None
    found = exact_standing(tree, fractions)
    verdict = _verdict(tree, frozen(profile.floats.copy()), found, tolerance(tree, 0.0))
    payoffs = tuple(r.exact_payoff for r in found.regrets if r.exact_payoff is not None)
    exact = ExactExtensiveEquilibrium(tree.decisions.by_player(mixes), payoffs)
    return (
        replace(verdict, solution=replace(verdict.solution, exact=exact))
        if verdict.passed
        else None
    )


def judge_regularized(
    tree: Tree, weights: Floats, allowed: Tolerance, temperature: float
) -> Verdict[ExtensiveEquilibrium]:
    """Apply the tolerance at the temperature. The certificate stays that of the game itself."""
    plain = judge(tree, weights, allowed)
    soft = float_standing(tree, plain.solution._profile, temperature).regrets
    regularized = Regularization(temperature, certificate(soft).bound or 0.0)
    verdict = allowed.verdict(replace(plain.solution, regularized=regularized), soft)
    return replace(verdict, certificate=plain.certificate)
