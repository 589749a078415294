"""The compiled loop of counterfactual regret minimisation over ranges, in single precision.

A turn sweeps down the other's decisions, scores the leaves, and sweeps up the player's own.
Decisions are vectorised over types. A showdown visits types one by one in order of strength, so it
is vectorised over leaves instead: all those on one board share that order.
"""

from typing import Any, NamedTuple

import numpy as np

from regretless._numerics.arrays import Floats32, Indices, Matrix
from regretless._numerics.jit import subroutine
from regretless._numerics.lanes import (
    LANES,
    add_to_rows,
    if_positive,
    larger,
    load,
    prefetch,
    splat,
    store,
    to_columns,
)
from regretless._numerics.team import FINISHED, FRESH, finish, is_due, take
from regretless.games._nash.methods.ranges.layout import (
    DOWN,
    END,
    FIRST_CARD,
    SECOND_CARD,
    STRENGTH,
    TYPE,
    UP,
    Layout,
)

LEARN, MEASURE, RESPOND = range(3)
"""A turn updates the player's regrets, or finds a best response to the mean, or also keeps it."""

_NIL = 1e-30
_TRICKLE = 1e-12
"""The least weight of a decision in the mean, so that those which play avoids are sensible too."""


class Memory(NamedTuple):
    """These are laid out as profiles."""

    regrets: Floats32
    mean: Floats32


class Team(NamedTuple):
    """What the threads share."""

    openings: Matrix[Floats32]
    """Per job, the rows of the first piece as it left them."""
    ranges: Matrix[Floats32]
    pinned: Indices
    pins: Floats32
    """Regrets that stay as they are, which fixes the play."""


class Scratch(NamedTuple):
    rows: Floats32
    columns: Floats32
    worths: Floats32
    """These two have `LANES` leaves side by side for each type."""
    by_card: Floats32


@subroutine
def _sum_of_positive(weights: Floats32, at: int, width: int, actions: int) -> tuple[Any, Any]:
    """Return what to add to each positive part, which is 1 if all are nil, and then their sum."""
    total = zero = splat(0)
    for action in range(actions):
        total = total + larger(load(weights, at + action * width), zero)
    even = if_positive(total - splat(_NIL), zero, splat(1))
    return even, total + even * splat(actions)


@subroutine
def _down(
    layout: Layout, memory: Memory, rows: Floats32, step: int, player: int, mode: int, fade: float
) -> None:
    piece, start = layout.steps[step, 0], layout.starts[layout.steps[step, 1]]
    weights, stride = memory.regrets if mode == LEARN else memory.mean, layout.stride
    zero, ahead = (
        splat(0),
        layout.starts[min(layout.steps[step, 1] + 1, layout.starts.size - 1)] - start,
    )
    for decision in range(layout.firsts[piece, 0], layout.firsts[piece + 1, 0]):
        who, actions, first, before = layout.decisions[decision]
        at, width = start + layout.offsets[decision], layout.widths[who]
        if who == player:
            for i in range(first * stride, (first + actions) * stride, LANES):
                store(rows, i, zero)
            for i in range(at, at + actions * width, LANES):
                prefetch(weights, i)
            continue
        for i in range(0, width, LANES):
            even, total = _sum_of_positive(weights, at + i, width, actions)
            reach, share = load(rows, before * stride + i), splat(1) / total
            counted = larger(reach, splat(_TRICKLE))
            for action in range(actions):
                cell = at + action * width + i
                mix = (larger(load(weights, cell), zero) + even) * share
                store(rows, (first + action) * stride + i, mix * reach)
                prefetch(weights, cell + ahead)
                if mode == LEARN:
                    prefetch(memory.mean, cell + ahead)
                    past = larger(load(memory.mean, cell) * splat(fade), splat(_NIL))
                    store(memory.mean, cell, past + mix * counted)


@subroutine
def _learn(
    memory: Memory,
    at: int,
    width: int,
    actions: int,
    rows: Floats32,
    first: int,
    stride: int,
    rule: Any,
) -> Any:
    """Update a decision's regrets for some types, and return what it is worth as played."""
    positive, negative, _ = rule
    even, total = _sum_of_positive(memory.regrets, at, width, actions)
    worth = zero = splat(0)
    for action in range(actions):
        weight = larger(load(memory.regrets, at + action * width), zero) + even
        worth = worth + weight / total * load(rows, first + action * stride)
    mark = worth + splat(_NIL)  # Or regrets where nobody comes would fade into slow subnormals.
    for action in range(actions):
        cell, gain = at + action * width, load(rows, first + action * stride) - mark
        regret = load(memory.regrets, cell)
        regret = regret * if_positive(regret, splat(positive), splat(negative)) + gain
        store(memory.regrets, cell, regret)
    return worth


@subroutine
def _up(
    layout: Layout, memory: Memory, rows: Floats32, step: int, player: int, mode: int, rule: Any
) -> None:
    piece, board, _ = layout.steps[step]
    width, stride = layout.widths[player], layout.stride
    for decision in range(layout.firsts[piece + 1, 0] - 1, layout.firsts[piece, 0] - 1, -1):
        who, actions, first, before = layout.decisions[decision]
        if who != player:
            continue
        at = layout.starts[board] + layout.offsets[decision]
        for i in range(0, width, LANES):
            if mode == LEARN:
                worth = _learn(
                    memory, at + i, width, actions, rows, first * stride + i, stride, rule
                )
            else:
                worth = load(rows, first * stride + i)
                for action in range(1, actions):
                    worth = larger(worth, load(rows, (first + action) * stride + i))
                unplaced = splat(1)
                for action in range(actions if mode == RESPOND else 0):
                    loss = worth - load(rows, (first + action) * stride + i)
                    weight = if_positive(loss, splat(0), unplaced)
                    store(memory.mean, at + action * width + i, weight)
                    unplaced = unplaced - weight
            store(rows, before * stride + i, load(rows, before * stride + i) + worth)


@subroutine
def _unmerge(layout: Layout, scratch: Scratch, step: int, player: int) -> None:
    """One board stood in for its images, so types that a symmetry swaps share what they earned."""
    piece, board, _ = layout.steps[step]
    orbit, sums, counts = layout.orbits[player, board], scratch.columns, scratch.worths
    counts[: layout.stride] = 0
    for kind in range(layout.stride):
        counts[orbit[kind]] += 1
    for decision in range(layout.firsts[piece, 0], layout.firsts[piece + 1, 0]):
        who, actions, first, _ = layout.decisions[decision]
        for move in range(first, first + actions if who == player else first):
            row = scratch.rows[move * layout.stride :]
            sums[: layout.stride] = 0
            for kind in range(layout.stride):
                sums[orbit[kind]] += row[kind]
            for kind in range(layout.stride):
                row[kind] = sums[orbit[kind]] / counts[orbit[kind]]


@subroutine
def _count_in(scratch: Scratch, kind: Any, total: Any) -> Any:
    reach, by_card = load(scratch.columns, kind[TYPE] * LANES), scratch.by_card
    first, second = kind[FIRST_CARD] * LANES, kind[SECOND_CARD] * LANES
    store(by_card, first, load(by_card, first) + reach)
    store(by_card, second, load(by_card, second) + reach)
    return total + reach


@subroutine
def _met(scratch: Scratch, kind: Any, total: Any) -> Any:
    """Return the part of what was counted in that shares no card with a type."""
    first, second = kind[FIRST_CARD] * LANES, kind[SECOND_CARD] * LANES
    return total - load(scratch.by_card, first) - load(scratch.by_card, second)


@subroutine
def _score(layout: Layout, scratch: Scratch, board: int, at: int, player: int) -> None:
    """Score a block of leaves. Wins less losses are the weaker plus the no stronger, less all."""
    own, other = layout.sorted_types[player, board], layout.sorted_types[1 - player, board]
    rows, columns, worths = scratch.rows, scratch.columns, scratch.worths
    for first in range(0, layout.widths[1 - player], LANES):
        to_columns(rows, layout.leaves[1 - player, at:], first, columns)
    scratch.by_card[:] = 0
    total, one = splat(0), np.uint64(1)  # An unsigned index needs no test for its sign.
    i = j = np.uint64(0)
    while layout.payoffs[1, at] != 0 and own[j, STRENGTH] != END:
        strength, tied = own[j, STRENGTH], j
        while other[i, STRENGTH] < strength:
            total, i = _count_in(scratch, other[i], total), i + one
        while own[j, STRENGTH] == strength:
            store(worths, own[j, TYPE] * LANES, _met(scratch, own[j], total))
            j += one
        while other[i, STRENGTH] == strength:
            total, i = _count_in(scratch, other[i], total), i + one
        for k in range(tied, j):
            cell = own[k, TYPE] * LANES
            store(worths, cell, load(worths, cell) + _met(scratch, own[k], total))
    while other[i, STRENGTH] != END:
        total, i = _count_in(scratch, other[i], total), i + one
    odds, twins = layout.board_odds[board], layout.twins[player]
    plus = load(layout.payoffs[0], at) * splat(-odds if player else odds)
    stake, j = load(layout.payoffs[1], at) * splat(odds), np.uint64(0)
    while own[j, STRENGTH] != END:
        cell, met = own[j, TYPE] * LANES, _met(scratch, own[j], total)
        twin = load(columns, twins[own[j, TYPE]] * LANES)
        store(worths, cell, plus * (met + twin) + stake * (load(worths, cell) - met))
        j += one
    for first in range(0, layout.widths[player], LANES):
        add_to_rows(rows, layout.leaves[player, at:], first, worths)


@subroutine
def _score_matrices(layout: Layout, scratch: Scratch, step: int, player: int) -> None:
    piece, board, _ = layout.steps[step]
    rows, stride, live = scratch.rows, layout.stride, scratch.worths
    live[:stride] = 0
    own = layout.sorted_types[player, board]
    for j in range(stride):
        if own[j, STRENGTH] != END:
            live[own[j, TYPE]] = layout.board_odds[board]
    other = layout.sorted_types[1 - player, board]
    for leaf in range(layout.firsts[piece, 2], layout.firsts[piece + 1, 2]):
        matrix = layout.matrices[player, layout.tabled[leaf, 2]]
        reach = rows[layout.tabled[leaf, 1 - player] * stride :]
        out, width = layout.tabled[leaf, player] * stride, layout.widths[player]
        for i in range(0, width, LANES):
            worth, k = splat(0), np.uint64(0)
            while other[k, STRENGTH] != END:
                kind, k = other[k, TYPE], k + np.uint64(1)
                worth = worth + splat(reach[kind]) * load(matrix, kind * width + i)
            worth = worth * load(live, i) * splat(layout.tabled_odds[leaf])
            store(rows, out + i, load(rows, out + i) + worth)


@subroutine
def _sweep(
    layout: Layout, memory: Memory, scratch: Scratch, job: int, player: int, mode: int, rule: Any
) -> None:
    for step in range(layout.cuts[job], layout.cuts[job + 1]):
        piece, board, ways = layout.steps[step]
        if ways & DOWN:
            _down(layout, memory, scratch.rows, step, player, mode, rule[2])
        if not ways & UP:
            continue
        if layout.firsts[piece, 2] < layout.firsts[piece + 1, 2]:
            _score_matrices(layout, scratch, step, player)
        for block in range(layout.firsts[piece, 1], layout.firsts[piece + 1, 1]):
            if block == layout.firsts[piece, 1]:
                scratch.worths[:] = 0
            _score(layout, scratch, board, block * LANES, player)
        if layout.merged[board]:
            _unmerge(layout, scratch, step, player)
        _up(layout, memory, scratch.rows, step, player, mode, rule)


@subroutine
def _copy(layout: Layout, player: int, source: Floats32, target: Floats32, kept: int) -> None:
    """Copy a player's rows of the first piece, or with `kept` 1 add them."""
    for row in range(layout.opening.size):
        if layout.opening[row] == player:
            for i in range(row * layout.stride, (row + 1) * layout.stride, LANES):
                store(target, i, load(source, i) + load(target, i) if kept else load(source, i))


def work(
    layout: Layout,
    memory: Memory,
    scratch: Scratch,
    team: Team,
    rules: Matrix[Floats32],
    first_player: int,
    mode: int,
    most: int,
    counters: Indices,
    ticket: int,
) -> int:
    """Do up to `most` jobs of a turn for each rule. This is the work of a `team`.

    A turn's first job goes down the first piece, and its last comes back up. Those between are
    independent, and their results are added in a fixed order.
    """
    jobs, rows, stride = layout.cuts.size - 1, scratch.rows, layout.stride
    for _ in range(most):
        ticket = take(counters, ticket)
        turn, job = divmod(ticket, jobs)
        if turn >= len(rules):
            return FINISHED
        if not is_due(counters, ticket, job % (jobs - 1)):
            return ticket
        player = (first_player + turn) % 2
        for i in range(0, stride if job == 0 else 0, LANES):
            store(rows, player * stride + i, splat(0))
            store(rows, (1 - player) * stride + i, load(team.ranges[1 - player], i))
        for side in range(2 if job else 0):
            _copy(layout, side, team.openings[0], rows, 0)
        for other in range(1, jobs - 1 if job == jobs - 1 else 0):
            _copy(layout, player, team.openings[other], rows, 1)
        rule = rules[turn, 0], rules[turn, 1], rules[turn, 2]
        _sweep(layout, memory, scratch, job, player, mode, rule)
        for side in range(1 if job else 2):
            _copy(layout, player ^ side, rows, team.openings[job], 0)
        for pin in range(team.pinned.size if job == jobs - 1 else 0):
            memory.regrets[team.pinned[pin]] = team.pins[pin]
        ticket = finish(counters)
    return FRESH
