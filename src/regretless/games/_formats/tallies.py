"""Observed play as Python values, which may be counts of the actions or single choices."""

from collections.abc import Mapping, Sequence
from numbers import Real
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, key, listed, quoted
from regretless.games._formats.placing import Roster
from regretless.games._strategic import is_numbered

COUNT = ("count", "counts", "times", "n", "frequency", "freq", "observed", "probability")
ACTION = ("action", "strategy", "choice", "move")


def is_one_list(given: Any, players: Sequence[str]) -> bool:
    """Whether these are counts or choices of anyone, and not something for each player."""
    if isinstance(given, Mapping):
        return all(isinstance(n, Real) and str(name) not in players for name, n in given.items())
    if not _is_flat(given):
        return False
    if hasattr(given, "items"):
        return not all(str(name) in players for name, _ in given.items())
    return len(given) != len(players) or all(isinstance(n, Real) for n in given)


def _is_flat(given: Any) -> bool:
    listing = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 1
    return listing and all(isinstance(own, Real | str) for own in given)


def each_tallied(given: Any, roster: Roster, notes: list[str]) -> Any:
    """Apply `tallied` to what is given for each player."""

    def part(who: int | None, own: Any) -> Any:
        if who is None or who >= len(roster.players):
            return own
        actions = roster.actions[who]
        # Small counts cannot help being the names of actions that are merely numbered.
        return tallied(own, actions, notes, asking=not is_numbered(actions))

    if isinstance(given, Mapping):
        return {who: part(roster.find_player(str(who)), own) for who, own in given.items()}
    listing = isinstance(given, list | tuple) or getattr(given, "ndim", 0) == 2
    return [part(*pair) for pair in enumerate(given)] if listing else given


def tallied(given: Any, actions: Sequence[str], notes: list[str], asking: bool = True) -> Any:
    """Turn a list or Series of single choices into counts, and leave anything else as it is."""
    if not _is_flat(given):
        return given
    names, values, title = Names(actions), list(given), key(str(getattr(given, "name", "")))
    found = [at for value in values if (at := names.find(str(value))) is not None]
    choices, index = len(found) == len(values), given.keys() if hasattr(given, "keys") else None
    labelled = index is not None and all(names.find(str(own)) is not None for own in index)
    fits = labelled or len(values) == len(actions)
    if title in COUNT or (labelled and (not choices or getattr(index, "name", None))):
        return given
    if fits and title not in ACTION and not (choices and isinstance(values[0], str)):
        if choices and asking:
            raise InputError(
                "observed may hold a count for each action, or single choices, since every number "
                "is also an action. Give a mapping from actions to counts, such as "
                "collections.Counter(choices)."
            )
        return given
    if not choices:
        stray = next(str(value) for value in values if names.find(str(value)) is None)
        raise InputError(
            f"observed needs a count for each of the {len(actions)} actions, or single choices. "
            f"It has {len(values):,} values, and {quoted(stray)} is not one of {listed(actions)}."
        )
    notes.append(f"The {len(values):,} observed values are single choices, not counts.")
    return np.bincount(np.array(found, np.int64), minlength=len(actions))
