"""Reading a line: the actions and cards that lead to a decision of a range game."""

import re
from collections.abc import Sequence

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless.games._ranges.public import DEAL, PublicTree, Step

START = "(start)"
"""Names the empty line, where a blank would puzzle."""

Line = str | Sequence[object]

_ANY_CARD = "*"
_SEPARATORS = " ,;>/|"
_WORD = rf"[^{_SEPARATORS}]+"
_TWO_WORDS = re.compile(rf"({_WORD})(?: ({_WORD}))?")
_ITEM = "\0"
"""Ends each item of a line that was given as a list."""


def follow(tree: PublicTree, line: Line) -> list[list[Step]]:
    """Return the steps of a line that ends at a decision, for each card that `*` stands for."""
    text = line if isinstance(line, str) else "".join(f"{item}{_ITEM}" for item in line)
    shown = f"The line {quoted(text.replace(_ITEM, ' ').strip(), 200)}"
    furthest = [Step(0, 0)], " ".join(text.removeprefix(START).split())
    pending, found = [furthest], []
    while pending:
        path, rest = pending.pop()
        here, furthest = path[-1], max((path, rest), furthest, key=lambda own: len(own[0]))
        options = tree.options(here)
        chosen = _leading(rest, list(options))
        if not chosen and tree.owner[here.node] == DEAL:
            chosen = [(name, own) for _, own in _leading(rest, [_ANY_CARD]) for name in options]
        if not chosen and not rest.strip(_SEPARATORS) and tree.owner[here.node] >= 0:
            found.append(path)
        for name, after in reversed(chosen):
            at, child = options[name]
            pending.append(([*path[:-1], here._replace(taken=at), child], after))
    if not found:
        raise InputError(f"{shown} {_fault(tree, *furthest)}")
    if len({path[-1].node for path in found}) > 1:
        raise InputError(f"{shown} can be read in two ways. Give its actions as a list.")
    return found


def follow_one(tree: PublicTree, line: Line) -> list[Step]:
    """Return the steps of a line that names all its cards."""
    first, *others = follow(tree, line)
    if others:
        raise InputError(f"Play is shown on one board at a time. Name a card for {_ANY_CARD}.")
    return first


def action_named(text: str, actions: Sequence[str]) -> int | None:
    """Find an action as a line would spell it."""
    found = [text] if text in actions else [name for name, _ in _leading(text + _ITEM, actions)]
    return actions.index(found[0]) if found else None


def _leading(text: str, names: Sequence[str]) -> list[tuple[str, str]]:
    """Return each name that the text can start with, and what would remain.

    Names as they are come first, then other spellings, and then a first word that only one has.
    """
    if _ITEM in text:
        item, _, rest = text.partition(_ITEM)
        return [(name, rest) for name, left in _leading(item.strip(), names) if not left]
    for own in (text.lstrip(), text.lstrip(_SEPARATORS)):
        spaced = ((name, " ".join(name.split())) for name in names)
        ends = [(name, own[len(whole) :]) for name, whole in spaced if own.startswith(whole)]
        if found := [(name, rest) for name, rest in ends if rest[:1] in _SEPARATORS]:
            return found
    if not (words := _TWO_WORDS.match(own)):
        return []
    finder = Names(names)
    for end in (words.end(), words.end(1)):
        if (at := finder.find(own[:end])) is not None:
            return [(names[at], own[end:])]
    alike = [name for name in names if name.casefold().startswith(f"{words[1].casefold()} ")]
    amount = re.fullmatch(r"[\d.]+[%x]?", words[2] or "")
    return [(alike[0], own[words.end(1) :])] if len(alike) == 1 and not amount else []


def _fault(tree: PublicTree, path: list[Step], rest: str) -> str:
    words = _TWO_WORDS.search(rest.partition(_ITEM)[0])
    if not (options := tree.options(path[-1])):
        return f"{'goes past' if words else 'reaches'} the end of the game. Shorten it."
    choices = f"Choose from {listed(options)}."
    if not words:
        what = "card" if tree.owner[path[-1].node] == DEAL else "move"
        return f"stops before a {what}. {choices}"
    where = f"after {quoted(tree.spelled(path), 200)}" if path[1:] else "at the start"
    return f"has {quoted(words[0])} {where}, which cannot happen there. {choices}"
