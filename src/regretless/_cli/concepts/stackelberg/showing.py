"""Commitments and coverages in the terminal."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from regretless._cli.games.searching import why_stopped
from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._core.certificate import format_bound
from regretless._core.result import Result, Row
from regretless._io.display import percent
from regretless._numerics.arrays import Floats
from regretless.games import Commitment, Coverage
from regretless.games._stackelberg.solutions import Patrols

_MOST = 25
_LONGEST_PATROL = 10


def guarantee(result: Result[Any], stopped_by: str | None) -> str:
    """Say in one sentence what the certificate promises."""
    margin, bound = result.solution.margin, result.certificate.bound
    if bound is None:
        return f"No commitment makes a reply best by {margin:g}. Ask for a smaller --margin."
    terms = f"with a margin of {margin:g}" if margin else "with ties broken for the leader"
    promise = (
        f"{terms}, the gains from another commitment and from another reply add up to at most "
        f"{format_bound(bound)}"
    )
    if result.certificate.assumes:
        promise += f", trusting {result.certificate.assumes}"
    if result.status == "solved":
        return f"Guaranteed: {promise}."
    stopped = why_stopped(stopped_by)
    unmet = " It may not have the margin." if margin else ""
    return f"{stopped}: for this best answer so far, {promise}.{unmet}"


def show(found: Commitment | Coverage, patrols: Patrols) -> None:
    """Print the answer."""
    if isinstance(found, Commitment):
        _show_commitment(found)
        return
    _show_mix(["Target", "Coverage"], found.targets, found.coverage)
    ours, theirs = found.payoffs
    say(f'The attacker picks "{found.attacked}" and gets {theirs:.6g}; the defender {ours:.6g}.')
    say()
    if patrols:
        rows = [[str(day), _patrol(own)] for day, own in enumerate(patrols[:_MOST], start=1)]
        show_table(["Patrol", "Covers"], rows, labels=2)
        cut = len(patrols) > _MOST or found.resources > _LONGEST_PATROL
        say(f"--seed {patrols.seed} repeats these patrols. Keep it secret." + f" {SEE_ALL}" * cut)
        say()


def _patrol(targets: Sequence[str]) -> str:
    rest = len(targets) - _LONGEST_PATROL
    return ", ".join(targets[:_LONGEST_PATROL]) + f" and {rest:,} more" * (rest > 0) or "(nothing)"


def _show_commitment(found: Commitment) -> None:
    leader = found.leader
    say(f"{found.players[leader]} commits to this mix and gets {found.payoffs[leader]:.6g}:")
    _show_mix(["Action", "Probability"], found.actions[leader], found.strategies[leader])
    gets = [payoff for player, payoff in enumerate(found.payoffs) if player != leader]
    rows = [
        [*reply, percent(chance), f"{payoff:.6g}"]
        for reply, chance, payoff in zip(found.replies.items(), found.prior, gets, strict=False)
    ]
    show_table(["Follower", "Reply", "Prior", "Expected payoff"], rows, labels=2)
    say()


def _show_mix(header: list[str], names: Sequence[str], mix: Floats) -> None:
    shown = np.arange(mix.size)
    if mix.size > _MOST:
        shown = np.argsort(-mix, kind="stable")[: min(_MOST, int(np.count_nonzero(mix)))]
    show_table(header, ([names[i], percent(mix[i])] for i in shown.tolist()), labels=1)
    if shown.size < mix.size:
        say(f"... and {mix.size - shown.size:,} more, none higher. {SEE_ALL}")
    say()


def rows(found: Commitment | Coverage, patrols: Patrols) -> Iterator[Row]:
    """Yield the answer as a table, with a column of 0 and 1 for each patrol."""
    table, covered = found._rows(), list(map(frozenset, patrols))
    yield (*next(table), *(f"patrol {day + 1}" for day in range(len(patrols))))
    yield from ((*row, *(int(row[0] in own) for own in covered)) for row in table)
