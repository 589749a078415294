"""What each player of a tree could gain by deviating alone, at any number of information sets.

As in a table, weights stand for themselves divided by their exact sum, here at each set.

Best responses take two passes. Going down, each node learns how likely the others are to bring it
about and what the player's own last move was. Coming up, leaves credit that move, and each
information set passes the worth of its best move on to the move before it. Both start afresh at
each subgame, which then counts as a leaf of the game around it. The same code runs on floats and on
Fractions.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.run import Verdict
from regretless._numerics.arrays import (
    ROUNDOFF,
    Flags,
    Floats,
    Indices,
    Indices32,
    Objects,
    error_scale,
    frozen,
)
from regretless._numerics.exact import Numbers, round_up
from regretless._numerics.jit import kernel, subroutine
from regretless._numerics.parallel import in_threads
from regretless.games._checkers.regret import Regret, Tolerance, certificate
from regretless.games._equilibrium import Regularization
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium
from regretless.games._trees.tree import SMALL_NODES, Tree

RELATIVE_TOLERANCE = 1e-6
THREADED_NODES = 500_000

_EXACT_IF_PASSED_NODES = 300
_EXACT_IF_IN_DOUBT_NODES = 20_000
_EXACT_DEPTH = 200


Values = NDArray[Any]


class _Nodes(NamedTuple):
    parent: Indices32
    move: Indices32
    infoset: Indices32
    outcome: Indices32
    subgame: Indices32
    mover: Indices32
    owner: Indices32
    first_move: Indices
    first_node: Indices


class Worth(NamedTuple):
    """One player's position. There is a slot per move, then one per subgame; the root's is last."""

    played: Values
    best: Values
    """Per slot: what follows is worth this much as played, and at best."""
    terms: Indices32
    """Per slot: how many numbers were added into it."""
    lost: Values
    """Per information set: the part of the regret in the whole game that arises there."""


def worth(
    tree: Tree, player: int, probability: Values, payoff: Values, temperature: float = 0.0
) -> Worth:
    """Evaluate a probability per move, chance included, against a payoff per outcome.

    With a temperature, each own decision also pays that many times its entropy. Subgames then
    no longer stand alone, so only the root's slot is filled.
    """
    subgame, dtype = tree.links.subgame, probability.dtype
    if temperature:
        subgame = np.where(np.arange(subgame.size) == 0, subgame, np.int32(-1))
    nodes = _Nodes(
        *(tree.links.parent, tree.links.move, tree.infoset, tree.outcome, subgame),
        *(tree.mover, tree.owner, tree.first_move, tree.first_node),
    )
    slots = probability.size + max(1, tree.subgames)
    played, best, lost = (np.zeros(size, dtype) for size in (slots, slots, tree.owner.size))
    found = Worth(played, best, np.zeros(slots, np.int32), lost)
    reach, weight = np.empty((2, subgame.size), dtype)
    reach[0] = weight[0] = 1
    slot = np.empty(subgame.size, np.int32)
    slot[0] = slots - 1
    run = _evaluate.in_python if dtype.hasobject else _evaluate
    run(nodes, player, probability, payoff, temperature, reach, weight, slot, found)
    return found


def with_hindsight(tree: Tree, player: int, probability: Floats, payoff: Floats) -> float:
    """Return the most that a player could expect if every earlier move were in plain view."""
    values = np.where(tree.outcome >= 0, payoff[tree.outcome], 0.0)
    own = np.append(tree.owner == player, False)[tree.infoset]
    values[own] = -np.inf
    _back_up(tree.links.parent, tree.links.move, own, probability, values)
    return float(values[0])


def node_values(tree: Tree, probability: Values, payoff: Values) -> Values:
    """Return the payoff that is expected from each node on."""
    values = np.where(tree.outcome >= 0, payoff[tree.outcome], 0)
    run = _back_up.in_python if values.dtype.hasobject else _back_up
    run(tree.links.parent, tree.links.move, np.zeros(values.size, bool), probability, values)
    return values


@kernel(small=10 * SMALL_NODES)
def _back_up(
    work: int, parent: Indices32, move: Indices32, own: Flags, probability: Values, values: Values
) -> None:
    for node in range(values.size - 1, 0, -1):
        above = parent[node]
        if own[above]:
            values[above] = max(values[above], values[node])
        else:
            values[above] += probability[move[node]] * values[node]


@subroutine
def _descend(
    nodes: _Nodes, player: int, probability: Values, reach: Values, weight: Values, slot: Indices32
) -> None:
    """`reach * weight` is the probability of a node; `reach` is the others' part in its subgame."""
    parent, moves, subgame, mover = nodes.parent, nodes.move, nodes.subgame, nodes.mover
    for node in range(1, parent.size):
        above, move = parent[node], moves[node]
        others, own, last = reach[above], weight[above], slot[above]
        if subgame[above] >= 0:
            others, own, last = reach[0], own * others, probability.size + subgame[above]
        if mover[move] == player:
            own, last = own * probability[move], move
        else:
            others = others * probability[move]
        reach[node], weight[node], slot[node] = others, own, last


@subroutine
def _decide(
    first: int, end: int, probability: Values, temperature: float, found: Worth
) -> tuple[Any, Any, Any]:
    """Return a set's worth as played, at best, and as played here but at best from then on."""
    top = found.best[first]
    played = hopeful = top - top
    for move in range(first, end):
        top = max(top, found.best[move])
        played += probability[move] * found.played[move]
        hopeful += probability[move] * found.best[move]
    if temperature > 0:
        total = 0.0
        for move in range(first, end):
            total += math.exp((found.best[move] - top) / temperature)
            if probability[move] > 0:
                played -= temperature * probability[move] * math.log(probability[move])
        top += temperature * math.log(total)
    return played, top, hopeful


@kernel(small=SMALL_NODES)
def _evaluate(
    work: int,
    nodes: _Nodes,
    player: int,
    probability: Values,
    payoff: Values,
    temperature: float,
    reach: Values,
    weight: Values,
    slot: Indices32,
    found: Worth,
) -> None:
    _descend(nodes, player, probability, reach, weight, slot)
    played, best, terms = found.played, found.best, found.terms
    infoset, outcome, subgame = nodes.infoset, nodes.outcome, nodes.subgame
    for node in range(slot.size - 1, -1, -1):
        here, outer = infoset[node], slot[node]
        if here < 0:
            value = reach[node] * payoff[outcome[node]]
            played[outer] += value
            best[outer] += value
            terms[outer] += 1
            continue
        starts = subgame[node] >= 0
        inner = probability.size + subgame[node] if starts else outer
        # All other nodes of the set, and all that follows them, come later and so are done.
        if nodes.owner[here] == player and nodes.first_node[here] == node:
            first, end = nodes.first_move[here], nodes.first_move[here + 1]
            as_played, top, hopeful = _decide(first, end, probability, temperature, found)
            played[inner] += as_played
            best[inner] += top
            terms[inner] += 1
            found.lost[here] = (top - hopeful) * weight[node] * reach[node if starts else 0]
        if starts and node > 0:
            played[outer] += reach[node] * played[inner]
            best[outer] += reach[node] * best[inner]
            terms[outer] += 1


@dataclass(frozen=True)
class TreeRegrets:
    """The players' regrets. `best_reply` is a move at the set where most of a regret arises."""

    regrets: list[Regret]
    worst_subgame: list[float]
    """Per player, a bound on the regret in any subgame."""


def tree_tolerance(
    tree: Tree, tol: float | None, relative: float = RELATIVE_TOLERANCE
) -> Tolerance:
    """Return `tol` on total regret, or by default a share of each player's payoffs in play."""
    return Tolerance(tol, tree.payoffs, relative)


def tree_regrets(tree: Tree, profile: Numbers, allowed: Tolerance) -> TreeRegrets:
    """Bound every player's regret, exactly where that is cheap or floats cannot decide."""
    found = regrets_in_floats(tree, profile.floats)
    rough = found.regrets
    if not allowed.admits(rough, [regret.least for regret in rough]) or tree.depth > _EXACT_DEPTH:
        return found
    most_nodes = _EXACT_IF_IN_DOUBT_NODES if allowed.in_doubt(rough) else _EXACT_IF_PASSED_NODES
    if tree.infoset.size > most_nodes:
        return found
    return regrets_in_fractions(tree, exact_probabilities(tree, profile))


def regrets_in_floats(tree: Tree, weights: Floats, temperature: float = 0.0) -> TreeRegrets:
    """Bound the regrets in floating point, with rounding included."""
    probability = np.concatenate([tree.decisions.normalised(weights), tree.chance.floats])
    one = partial(_float_regret, tree, probability, temperature)
    pairs = in_threads(one, range(len(tree.payoffs)), tree.infoset.size >= THREADED_NODES)
    return TreeRegrets([regret for regret, _ in pairs], [worst for _, worst in pairs])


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


def exact_probabilities(tree: Tree, profile: Numbers) -> Objects:
    """Divide the weights at each set by their sum."""
    weights = profile.fractions()
    for span in tree.decisions.spans():
        weights[span] /= weights[span].sum()
    return weights


def regrets_in_fractions(tree: Tree, probabilities: Objects) -> TreeRegrets:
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
    return TreeRegrets(regrets, worst)


def judge(tree: Tree, weights: Floats, allowed: Tolerance) -> Verdict[ExtensiveEquilibrium]:
    """Judge a profile of floats against the tolerance."""
    profile = frozen(tree.decisions.normalised(weights))
    return _verdict(tree, profile, tree_regrets(tree, Numbers(profile), allowed), allowed)


def _verdict(
    tree: Tree, profile: Floats, found: TreeRegrets, allowed: Tolerance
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
    found = regrets_in_fractions(tree, fractions)
    verdict = _verdict(tree, frozen(profile.floats.copy()), found, tree_tolerance(tree, 0.0))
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
    soft = regrets_in_floats(tree, plain.solution._profile, temperature).regrets
    regularized = Regularization(temperature, certificate(soft).bound or 0.0)
    verdict = allowed.verdict(replace(plain.solution, regularized=regularized), soft)
    return replace(verdict, certificate=plain.certificate)
