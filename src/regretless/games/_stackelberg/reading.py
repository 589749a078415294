"""Tables of targets, and answers to audit."""

from collections.abc import Mapping
from typing import Any

from regretless._core.errors import InputError, naming
from regretless._io.answers import Answer
from regretless._io.labels import Names, key, listed, quoted, unescaped
from regretless._io.numbers import read_numbers
from regretless._io.options import MAX_CELLS
from regretless._io.reading import table_of
from regretless._io.table import Table
from regretless._numerics.arrays import Floats
from regretless.games._formats.answers import strategy_of
from regretless.games._stackelberg.model import Defence, Leading, Problem, SecurityGame

_SIDES = {"defender": ("defender", "def", "d", "leader"), "attacker": ("attacker", "att", "a")}
_STATES = {"covered": ("covered", "cov", "protected"), "uncovered": ("uncovered", "unprotected")}
_USUAL = {
    "defender_covered": "defender reward",
    "defender_uncovered": "defender penalty",
    "attacker_covered": "attacker penalty",
    "attacker_uncovered": "attacker reward",
}
_NAMES = ("target", "targets", "name", "target name", "site", "location", "id")
_TOTALS = ("total", "totals", "grandtotal", "sum")


def _spellings(column: str) -> list[str]:
    side, state = column.split("_")
    pairs = [(a, b) for a in _SIDES[side] for b in _STATES[state]]
    forms = ("{0} {1}", "{1} {0}", "{0} {1} payoff", "{0} payoff {1}", "{0} ({1})")
    return [*(form.format(*pair) for pair in pairs for form in forms), _USUAL[column]]


def read_targets(
    path: Any,
    *,
    resources: int,
    decimal: str | None = None,
    sheet: str | None = None,
    max_cells: int = MAX_CELLS,
) -> SecurityGame:
    """Read a security game from a file or a DataFrame with a row per target.

    The columns are `target`, `defender_covered`, `defender_uncovered`, `attacker_covered` and
    `attacker_uncovered`, in any order, case and spacing. The other options are those of `read`.
    """
    table = table_of(path, sheet, max_cells).below_header()
    places = {column: table.find(*_spellings(column)) for column in _USUAL}
    columns = [place for place in places.values() if place is not None]
    if missing := [column for column, place in places.items() if place is None]:
        raise InputError(
            f"{table.name}: a table of targets needs the columns {', '.join(_USUAL)}. "
            f"Add or rename: {listed(missing)}."
        )
    others = [place for place in range(table.width) if place not in columns]
    if (named := table.find(*_NAMES)) is None and others:
        named = others[0]
    names = None if named is None else _names(table, named)
    if names and key(names[-1]) in _TOTALS:
        raise table.error(-1, named, "this looks like a row of totals. Remove or rename it.")
    numbers, notes = read_numbers([table[:, [place]] for place in columns], decimal)
    payoffs: dict[str, Any] = {name: own[:, 0] for name, own in zip(_USUAL, numbers, strict=True)}
    with naming(table.name):
        game = SecurityGame(**payoffs, resources=resources, targets=names)
    game._notes = (f"{game._described}.", *table.notes, *notes)
    if unused := [table.where(None, place) for place in others if place != named]:
        game._notes += (f"Not used: {', '.join(unused[:8])}.",)
    return game


def _names(table: Table, column: int) -> list[str]:
    rows: dict[str, int] = {}
    for row, name in enumerate(map(unescaped, table.column(column))):
        if not name:
            raise table.error(row, column, "the name is missing. Fill it in.")
        if rows.setdefault(name, row) != row:
            first = table.where(rows[name], None)
            raise table.error(row, column, f"{quoted(name)} is also in {first}. List it once.")
    return list(rows)


def saved_fields(answer: Answer) -> Mapping[str, Any]:
    """Return the fields of one of our own answers; nothing for a bare mix."""
    data = answer.data if isinstance(answer.data, Mapping) else {}
    return data if any(isinstance(data.get(n), list) for n in ("strategies", "coverage")) else {}


def read_claim(
    problem: Problem, answer: Answer, decimal: str | None
) -> tuple[Floats, list[int], int | None]:
    """Return the leader's probabilities, any replies named, and a table's decimal places."""
    saved, mix, decimals = saved_fields(answer), answer.data, None
    if answer.is_table:
        leader = problem.players[0] if isinstance(problem, Leading) else "Defender"
        mix, decimals = _listed_mix(answer.table().below_header(), leader, decimal)
    lists = problem.actions if isinstance(problem, Leading) else (problem.game.targets,) * 2
    try:
        mix, named = _split(problem, saved) if saved else (mix, [])
    except (KeyError, IndexError, TypeError, ValueError, AttributeError):
        raise InputError(
            "The answer is incomplete, or for another kind of game. Give what solve wrote, or "
            "only the leader's probabilities."
        ) from None
    if isinstance(mix, Mapping):
        mix = _respelled(mix, lists[0])
    weights = strategy_of(mix, "the leader", lists[0]).floats
    if named and len(named) != len(lists) - 1:
        raise InputError(f"The answer has {len(named)} replies for {len(lists) - 1} followers.")
    pairs = zip(named, lists[1:], strict=False)
    replies = [int(strategy_of(str(a), "the follower", own).floats.argmax()) for a, own in pairs]
    return weights, replies, decimals


def _respelled(mix: Mapping[Any, Any], actions: tuple[str, ...]) -> Mapping[Any, Any]:
    if set(map(str, mix)) <= set(actions):
        return mix
    places = list(map(Names(actions).find, map(str, mix)))
    if len(set(places) - {None}) < len(mix):
        return mix
    return {actions[place or 0]: chance for place, chance in zip(places, mix.values(), strict=True)}


def _split(problem: Problem, saved: Mapping[str, Any]) -> tuple[Any, list[str]]:
    if isinstance(problem, Defence):
        mix, names = saved["coverage"], saved.get("targets")
        replies = [saved["attacked"]] if "attacked" in saved else []
    else:
        leader = problem.leader if len(problem.games) == 1 else 0
        mixes, actions = saved["strategies"], saved["actions"]
        mix, names = mixes[leader], actions[leader]
        pure = [own for i, own in enumerate(zip(actions, mixes, strict=True)) if i != leader]
        replies = [own[m.index(1)] for own, m in pure] if all(1 in m for _, m in pure) else []
    return mix if names is None else dict(zip(names, mix, strict=True)), replies


def _listed_mix(table: Table, leader: str, decimal: str | None) -> tuple[Any, int]:
    """Return a table's probabilities by name, and their decimal places."""
    names, values = table.find("action", *_NAMES), table.find("probability", "coverage")
    if names is None or values is None:
        raise InputError(
            f"{table.name}: an answer needs the columns action and probability, or target and "
            "coverage. Add or rename them."
        )
    if (players := table.find("player")) is not None:
        rows = [row for row, name in enumerate(table.column(players)) if key(name) == key(leader)]
        if not rows:
            raise table.error(None, players, f"the leader {quoted(leader)} has no rows. Add them.")
        table = table[rows, :]
    chances = read_numbers([table[:, [values]]], decimal)[0][0].floats[:, 0].tolist()
    places = max(len(f"{chance:.15f}".rstrip("0").partition(".")[2]) for chance in chances)
    return dict(zip(_names(table, names), chances, strict=True)), places
