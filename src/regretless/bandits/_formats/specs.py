"""Policies and environments given by name, on a command line or in a spec file."""

import ast
import inspect
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, quoted
from regretless.bandits._knapsacks import Knapsacks
from regretless.bandits._policy import CLASSES
from regretless.bandits._replay.replay import Replay
from regretless.bandits._simulation import entrants
from regretless.bandits._simulation.custom import Custom
from regretless.bandits._simulation.environments import Bernoulli, Gaussian, Linear, Shifting
from regretless.bandits._simulation.rounds import Environment

_SETTINGS = ("horizon", "runs", "seed", "points")
_ITEM = re.compile(r"(?:[^,(\[]|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|[(\[])+")
_POLICY = re.compile(r"([^:(]*)(?::(.*)|\((.*)\))?", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}

_BOUNDED = ["thompson", "kl_ucb", "ucb1", "epsilon_greedy", "uniform"]
_UNBOUNDED = ["gaussian_thompson", "ucb1", "epsilon_greedy", "uniform"]
_CONTEXTUAL = ["linucb", "linear_thompson"]


@dataclass(frozen=True)
class Spec:
    """What to simulate. Without policies, `usual_policies` serve."""

    environments: dict[str, Environment]
    policies: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)
    notes: tuple[str, ...] = ()


def typed_policies(text: str) -> dict[str, Any]:
    """Read "ucb1,thompson:discount=0.99,prior=[1,9]", or the same with settings in brackets."""
    items: list[str] = []
    for item in filter(None, map(str.strip, _ITEM.findall(text))):
        if items and ":" in items[-1] and re.match(r"[\w\s-]+=", item):
            items[-1] += f",{item}"
        else:
            items.append(item)
    if not items:
        raise InputError("No policy is named. Write, for example, ucb1,thompson.")
    return _by_label([("", _typed_policy(item)) for item in items], entrants.label)


def _typed_policy(text: str) -> Any:
    parts = _POLICY.fullmatch(text.strip())
    pairs = _ITEM.findall(parts[2] or parts[3] or "") if parts else []
    if parts is None or "=" in parts[1] or not all("=" in pair for pair in pairs):
        raise InputError(f"{quoted(text)} is not a policy. Write it as epsilon_greedy:epsilon=0.05")
    settings = {
        key.strip(): _value(value.strip()) for key, _, value in (p.partition("=") for p in pairs)
    }
    return _policy(parts[1], settings)


def _value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text


def _policy(name: str, settings: Mapping[str, Any]) -> Any:
    kind = entrants.policy_class(name)
    return partial(kind, **_known(kind, settings, but=("arms", "rng")))


def _known(kind: Any, settings: Mapping[str, Any], but: tuple[str, ...] = ()) -> dict[str, Any]:
    takes = [name for name in inspect.signature(kind).parameters if name not in but]
    found = {}
    for name, value in settings.items():
        if (place := Names(takes).find(name)) is None:
            raise InputError(
                f"{kind._name} has no setting {quoted(name)}. It has: {', '.join(takes)}."
            )
        found[takes[place]] = value
    return found


def _by_label(pairs: list[tuple[str, Any]], label: Callable[[Any], str]) -> dict[str, Any]:
    names = distinct([name or label(thing) for name, thing in pairs])
    return {name: thing for name, (_, thing) in zip(names, pairs, strict=True)}


def read_spec(data: Mapping[str, Any], folder: Path, reading: Mapping[str, Any]) -> Spec:
    """Build what a parsed file names. Logs are found from `folder` and read as `reading` says."""
    keys = ("environments", "policies", *_SETTINGS, "kind")
    for key in data:
        if key not in keys:
            raise InputError(f"there is no key {quoted(key)}. The keys are: {', '.join(keys)}.")
    make = partial(_environment, folder, reading)
    environments = _by_label(_entries(data, "environments", make), lambda made: str(made._name))
    if not environments:
        raise InputError('there are no "environments". Add one, with its "kind" and its settings.')
    policies = _by_label(_entries(data, "policies", _listed_policy), entrants.label)
    notes = [
        note for made in environments.values() if isinstance(made, Replay) for note in made.notes
    ]
    return Spec(environments, policies, {k: data[k] for k in _SETTINGS if k in data}, tuple(notes))


def _entries(
    data: Mapping[str, Any], key: str, make: Callable[[str, dict[str, Any]], Any]
) -> list[tuple[str, Any]]:
    """Entries come as a list, or keyed by their labels. A label that is a kind can stand for it."""
    given = data.get(key, [])
    listed = given if isinstance(given, list) else [given]
    pairs = given.items() if isinstance(given, dict) else [("", entry) for entry in listed]
    made = []
    for position, (label, entry) in enumerate(pairs, start=1):
        try:
            if not isinstance(entry, str | dict):
                raise InputError(f"expected a name or a table of settings, not {entry!r:.60}.")
            settings = {"kind": entry} if isinstance(entry, str) else dict(entry)
            label = str(settings.pop("name", label))
            if not (kind := str(settings.pop("kind", label))):
                raise InputError('the "kind" is missing.')
            made.append((label, make(kind, settings)))
        except InputError as error:
            raise InputError(f"{key}, {quoted(label) if label else position}: {error}") from None
    return made


def _listed_policy(kind: str, settings: dict[str, Any]) -> Any:
    return _policy(kind, settings) if settings else _typed_policy(kind)


def _subclasses(kind: type[Any]) -> Iterator[type[Any]]:
    for child in kind.__subclasses__():
        yield child
        yield from _subclasses(child)


def _environment(
    folder: Path, reading: Mapping[str, Any], name: str, settings: dict[str, Any]
) -> Environment:
    kinds = {k._name: k for k in _subclasses(Environment) if "_name" in vars(k) and k is not Custom}
    names = sorted(kinds)
    if (place := Names(names).find(name)) is None:
        raise InputError(f"there is no kind {quoted(name)}. Choose from: {', '.join(names)}.")
    kind = kinds[names[place]]
    settings = _known(kind, settings)
    if kind is Replay and isinstance(settings.get("log"), str):
        settings = {**reading, **settings, "log": folder / settings["log"]}
    for needed, parameter in inspect.signature(kind).parameters.items():
        if parameter.default is parameter.empty and needed not in settings:
            raise InputError(f"{kind._name} needs {quoted(needed)}.")
    made: Environment = kind(**settings)
    return made


def usual_policies(environments: Mapping[str, Environment]) -> list[str]:
    """Return the policies that suit all of the environments."""
    first, *others = map(_suiting, environments.values())
    if names := [name for name in first if all(name in other for other in others)]:
        return names
    raise InputError("No usual policy suits all of these environments. Name the policies.")


def _suiting(environment: Environment) -> list[str]:
    if isinstance(environment, Replay):
        binary = environment._hints(1)["reward_range"] == (0, 1)
        contextual = environment._log.contexts is not None
        return _CONTEXTUAL * contextual + (_BOUNDED if binary else _UNBOUNDED)
    if isinstance(environment, Bernoulli):
        return _BOUNDED
    if isinstance(environment, Gaussian):
        return _UNBOUNDED
    if isinstance(environment, Linear):
        return _CONTEXTUAL + _UNBOUNDED
    if isinstance(environment, Shifting):
        return [*_made_in("regretless.bandits._shifts"), "round_robin"]
    if isinstance(environment, Knapsacks):
        return ["primal_dual", "thompson"]  # The second is blind to costs.
    names = _made_in(type(environment).__module__.rpartition(".")[0])
    return [name for name in names if _can_be_made(name, environment)]


def _can_be_made(name: str, environment: Environment) -> bool:
    try:
        entrants.maker(name, environment.arms, environment._hints(1))
    except InputError:
        return False
    return True


def _made_in(package: str) -> list[str]:
    """A special environment shares a package with the policies that were made for it."""
    return [name for name, kind in CLASSES.items() if kind.__module__.startswith(f"{package}.")]
