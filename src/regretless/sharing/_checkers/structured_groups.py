"""Who could object to a split of a game with a structure. No share may be negative."""

import math

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._checkers.excess import INDIFFERENT
from regretless.sharing._split import Complaint, Split, WeightedGroup
from regretless.sharing._structured.problems import Estate, Runway, Structured, Vote

_MOST_BYTES = 200_000_000
_BYTES_PER_WEIGHT = 16


def described(game: Structured, shares: Floats, unscaled: Floats | None = None) -> Split:
    """Say whether this split is stable, and whether any is."""
    players, group = game.players, closest(game, shares)
    stable = group is None or group.excess <= INDIFFERENT * float(game._total)
    empty, proof = False, tuple[WeightedGroup, ...]()
    if isinstance(game, Vote):
        empty = not game._vetoes.any()
        stable = not empty and bool(shares[~game._vetoes].sum() <= INDIFFERENT)
    if empty:
        others = (players[:out] + players[out + 1 :] for out in range(len(players)))
        proof = tuple(WeightedGroup(members, 1.0, 1 / (len(players) - 1)) for members in others)
    return Split(
        players=players,
        shares=frozen(shares + 0),
        cost=game.cost,
        alone=frozen(np.array([game._value([player]) for player in range(len(players))])),
        stable=stable,
        core_empty=empty,
        closest=group,
        proof=proof,
        unscaled=None if unscaled is None else frozen(unscaled),
    )


def closest(game: Structured, shares: Floats) -> Complaint | None:
    """Return the group with the largest excess, if there are groups and it can be found."""
    if sum(game._counts) == 1:
        return None
    if isinstance(game, Runway):
        return _overcharged(game, shares)
    groups = [np.arange(shares.size) == shares.argmin()]
    if isinstance(game, Estate):
        losses = game.claims - shares
        out = losses < 0
        out[losses.argmin()] = True
        out[losses.argmax()] &= not out.all()
        groups.append(~out)
    else:
        assert isinstance(game, Vote)
        optional = np.flatnonzero(~game._vetoes)
        if not shares[optional].any():
            groups += [np.arange(shares.size) != voter for voter in optional[:1]]
        elif max(shares.size, _BYTES_PER_WEIGHT) * game._spare <= _MOST_BYTES:
            groups.append(_cheapest_winners(game, shares))
        else:
            return None
    complaints = (_complaint(game, shares, np.flatnonzero(group).tolist()) for group in groups)
    return max(complaints, key=lambda complaint: complaint.excess)


def _complaint(game: Structured, shares: Floats, group: list[int]) -> Complaint:
    value, share = game._value(group), math.fsum(shares[group])
    return Complaint(tuple(game.players[member] for member in group), value, share, value - share)


def _cheapest_winners(game: Vote, shares: Floats) -> NDArray[np.bool_]:
    """Leave out the best paid voters who can be spared: a knapsack."""
    optional, room = np.flatnonzero(~game._vetoes), game._spare
    best, choices = np.zeros(room + 1), []
    for voter in optional:
        checkpoint()
        weight = game._units[voter]
        without = best[: room + 1 - weight] + shares[voter]
        choices.append(without >= best[weight:])
        np.maximum(best[weight:], without, out=best[weight:])
    stays = np.ones(shares.size, dtype=bool)
    for voter, leaves in zip(optional[::-1], choices[::-1], strict=True):
        if room >= game._units[voter] and leaves[room - game._units[voter]]:
            stays[voter], room = False, room - game._units[voter]
    return stays


def _overcharged(game: Runway, fees: Floats) -> Complaint:
    """The group is either everyone up to some type, or everyone but the user who pays least."""
    order = game._order
    costs, counts, fees = game.costs[order], np.array(game.counts)[order], fees[order]
    names, paid = [game.players[kind] for kind in order], (counts * fees).cumsum()
    out = int(fees[: fees.size - (counts[-1] == 1)].argmin())
    rest = [f"{names[out]} (all but one)"] * int(counts[out] > 1)
    options = [(names[:out] + rest + names[out + 1 :], costs[-1], paid[-1] - fees[out])]
    if fees.size > 1:
        last = int((paid - costs)[:-1].argmax())
        options.append((names[: last + 1], costs[last], paid[last]))
    members, cost, share = max(options, key=lambda option: option[2] - option[1])
    return Complaint(tuple(members), float(cost), float(share), float(share - cost))
