"""Users' labels, which may be empty or repeated, as names that tell things apart."""

from collections.abc import Sequence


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
