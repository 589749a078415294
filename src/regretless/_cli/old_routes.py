"""OLD PATH: give the question its signs in the index."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from regretless._core.errors import InputError

_HEAD_BYTES = 2048
VERIFIERS = {
    "solve": None,
}
"""What `verify --for` takes: a command, and the module that audits its answers."""


@dataclass(frozen=True)
class _Route:
    """A module with a function `verify`, and the signs that it is meant, strongest first."""

    module: str
    flags: tuple[str, ...]
    opening: str
    """A pattern for the start of any file on the command line."""


_ROUTES: tuple[_Route, ...] = ()


def route(arguments: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the command's module, unless it is the one of its name, and the words it gets."""
    command, words = next(iter(arguments), None), list(arguments)
    answered, rest = _take("--for", words) if command == "verify" else (None, words)
    if answered not in (None, *VERIFIERS):
        raise InputError(f'--for must be one of {", ".join(VERIFIERS)}, not "{answered}".')
    concept, _ = _take("--concept", rest)
    if concept is not None and command in ("solve", "verify") and answered in (None, "solve"):
        module = None
    elif answered is not None:
        module = VERIFIERS[answered]
    else:
        module = _verifier(rest[1:]) if command == "verify" else None
    return module and f"regretless._cli.{module}", rest


def _take(flag: str, words: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the flag's last value, and the other words."""
    value, rest, stream = None, [], iter(words)
    for word in stream:
        name, equals, attached = word.partition("=")
        if name == flag:
            value = attached if equals else next(stream, "")
        else:
            rest.append(word)
    return value, rest


def _verifier(arguments: Sequence[str]) -> str | None:
    flags = {word.partition("=")[0] for word in arguments}
    flags |= {*arguments, *map("=".join, pairwise(arguments))}
    routes = [route for route in _ROUTES if flags.intersection(route.flags)]
    heads = [] if routes else list(map(_head, _files(arguments)))
    routes += [r for r in _ROUTES if any(re.search(r.opening, head, re.I) for head in heads)]
    return routes[0].module if routes else None


def _files(arguments: Sequence[str]) -> list[str]:
    """Leave out flags, and the files that they are to write."""
    pairs = zip(["", *arguments], arguments, strict=False)
    return [w for before, w in pairs if before not in ("--output", "--report") and w[:1] != "-"]


def _head(name: str) -> str:
    """Pipes are left alone, since they can be read only once. Zeros are those of UTF-16."""
    with suppress(OSError, ValueError):
        if Path(name).is_file():
            with Path(name).open("rb") as stream:
                return stream.read(_HEAD_BYTES).replace(b"\0", b"").decode("latin-1")
    return ""
