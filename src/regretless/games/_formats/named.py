"""Games that are named rather than stored: "openspiel:NAME" and "builtin:NAME"."""

import inspect
import re
from collections.abc import Callable

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless.games._trees.builtin import kuhn_poker, leduc_poker, liars_dice
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.openspiel import from_openspiel

_BUILT_IN: tuple[Callable[..., ExtensiveGame], ...] = (kuhn_poker, leduc_poker, liars_dice)
_CALL = re.compile(r"([^()]*)(?:\(([^()]*)\))?")
_ARGUMENT = re.compile(r"\s*(\w+)\s*=\s*([+-]?[0-9]{1,18})\s*")


def named_game(text: str, max_nodes: int | None) -> ExtensiveGame | None:
    """Return the game that a text names, or None if the text is not such a name."""
    scheme, colon, name = text.partition(":")
    limit = {} if max_nodes is None else {"max_nodes": max_nodes}
    if colon and scheme.lower() == "openspiel":
        return from_openspiel(name, **limit)
    if colon and scheme.lower() == "builtin":
        return _built_in(name.strip(), limit)
    return None


def _built_in(text: str, limit: dict[str, int]) -> ExtensiveGame:
    names = [build.__name__ for build in _BUILT_IN]
    call = _CALL.fullmatch(text)
    if call is None or (found := Names(names).find(call[1])) is None:
        raise InputError(
            f"There is no built-in game {quoted(text)}, only {listed(names)}. "
            "Parameters are written as in builtin:leduc_poker(ranks=5,raises=2)."
        )
    build = _BUILT_IN[found]
    known = [name for name in inspect.signature(build).parameters if name != "max_nodes"]
    arguments: dict[str, int] = {}
    for part in filter(str.strip, (call[2] or "").split(",")):
        argument = _ARGUMENT.fullmatch(part)
        if argument is None or argument[1] not in known or argument[1] in arguments:
            takes = f"{listed(known)}, once each, as in {known[0]}=2" if known else "no parameters"
            raise InputError(f"{names[found]} cannot use {quoted(part.strip())}. It takes {takes}.")
        arguments[argument[1]] = int(argument[2])
    return build(**arguments, **limit)
