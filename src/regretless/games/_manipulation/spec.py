"""Read a simulation from parsed TOML or JSON."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._io.labels import Names, listed, quoted
from regretless.games._incentive_game import IncentiveGame, finite
from regretless.games._manipulation.catalogue import POLICIES
from regretless.games._manipulation.leader import IncentiveLeader
from regretless.games._manipulation.simulation import NO_OFFERS, Study

_SIZES = ("actions", "responses", "objectives")
_GAME_KEYS = ("payoffs", "objectives", "leader_weights", "cap")
_KEYS = ("kind", "horizon", "runs", "seed", "policies", "follower_weights", "random", *_GAME_KEYS)
_METHODS = (*POLICIES, NO_OFFERS)
_TINY = IncentiveGame([[[0]]], [[[0]]], leader_weights=[1])
_MOST_ROUNDS = 10**8


def read_study(
    spec: Mapping[str, Any], settings: Mapping[str, Any], policies: Sequence[str], max_cells: int
) -> Study:
    """Check a spec. `settings` and `policies` come from flags, and override its own."""
    spec = _keyed(spec, _KEYS, "the spec") | dict(settings)
    game = _shape(spec, max_cells) if "random" in spec else _game(spec)
    study = Study(
        game=game,
        policies=_policies(policies or spec.get("policies", _METHODS)),
        horizon=whole("horizon", spec.get("horizon", Study.horizon), 1, _MOST_ROUNDS),
        runs=whole("runs", spec.get("runs", Study.runs), 1),
        seed=whole("seed", spec.get("seed", Study.seed)),
    )
    if "follower_weights" not in spec:
        return study
    weights = study.drawn(0).game._shares(spec["follower_weights"], "follower_weights")
    return replace(study, weights=weights)


def _keyed(table: Any, keys: Sequence[str], where: str) -> dict[str, Any]:
    """Match a table's keys whatever their case and spacing, and refuse any others."""
    if not isinstance(table, Mapping):
        raise InputError(f"{where} must be a table with {listed(keys)}, not {table!r:.60}.")
    found, names = {}, Names(keys)
    for name, value in table.items():
        if (place := names.find(name)) is None:
            raise InputError(f"{where} has the unknown key {quoted(name)}. Use {listed(keys, 20)}.")
        if keys[place] in found:
            raise InputError(f"{where} gives {quoted(keys[place])} twice. Remove one.")
        found[keys[place]] = value
    return found


def _shape(spec: Mapping[str, Any], max_cells: int) -> tuple[int, int, int]:
    if clash := [name for name in _GAME_KEYS if name in spec]:
        raise InputError(f'"random" draws whole games, so {listed(clash)} cannot stand beside it.')
    sizes = _keyed(spec["random"], _SIZES, "random")
    rows, columns, depth = (whole(f"random.{name}", sizes.get(name, 2), 1) for name in _SIZES)
    # The candidates hold a payment for every payoff at each trial weight.
    if (cells := math.prod((rows, columns, depth, 2 * depth + 33))) > max_cells:
        raise InputError(f"random: such games need {cells:,} cells. Raise --max-cells.")
    return rows, columns, depth


def _game(spec: Mapping[str, Any]) -> IncentiveGame:
    payoffs = spec.get("payoffs")
    if not _filled(payoffs) or not all(map(_filled, spec["payoffs"].values())):
        raise InputError(
            'give "payoffs", as in payoffs.ACTION.RESPONSE = {leader = [1, 2], follower = [3, 4]}'
            ', or "random", as in random = {actions = 2, responses = 2, objectives = 2}.'
        )
    if "leader_weights" not in spec:
        raise InputError('"leader_weights" is missing. Give what each objective is worth to it.')
    rows, own = spec["payoffs"], finite("leader_weights", spec["leader_weights"])
    responses = list(dict.fromkeys(response for row in rows.values() for response in row))
    cells = np.array(
        [[_cell(row, action, one, own.size) for one in responses] for action, row in rows.items()]
    )
    return IncentiveGame(
        cells[:, :, 0],
        cells[:, :, 1],
        leader_weights=own,
        cap=spec.get("cap"),
        actions=list(rows),
        responses=responses,
        objectives=spec.get("objectives"),
    )


def _filled(table: object) -> bool:
    return isinstance(table, Mapping) and bool(table)


def _cell(row: Mapping[str, Any], action: str, response: str, count: int) -> list[Any]:
    where, sides = f"payoffs.{quoted(action)}.{quoted(response)}", ("leader", "follower")
    if response not in row:
        raise InputError(f"{where} is missing. Every action needs the same responses.")
    cell = _keyed(row[response], sides, where)
    vectors = [finite(f"{where}.{side}", cell.get(side, ())) for side in sides]
    for side, vector in zip(sides, vectors, strict=True):
        if vector.shape != (count,):
            raise InputError(f"{where}.{side} needs a list of {count} numbers, as leader_weights.")
    return vectors


def _policies(given: Any) -> dict[str, dict[str, Any]]:
    items: list[Any] = []
    for entry in given if isinstance(given, list | tuple) else [given]:
        items += _typed(entry.split(",")) if isinstance(entry, str) else [entry]
    if not items:
        raise InputError(f"No policy is named. Choose from {listed(_METHODS)}.")
    return dict(map(_policy, items))


def _typed(parts: Iterable[str]) -> list[dict[str, Any]]:
    """Read "eu", "eu:middle" or "eu:candidates=middle,margin=0.1"."""
    items: list[dict[str, Any]] = []
    for part in filter(None, map(str.strip, parts)):
        setting = part
        if ":" in part or "=" not in part or not items:
            kind, _, setting = part.partition(":")
            items.append({"kind": kind})
        if setting:
            name, _, value = (text.strip() for text in setting.rpartition("="))
            try:
                items[-1][name or "candidates"] = float(value)
            except ValueError:
                items[-1][name or "candidates"] = value.lower()
    return items


def _policy(item: Any) -> tuple[str, dict[str, Any]]:
    settings = _keyed(item, ("kind", "candidates", "margin"), "a policy")
    kind = str(settings.pop("kind", ""))
    if (place := Names(_METHODS).find(kind)) is None:
        raise InputError(f"there is no policy {quoted(kind)}. Choose from {listed(_METHODS)}.")
    method = _METHODS[place]
    if method != NO_OFFERS:
        IncentiveLeader(_TINY, horizon=1, method=method, **settings)
    elif settings:
        raise InputError(f"{NO_OFFERS} takes no settings. Remove {listed(settings)}.")
    parts = [one if name == "candidates" else f"{name}={one}" for name, one in settings.items()]
    return f"{method}:{','.join(parts)}".rstrip(":"), settings | {"method": method}
