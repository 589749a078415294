"""The public names as an outline in Python, so that griffe can judge a change.

The outline has no private module in it, so that moving code does not look like a break.
"""

import ast
import builtins
from contextlib import suppress
from functools import cache
from pathlib import Path

import griffe

import regretless
from promises import ROOT

MODULES = ("regretless", *(f"regretless.{area}" for area in regretless._AREAS))
_KIND = griffe.ParameterKind
_PROTOCOLS = {"init", "call", "len", "iter", "getitem", "contains", "bool", "enter", "exit"}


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
        if not name.startswith("_") or name in {f"__{word}__" for word in _PROTOCOLS}
    }


def outline(module):
    return "".join(f"{line}\n" for item in exported(module).items() for line in _lines(*item))


def breaks(recorded, current):
    """Say what a program written against one outline would miss in the other."""
    old, new = (griffe.visit("api", Path("api.py"), text) for text in (recorded, current))
    return [f"{b.obj.path}: {b.kind.value}" for b in griffe.find_breaking_changes(old, new)]


def _lines(name, thing):
    if thing.is_class:
        inner = [line for item in members(thing).items() for line in _lines(*item)]
        return [f"class {name}({_bases(thing)}):", *(f"    {line}" for line in inner or ["..."])]
    if not thing.is_function:
        return [f"{name}: ..."]
    if any(p.name.startswith("_") and p.default is None for p in thing.parameters):
        return []  # It needs a private argument, so only the package can call it.
    return [f"def {name}({_parameters(thing)}): ..."]


def _bases(cls):
    """Those that `isinstance` and `except` rely on."""
    public = {one.path for module in MODULES for one in exported(module).values()}
    named = {str(base) for one in [cls, *cls.mro()] for base in one.bases} & set(dir(builtins))
    return ", ".join(sorted(named | {one.name for one in cls.mro() if one.path in public}))


def _parameters(function):
    words, before = [], None
    for p in function.parameters:
        if p.name.startswith("_"):
            continue
        if before is _KIND.positional_only and p.kind is not before:
            words.append("/")
        if p.kind is _KIND.keyword_only and before not in (p.kind, _KIND.var_positional):
            words.append("*")
        stars = {_KIND.var_positional: "*", _KIND.var_keyword: "**"}.get(before := p.kind, "")
        words.append(stars + p.name + ("" if stars or p.default is None else _default(p.default)))
    return ", ".join([*words, "/"] if before is _KIND.positional_only else words)


def _default(value):
    with suppress(ValueError, SyntaxError):
        return f"={ast.literal_eval(str(value))!r}"
    return "=..."
