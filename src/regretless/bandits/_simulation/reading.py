"""What `regretless simulate` reads besides logs: arms and their means, typed policies and specs."""

import ast
import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.labels import distinct
from regretless._io.labels import Names, counted, is_id, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.reading import open_table, titles
from regretless._io.spelling import BadNumber, looks_numeric, parse_number
from regretless._io.table import TRUTH, Table, read_booleans
from regretless._io.totals import without_totals
from regretless.bandits import _duels, _symmetry
from regretless.bandits._duels.model import Duels
from regretless.bandits._knapsacks.model import Knapsacks
from regretless.bandits._simulation.entrants import maker, policy_class, policy_label
from regretless.bandits._simulation.environments import (
    Bernoulli,
    Gaussian,
    Linear,
    Shifting,
)
from regretless.bandits._simulation.replay import ARM, REWARD, Replay
from regretless.bandits._simulation.rounds import Environment
from regretless.bandits._symmetry.environment import HiddenSymmetry

_NAME = (*ARM, "name")
_MEAN = ("mean", "mean reward", "rate", "conversion rate", "click rate", "ctr", "chance")
_VERSIONS = {"control", "treatment", "variant", "variation", "test", "baseline", "old", "new"}
_ROLES = {*ARM, *REWARD, "choice", "chosen", "shown", "treated", "payoff", "paid", "won", "success"}
_ROW_NAMES = {"day", "date", "week", "time", "timestamp", "round", "step", "trial", "user"}


def typed_means(text: str) -> dict[str, float]:
    """Read "0.1,0.15" or "old=10%,new=15%"."""
    means: dict[str, float] = {}
    for place, item in enumerate(text.strip(" ,").split(",")):
        name, _, value = (part.strip() for part in item.rpartition("="))
        if (name := name or str(place)) in means:
            raise InputError(f"--arms: there are two arms {quoted(name)}. Rename one.")
        try:
            means[name] = parse_number(value, "point").value
        except BadNumber:
            raise InputError(
                f"--arms: {quoted(value)} is not a number. Write 0.1,0.15 or old=0.1,new=0.15."
            ) from None
    if len(means) < 2 or 0 < sum("=" in item for item in text.split(",")) < len(means):
        raise InputError(
            "--arms needs two or more means with decimal points, all named or none, "
            "as in 0.1,0.15 or old=0.1,new=0.15."
        )
    return means


def is_log(table: Table) -> bool:
    """A log has rewards and no means, and its arms recur."""
    if table.find(*_MEAN) is not None:
        return False
    arm = table.find(*ARM)
    if arm is not None and table.width == 2 and len(set(table.column(arm))) == table.height:
        return False
    return table.width > 2 or table.find(*REWARD) is not None


def column_per_arm(
    table: Table, noise: float | None, decimal: str | None
) -> tuple[Bernoulli | Gaussian, tuple[str, ...]] | None:
    """Fit an environment to a table with a column of rewards per arm; None for other tables."""
    heads = table.row(0)
    numbered = heads == [str(place) for place in range(table.width)] and table.width > 2
    if table.height < 2 or (any(map(looks_numeric, heads)) and not (table.named or numbered)):
        return None
    if not (places := _reward_columns(body := table.below_header())):
        return None
    body = without_totals(body, unnamed=False)
    parts = [body[np.flatnonzero(body.cells[:, at] != ""), [at]] for at in places]
    numeric = [part for part in parts if looks_numeric(part.cells[0, 0])]
    parsed, habits = read_numbers(numeric, decimal)
    numbers = dict(zip(numeric, parsed, strict=True))
    rewards = [numbers[p].floats if p in numbers else 1.0 * read_booleans(p, 0) for p in parts]
    means = {
        unescaped(heads[at]): float(own.mean()) for at, own in zip(places, rewards, strict=True)
    }
    if len(means) < len(places):
        raise InputError(f"{table.name}: two columns have the same name. Rename one.")
    notes = [f"Each column is an arm, whose mean is taken to be the true one: {listed(means)}."]
    spare = sum(own.size - 1 for own in rewards)
    if noise is None and spare and not all(np.isin(own, (0, 1)).all() for own in rewards):
        noise = float(np.sqrt(sum(own.size * own.var() for own in rewards) / spare)) or None
        notes += [f"Rewards are drawn as normal, with the columns' spread of {noise or 0:.3g}."]
    if unused := [title for at, title in enumerate(heads) if at not in places]:
        notes.append(f"Not used: {listed(unused)}.")
    return environment_of(means, noise), (*notes, *body.notes, *habits)


def _reward_columns(body: Table) -> list[int]:
    """Return the columns of rewards, if all others only label the rows and none has another role.

    Their titles must be alike, as in "Ad 1" and "Ad 2", unless every reward is a yes or a no.
    """
    places, stems, binary, grouped = [], list[set[str]](), True, False
    for place, title in enumerate(titles(body)):
        cells = list(filter(None, body.column(place)))
        held, stem = set(map(key, set(cells))), set(re.findall(r"[^\W\d_]{2,}", title.casefold()))
        rewards = 2 * sum(text in TRUTH or looks_numeric(text) for text in held) > len(held)
        serial = len(cells) > 2 and cells == [str(row + 1) for row in range(len(cells))]
        if is_id(title) or key(title) in _ROW_NAMES or serial or not cells:
            continue
        if rewards:
            places.append(place)
            stems.append(stem)
            binary = binary and held <= TRUTH.keys()
        elif key(title) in _NAME:
            return []
        else:
            grouped = grouped or len(held) < len(cells)
    # A column "r" or "y" is the reward of a log.
    if len(places) < 2 or body.find(*_MEAN, "r", "y") is not None:
        return []
    alike = all(stem == stems[0] for stem in stems) or all(stem <= _VERSIONS for stem in stems)
    # A text that recurs may be the arm of a log.
    plain = binary and not (grouped or _ROLES.intersection(set.union(*stems)))
    return places if alike or plain else []


def listed_means(
    table: Table, decimal: str | None, max_cells: int
) -> tuple[dict[str, float], tuple[str, ...]]:
    """Read a table of names and means, and say how. With two columns, a header is optional."""
    headless = table.width == 2 and not table.named and looks_numeric(table.cells[0, 1])
    body = without_totals(table if headless else open_table(table, None, max_cells), unnamed=False)
    name, mean = (0, 1) if headless else (body.find(*_NAME), body.find(*_MEAN))
    if body.width == 2:
        name = (0 if mean is None else 1 - mean) if name is None else name
        mean = 1 - name
    if name is None or mean is None or body.height < 2:
        raise InputError(
            f'{body.name}: expected two or more rows under the columns "name" and "mean", or a log '
            f'with "arm" and "reward". The columns are {listed(titles(body))}.'
        )
    (numbers,), habits = read_numbers([body[:, mean : mean + 1]], decimal)
    means: dict[str, float] = {}
    for row, label in enumerate(map(unescaped, body.column(name))):
        if not label or label in means:
            problem = f"{quoted(label)} occurs twice" if label else "the name is missing"
            advice = "Give each arm one row, or for a log pass --arm and --reward."
            raise body.error(row, name, f"{problem}. {advice}")
        means[label] = float(numbers.floats[row, 0])
    return means, (f"Read the means of {counted(len(means), 'arm')}.", *body.notes, *habits)


def environment_of(means: dict[str, float], noise: float | None) -> Bernoulli | Gaussian:
    """Rewards are 1 or 0 unless there is noise."""
    if noise is not None:
        return Gaussian(means, noise=noise)
    try:
        return Bernoulli(means)
    except InputError as error:
        raise InputError(f"{error} For other rewards, give their spread with --noise.") from None


_SETTINGS = ("horizon", "runs", "seed", "points")
_ITEM = re.compile(r"(?:[^,(\[]|\((?:[^()]|\([^()]*\))*\)|\[[^\]]*\]|[(\[])+")
_POLICY = re.compile(r"([^:(]*)(?::(.*)|\((.*)\))?", re.DOTALL)
_WORDS = {"true": True, "false": False, "none": None, "null": None}

_BOUNDED = ["thompson", "kl_ucb", "ucb1", "epsilon_greedy", "uniform"]
_UNBOUNDED = ["gaussian_thompson", "ucb1", "epsilon_greedy", "uniform"]
_CONTEXTUAL = ["linucb", "linear_thompson"]
_ENVIRONMENTS: dict[Any, list[str]] = {
    Bernoulli: _BOUNDED,
    Gaussian: _UNBOUNDED,
    Linear: _CONTEXTUAL + _UNBOUNDED,
    Shifting: ["linlucb", "round_robin_ols", "round_robin"],
    Replay: [],
    Knapsacks: ["primal_dual", "thompson"],  # The second is blind to costs.
    Duels: [row.name for row in _duels.QUESTION.methods],
    HiddenSymmetry: [row.name for row in _symmetry.QUESTION.methods],
}
"""The kinds that a spec can name, with their usual policies. A replay's depend on its log."""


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
    return _by_label([("", _typed_policy(item)) for item in items], policy_label)


def _typed_policy(text: str) -> Any:
    parts = _POLICY.fullmatch(text.strip())
    pairs = _ITEM.findall(parts[2] or parts[3] or "") if parts else []
    if parts is None or "=" in parts[1] or not all("=" in pair for pair in pairs):
        raise InputError(f"{quoted(text)} is not a policy. Write it as epsilon_greedy:epsilon=0.05")
    settings = {
        key.strip(): _value(value.strip()) for key, _, value in (p.partition("=") for p in pairs)
    }
    return _with_settings(parts[1], settings)


def _value(text: str) -> Any:
    try:
        return _WORDS[text.lower()] if text.lower() in _WORDS else ast.literal_eval(text)
    except (ValueError, SyntaxError, TypeError, RecursionError):
        return text


def _with_settings(name: str, settings: Mapping[str, Any]) -> Any:
    kind = policy_class(name)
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
    for name in data:
        if name not in keys:
            raise InputError(f"there is no key {quoted(name)}. The keys are: {', '.join(keys)}.")
    make = partial(_environment, folder, reading)
    environments = _by_label(_entries(data, "environments", make), lambda made: str(made._name))
    if not environments:
        raise InputError('there are no "environments". Add one, with its "kind" and its settings.')
    policies = _by_label(_entries(data, "policies", _listed_policy), policy_label)
    return Spec(environments, policies, {k: data[k] for k in _SETTINGS if k in data})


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
    return _with_settings(kind, settings) if settings else _typed_policy(kind)


def _environment(
    folder: Path, reading: Mapping[str, Any], name: str, settings: dict[str, Any]
) -> Environment:
    kinds = {kind._name: kind for kind in _ENVIRONMENTS}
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
    return [name for name in _ENVIRONMENTS[type(environment)] if _can_be_made(name, environment)]


def _can_be_made(name: str, environment: Environment) -> bool:
    try:
        maker(name, environment.arms, environment._hints(1))
    except InputError:
        return False
    return True
