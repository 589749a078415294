"""The game and the observed play, each of which may say how to read the other."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.options import flag
from regretless._io.reading import table_of
from regretless._io.source import is_readable
from regretless.games._formats import square
from regretless.games._formats.observed import OWN_COUNTS, Plays, read_observed
from regretless.games._strategic import StrategicGame, in_one_order, is_symmetric


class Inputs(NamedTuple):
    """What is fitted, and the notes on reading it that the game as given does not have."""

    game: StrategicGame
    plays: Plays
    notes: tuple[str, ...]


def inputs_of(
    given: StrategicGame,
    observed: Any,
    matrix: str | None,
    decimal: str | None = None,
    answer: Any = None,
) -> Inputs:
    """Read the observed play. Whatever is not given comes from an `answer`'s data."""
    stated = answer if isinstance(answer, Mapping) else {}
    one_number = len(square.other_notes(given)) < len(given._notes)
    matrix = square.meaning(matrix, one_number, stated)
    doubtful = one_number and matrix is None and square.same_actions(given) is not None
    game, note = given, square.ZERO_SUM
    if doubtful or matrix == "symmetric":
        game, note = square.as_symmetric(given)
    table = table_of(observed) if is_readable(observed) else observed  # A pipe is read only once.

    def read(game: StrategicGame) -> Plays:
        if table is None:
            return _own_counts(game, stated)
        return read_observed(table, game, decimal, apart=True)

    plays = read(game)
    if doubtful and not plays.anonymous:
        if not (is_symmetric(given) or square.has_roles(given)):
            raise InputError(
                "Each cell has one number, and both sides have the same actions. The game may be "
                "symmetric, or the column may lose that much. "
                f"Pass {flag('matrix', *square.MATRICES)}."
            )
        game, note, plays = given, square.ZERO_SUM, read(given)
    notes = (*[note] * one_number, *plays.notes)
    return Inputs(in_one_order(game) if plays.anonymous else game, plays, notes)


def _own_counts(game: StrategicGame, stated: Mapping[str, Any]) -> Plays:
    """Return the counts that a fit holds. They are all that matters, unless it is by subject."""
    if stated.get("observed") is None or stated.get("by_subject"):
        lack = "who made which choices" if stated.get("by_subject") else "what was observed"
        raise InputError(f"The answer does not say {lack}. Give the play with {flag('observed')}.")
    try:
        groups = stated.get("groups") or {"": stated}
        parts = []
        for fit in groups.values():
            each = zip(stated["players"], stated["actions"], fit["observed"], strict=True)
            named = {who: dict(zip(*own, strict=True)) for who, *own in each}
            parts.append(read_observed(named, game))
        replies = list(stated["best_reply"].values())
        earning = all(reply["observed_payoff"] is not None for reply in replies)
    except (AttributeError, LookupError, TypeError, ValueError):
        raise InputError(
            f"The answer's counts do not fit this game. Give the play with {flag('observed')}."
        ) from None
    moves, counts = np.hstack([p.moves for p in parts]), np.hstack([p.counts for p in parts])
    # All players earn something from the first one's choices only if those stand for all.
    anonymous = earning and bool(moves.max() < game.shape[0]) and is_symmetric(game)
    plays = Plays(game.shape, moves, counts, anonymous, notes=(OWN_COUNTS,))
    codes = np.repeat(range(len(parts)), [part.moves.size for part in parts])
    return replace(plays, groups=codes, group_names=tuple(filter(None, groups)))
