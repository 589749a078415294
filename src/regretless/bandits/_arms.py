"""The names of arms."""

from collections.abc import Iterable, Mapping
from difflib import get_close_matches
from numbers import Integral

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import quoted
from regretless._numerics.arrays import Flags

Arm = str | int
ArmNames = int | Iterable[Arm]
"""Names, or a count n for the names 0 to n - 1."""

MAX_ARMS = 10_000_000
_MOST_LISTED = 8


def arm_name(arm: object) -> Arm:
    """Return a name that JSON gives back as it was."""
    if type(arm) is int:
        return arm
    if isinstance(arm, str):
        return str.__str__(arm)
    if isinstance(arm, Integral) and not isinstance(arm, bool):
        return int(arm)
    raise InputError(f"An arm's name must be a string or a whole number, not {arm!r:.60}.")


def shown(arm: object) -> str:
    """Write an arm for a message, so that 1 and "1" can be told apart."""
    return quoted(arm) if isinstance(arm, str) else f"{arm!s:.40}"


class Arms:
    """Distinct names in a fixed order. `every` marks them all as available."""

    def __init__(self, arms: ArmNames) -> None:
        if isinstance(arms, Integral):
            names: list[Arm] = list(range(whole("The number of arms", arms, 1, MAX_ARMS)))
        elif isinstance(arms, str | bytes) or not isinstance(arms, Iterable):
            raise InputError(f"arms must be a list of names or a count, not {arms!r:.60}.")
        else:
            names = list(map(arm_name, arms))
        if isinstance(arms, set | frozenset):  # Its order changes from run to run.
            names.sort(key=lambda name: (isinstance(name, str), name))
        self.names = tuple(names)
        self.places = {name: place for place, name in enumerate(names)}
        self.every = np.ones(len(names), dtype=bool)
        if not names:
            raise InputError("There are no arms. Name at least one.")
        if len(self.places) < len(names):
            twice = next(name for place, name in enumerate(names) if self.places[name] != place)
            raise InputError(f"There is already an arm {shown(twice)}. Give each its own name.")

    def __len__(self) -> int:
        return len(self.names)

    def place(self, arm: object) -> int:
        """Return an arm's position, or say which arms there are."""
        place = self.places.get(arm if type(arm) is str else arm_name(arm))
        if place is not None:
            return place
        texts = {str(name).casefold(): name for name in self.names}
        if near := get_close_matches(str(arm).casefold(), texts, 1, 0.75):
            advice = f"Did you mean {shown(texts[near[0]])}?"
        else:
            more = ", ..." if len(self) > _MOST_LISTED else "."
            advice = f"The arms are {', '.join(map(shown, self.names[:_MOST_LISTED]))}{more}"
        raise InputError(f"There is no arm {shown(arm)}. {advice}")

    def mask(self, available: Iterable[Arm]) -> Flags:
        """Mark the named arms."""
        if isinstance(available, str | bytes | Mapping) or not isinstance(available, Iterable):
            raise InputError(f"available must be a list of arms, not {available!r:.60}.")
        places = [self.place(arm) for arm in available]
        if not places:
            raise InputError("No arm is available. Name at least one, or leave `available` out.")
        mask = np.zeros(len(self), dtype=bool)
        mask[places] = True
        return mask
