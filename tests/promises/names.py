"""The public names, their members and their parameters, one on each line.

No line has a private module in it, so that moving code does not look like a break.
"""

import builtins
from functools import cache

import griffe

import regretless
from promises import ROOT, manual

MODULES = ("regretless", *(f"regretless.{area}" for area in regretless._AREAS))
_POSITIONAL = griffe.ParameterKind.positional_only, griffe.ParameterKind.positional_or_keyword


@cache
def package():
    """Read the source without importing it, so that no extra is needed."""
    return griffe.load("regretless", search_paths=[ROOT / "src"], allow_inspection=False)


def exported(module):
    found = package() if module == "regretless" else package()[module.split(".")[1]]
    members = {name: found[name] for name in sorted(map(str, found.exports))}
    return {name: one.final_target if one.is_alias else one for name, one in members.items()}


def members(cls):
    return {
        name: member.final_target if member.is_alias else member
        for name, member in sorted(cls.all_members.items())
        if not name.startswith("_")
    }


def lines():
    for module in MODULES:
        for name, thing in exported(module).items():
            yield from _lines(f"{module}: {name}", thing)


def _lines(path, thing):
    yield path
    if thing.is_function:
        yield from _parameters(path, thing)
    elif thing.is_class:
        bases = {str(base) for one in [thing, *thing.mro()] for base in one.bases}
        public = [one for one in thing.mro() if one.path in _public()]
        kinds = sorted(bases & set(dir(builtins))) + [one.name for one in public]
        yield from (f"{path} may be {kind}" for kind in kinds)
        if "__init__" in thing.all_members and _is_constructed(path):
            yield from _parameters(path, thing.all_members["__init__"])
        owner = path.replace(": ", ".")
        for name, member in members(thing).items():
            if not any(name in members(base) for base in public):
                yield from _lines(f"{owner}: {name}", member)


def _is_constructed(path):
    """A constructor that was once shown stays a promise, though the manual drops its example."""
    recorded = (ROOT / "tests/promises/recorded/names.txt").read_text("utf-8")
    return f"{path.rpartition(' ')[2]}(" in manual() or f"{path} needs " in recorded


@cache
def _public():
    return {thing.path for module in MODULES for thing in exported(module).values()}


def _parameters(path, function):
    own = [p for p in function.parameters if p.name not in ("self", "cls") and p.name[0] != "_"]
    yield f"{path} needs {sum(p.default is None for p in own)} arguments"
    for place, parameter in enumerate(own, start=1):
        where = f", argument {place}" * (parameter.kind in _POSITIONAL)
        yield f"{path}({parameter.name}{where})"
