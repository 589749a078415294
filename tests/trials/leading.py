"""A leader's commitments, coverages and offers, against exact linear programs."""

from dataclasses import replace
from itertools import product

import numpy as np
from flint import fmpq

from regretless import games
from regretless.games._incentives import checker as offers
from regretless.games._incentives.model import Move
from regretless.games._stackelberg import checker

from . import verdict
from ._awkward import numbers, weights
from ._exact import maximize, on_simplex
from ._pool import arguments, pooled, shaker
from ._regret import normalized, payoffs, rational, rationals, worst


def _margin(rng, table):
    return float(np.ptp(table) * rng.choice([0, 0, 0, 1e-15, 1e-6, 0.1, 3]))


def _missing(values, reply, margin):
    return max([0, *(x + margin - values[reply] for j, x in enumerate(values) if j != reply)])


def _judged(found, optima, gain, regret):
    optima = [own[0] for own in optima if own]
    if not (found.possible and optima):
        return verdict(not found.possible, not optima)
    truth = max(max(optima) - gain, fmpq()) + regret
    return worst([(found.certificate().bound, truth), (found.ceiling, max(optima))])


@pooled
def _leader_and_types(rng):
    prior, shape = [[1.0], [0.25, 0.75]][rng.integers(2)], tuple(rng.integers(1, [5, 4]))
    tables = [[payoffs(rng, shape), payoffs(rng, shape)] for _ in prior]
    margin, types = _margin(rng, tables[0][1]), list(map(games.StrategicGame, tables))
    given = arguments(
        checker.assess_commitment, lambda: games.stackelberg(types, prior=prior, margin=margin)
    )
    ours = [rational(p) * rationals(own[0]) for p, own in zip(prior, tables, strict=True)]
    theirs, optima = [rationals(own[1]) for own in tables], []
    for replies in product(range(shape[1]), repeat=len(prior)):
        rows = [
            (table[:, rival] - table[:, reply], -rational(margin))
            for table, reply in zip(theirs, replies, strict=True)
            for rival in set(range(shape[1])) - {reply}
        ]
        optima.append(on_simplex(sum(t[:, j] for t, j in zip(ours, replies, strict=True)), rows))
    return *given[:2], ours, theirs, optima


def commitments(rng):
    problem, proposal, ours, theirs, optima = _leader_and_types(rng)
    shaken, replies = shaker(rng), proposal.replies
    mix = shaker(rng)(proposal.mix) if rng.random() < 0.7 else weights(rng, len(proposal.mix))
    if rng.random() < 0.2:
        replies = tuple(rng.integers(ours[0].shape[1], size=len(ours)).tolist())
    witnesses = {
        path: tuple((actions, shaken(own)) for actions, own in witness)
        for path, witness in proposal.witnesses.items()
    }
    found = checker.assess_commitment(problem, checker.Proposal(mix, replies, witnesses))
    exact, margin = normalized(mix), rational(problem.margin)
    gain = sum(exact @ table[:, j] for table, j in zip(ours, replies, strict=True))
    regret = max(_missing(exact @ t, j, margin) for t, j in zip(theirs, replies, strict=True))
    return _judged(found, optima, gain, regret)


@pooled
def _targets(rng):
    size = int(rng.integers(1, 6))
    ours, theirs = (np.sort(payoffs(rng, (2, size)), axis=0) for _ in range(2))
    game = games.SecurityGame(
        defender_uncovered=ours[0],
        defender_covered=ours[1],
        attacker_covered=theirs[0],
        attacker_uncovered=theirs[1],
        resources=int(rng.integers(1, size + 1)),
    )
    margin = _margin(rng, theirs)
    plan = arguments(checker.assess_coverage, lambda: games.stackelberg(game, margin=margin))[2]
    ours, theirs, unit, optima = rationals(ours), rationals(theirs), rationals(np.eye(size)), []
    drops = unit * (theirs[1] - theirs[0])
    for t in range(size):
        rows = [(unit.sum(axis=0), game.resources), *((row, 1) for row in unit)]
        for k in set(range(size)) - {t}:
            rows.append((drops[t] - drops[k], theirs[1, t] - theirs[1, k] - rational(margin)))
        best = maximize(unit[t] * (ours[1] - ours[0]), rows)
        optima.append(best and (best[0] + ours[0, t],))
    return game, margin, plan, ours, theirs, optima


def coverages(rng):
    game, margin, plan, ours, theirs, optima = _targets(rng)
    plan, size = replace(plan, coverage=shaker(rng)(plan.coverage).clip(0, 1)), len(optima)
    if rng.random() < 0.2:
        plan = replace(plan, attacked=int(rng.integers(size)))
    if rng.random() < 0.2 and plan.order.size:
        plan = replace(plan, last=rng.integers(plan.order.size, size=size))
    cover = rationals(plan.coverage)
    cover = cover * min(fmpq(1), game.resources / (sum(cover) or fmpq(1)))
    gain = (ours[0] + cover * (ours[1] - ours[0]))[plan.attacked]
    regret = _missing(theirs[1] - cover * (theirs[1] - theirs[0]), plan.attacked, rational(margin))
    return _judged(checker.assess_coverage(game, margin, plan), optima, gain, regret)


def _incentives(rng):
    shape = tuple(rng.integers(1, 4, 3))
    game = games.IncentiveGame(
        numbers(rng, shape, 100),
        numbers(rng, shape, 100),
        leader_weights=weights(rng, shape[2]),
        cap=np.abs(numbers(rng, shape, 100)) if rng.random() < 0.5 else 1e3,
    )
    return game, game._shares(weights(rng, shape[2]))


def _best_offer(game, shares, margin):
    own, exact, found = rationals(game.leader_weights), rationals(shares), []
    for action, response in np.ndindex(game.leader.shape[:2]):
        need = _missing(rationals(game.follower[action]) @ exact, response, rational(margin))
        caps = zip(rationals(np.eye(own.size)), rationals(game.cap[action, response]), strict=True)
        if best := maximize(-own, [(-exact, -need), *caps]):
            found.append(rationals(game.leader[action, response]) @ own + best[0])
    return max(found, default=None)


def _offer_regret(certificate, game, shares, move, best):
    response = game._respond(move, shares)
    left = rationals(game.leader[move.action, response])
    left = left - rationals(move.payment) * int(response == move.target)
    earned = left @ rationals(game.leader_weights)
    return worst([(certificate.bound, fmpq() if best is None else max(best - earned, fmpq()))])


@pooled
def _known_follower(rng):
    game, shares = _incentives(rng)
    margin = _margin(rng, game.follower)
    given = arguments(offers.known_regret, lambda: games.optimal_offer(game, shares, margin=margin))
    return given, _best_offer(game, *given[2:])


def known_offers(rng):
    (game, move, shares, margin), best = _known_follower(rng)
    move = move._replace(payment=tuple(shaker(rng)(move.payment).tolist()))
    if rng.random() < 0.2:
        move = Move(*rng.integers(game.leader.shape[:2]).tolist(), move.payment)
    return _offer_regret(offers.known_regret(game, move, shares, margin), game, shares, move, best)


@pooled
def _learned_follower(rng):
    game, shares = _incentives(rng)
    leader = games.IncentiveLeader(game, horizon=8, method="eu", rng=0)
    for _ in range(rng.integers(3)):
        offer = leader.choose()
        leader.update(offer, game.respond(offer, shares))
    return arguments(offers.learned_regret, leader.choose), shares, _best_offer(game, shares, 0)


def learned_offers(rng):
    (game, move, preferences, witness, before), shares, best = _learned_follower(rng)
    shaken = shaker(rng)

    def moved(dual):
        return offers.Dual(*map(shaken, dual))

    gaps = {pair: moved(dual) for pair, dual in witness.gaps.items()}
    witness = offers.Witness(gaps, *(list(map(moved, duals)) for duals in witness[1:]))
    found = offers.learned_regret(game, move, preferences, witness, before)
    return _offer_regret(found, game, shares, move, best)


TRIALS = [commitments, coverages, known_offers, learned_offers]
