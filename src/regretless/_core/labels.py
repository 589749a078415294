"""Users' labels, which may be empty or repeated, as names that tell things apart."""

from collections.abc import Sequence
from typing import Any

from regretless._core.errors import InputError


class ByLabel:
    """A solution that `[]` looks up by label. This adds `in`."""

    __slots__ = ()
    __iter__ = None  # Or Python would iterate by looking up 0, 1 and so on.

    def __getitem__(self, label: Any, /) -> Any:
        raise NotImplementedError

    def __contains__(self, label: object) -> bool:
        try:
            self[label]
        except (LookupError, InputError):
            return False
        return True


def distinct(labels: Sequence[str], prefix: str = "") -> tuple[str, ...]:
    """Name an empty label by its position, and add the position to a repeated one.

    >>> distinct(["a", "", "a"])
    ('a', '2', 'a #3')
    """
    given = {label.strip() for label in labels}
    names: dict[str, None] = {}
    for position, label in enumerate(labels, start=1):
        text = label.strip()
        name = text or f"{prefix}{position}"
        while name in names or (name != text and name in given):
            name = f"{name} #{position}"
        names[name] = None
    return tuple(names)
