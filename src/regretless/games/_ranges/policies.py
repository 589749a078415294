"""Play in a range game as someone gave it: a solution, a table or a mapping, whole or in part."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, naming
from regretless._io.answers import Answer
from regretless._io.labels import Names, key, listed, quoted, unescaped
from regretless._io.source import name_of
from regretless._io.table import Table
from regretless._numerics.arrays import Flags, Floats, Floats32
from regretless._numerics.exact import as_numbers
from regretless.games._formats.answer_tables import probabilities_in
from regretless.games._ranges.equilibrium import RangeEquilibrium, unpacked
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.lines import START, Line, action_named, follow
from regretless.games._ranges.play import Play, types_named
from regretless.games._ranges.public import DEAL, LEAF, PublicTree, Step

_TITLES = (
    ("line", "history", "node"),
    ("action", "move"),
    ("probability", "prob", "frequency"),
    ("hand", "hands", "type", "types", "range", "combo"),
    ("player",),
)
_EXACT, _PER_ACTION = 1e-6, 0.005
"""How far probabilities may miss a total of 1 unremarked, and by rounding to two places."""


@dataclass(frozen=True, eq=False)
class Given:
    """A profile laid out by `tree`. It has no weight wherever nothing was given."""

    tree: PublicTree
    profile: Floats32
    source: str
    known: Flags | None = None
    """Which cells were given, unless all were."""
    lines: tuple[Line, ...] = ()
    notes: tuple[str, ...] = ()

    def missing(self, player: int) -> str | None:
        """Name a decision that the player's own play can lead to, but that is not given."""
        tree, pending = self.tree, [("", Step(0, 0), self.tree.weights[player] > 0)]
        while pending and self.known is not None:
            checkpoint()
            line, step, live = pending.pop()
            after: Any = [live] * max(len(tree.deck), len(options := tree.options(step)))
            if (who := tree.owner[step.node]) == DEAL:
                after = live & ~(
                    tree.holdings[player] == np.arange(len(tree.deck))[:, None, None]
                ).any(axis=2)
            elif who == player and len(options) > 1:
                cells = tree.positions(step.node, step.board)
                if (absent := np.flatnonzero(live & ~self.known[cells[0]])).size:
                    return describe(tree, player, line, absent[0])
                after = live & (self.profile[cells] > 0)
            for name, (at, child) in reversed(options.items()):
                if tree.owner[child.node] != LEAF and after[at].any():
                    pending.append((f"{line} {name}".lstrip(), child, after[at]))
        return None

    def require(self, *players: int) -> None:
        """Refuse an answer that lacks some play of these players."""
        if absent := next(filter(None, map(self.missing, players)), None):
            raise InputError(f"{self.source}: there is no strategy for {absent}. Add one.")

    def plays(self, player: int) -> bool:
        """Whether any of the player's play is given."""
        paths = (follow(self.tree, line) for line in self.lines)
        return self.known is None or any(self.tree.owner[p[0][-1].node] == player for p in paths)

    def unmerged(self) -> "Given":
        """Give every board its own block."""
        if (full := self.tree.unmerged()) is self.tree:
            return self
        profile = np.zeros(full.boards.cells, np.float32)
        for _, (node, board, _) in full.decisions():
            profile[full.positions(node, board)] = self.profile[self.tree.positions(node, board)]
        return replace(self, tree=full, profile=profile)


def describe(tree: PublicTree, player: int, line: str, kind: int) -> str:
    """Name an information set."""
    return f"{quoted(tree.players[player])} with {situation(tree, player, line, kind)}"


def situation(tree: PublicTree, player: int, line: str, kind: int) -> str:
    """Name it to someone who knows the player."""
    where = f"after {quoted(line, 200)}" if line else "at the start"
    return f"{quoted(tree.types[player][kind])} {where}"


class _Entry(NamedTuple):
    place: str
    line: Line
    types: str
    mix: dict[str, Any]
    player: str = ""


def read_play(game: RangeGame, given: Any, noun: str, decimal: str | None = None) -> Given:
    """Read a solution, a table by line, type and action, or a mapping by the same."""
    answer = given if isinstance(given, Answer) else Answer(given)
    source = name_of(answer.path) if answer.path else f"The {noun}"
    if answer.is_table:
        entries, notes = _in_table(game._public, answer.table(), decimal)
        return _placed(game, entries, source, notes)
    found = answer.solution
    found = found.profile if hasattr(found, "_rows") and hasattr(found, "profile") else found
    if isinstance(found, Mapping) and "packed" in found:
        found = unpacked(found, source)
    if isinstance(found, RangeEquilibrium):
        return _fitted(game, found, source)
    if not isinstance(found, Mapping) or "players" in found:
        raise InputError(
            f"{source} is not play in a range game. Give its solution, a table with the columns "
            f"line, {game._public.noun}, action and probability, or a mapping by the first three."
        )
    return _placed(game, list(_in_mapping(game._public, found, source)), source, ())


def _fitted(game: RangeGame, solution: RangeEquilibrium, source: str) -> Given:
    ours, theirs = game._public, solution._tree
    inner = ours.owner != LEAF
    parts = {
        f"{ours.noun}s": ours.types == theirs.types,
        "cards": ours.deck == theirs.deck
        and all(map(np.array_equal, ours.holdings, theirs.holdings)),
        "actions": ours.menus == theirs.menus
        and np.array_equal(ours.owner, theirs.owner)
        and np.array_equal(ours.menu[inner], theirs.menu[inner]),
    }
    if differing := [name for name, same in parts.items() if not same]:
        raise InputError(f"{source} is for another game. These differ: {', '.join(differing)}.")
    same = np.array_equal(ours.symmetries, theirs.symmetries)
    return Given(ours if same else ours.merged(theirs.symmetries), solution._profile, source)


def _in_table(
    tree: PublicTree, table: Table, decimal: str | None
) -> tuple[list[_Entry], tuple[str, ...]]:
    line, action, probability, kind, player = columns = [table.find(*own) for own in _TITLES]
    if line is None or action is None or probability is None:
        raise InputError(
            f"{table.name}: play in a range game needs the columns line, action and probability, "
            "and hand or type unless all play alike. The line of the first decision is empty."
        )
    body = table.below_header()
    strays = [c for c in np.flatnonzero(body.filled().any(axis=0)).tolist() if c not in columns]
    telling = {name.casefold() for own in (tree.deck, *tree.types) for name in own}
    for stray in strays:  # It could be the types, a card of the line, or half of a number.
        split = stray == probability + 1 and not table.row(0)[stray]
        if (
            kind is None
            or split
            or {text.casefold() for text in body.column(stray)} - {""} <= telling
        ):
            raise body.error(
                None,
                stray,
                f"this is none of line, {tree.noun}, action and probability. "
                "Rename it if it is one, and else remove it.",
            )
    notes = tuple(f"{body.name}, {body.where(None, stray)} is not used." for stray in strays)
    numbers = probabilities_in(body[:, probability : probability + 1], decimal).floats.tolist()
    texts = [
        [""] * body.height if c is None else body.column(c) for c in (line, kind, player, action)
    ]
    if any(texts[1]) and not all(texts[1]):  # As merged cells leave it.
        raise body.error(
            texts[1].index(""), kind, f"the cell is empty. For every {tree.noun}, write any."
        )
    spelled: dict[tuple[str, str, str], _Entry] = {}
    ends = cache(lambda text: tuple(path[-1] for path in follow(tree, text)))
    entries: dict[tuple[Any, ...], _Entry] = {}
    for row, (text, kinds, who, name) in enumerate(zip(*texts, strict=True)):
        if (entry := spelled.get((text, kinds, who))) is None:
            new = _Entry(f"{body.name}, {body.where(row, None)}", unescaped(text), kinds, {}, who)
            with naming(new.place):
                meant = ends(new.line), kinds.casefold() if tree.holdem else kinds, key(who)
            entry = spelled[text, kinds, who] = entries.setdefault(meant, new)
        if name in entry.mix:
            raise body.error(row, None, f"{quoted(name)} already has a probability. Give it once.")
        entry.mix[name] = numbers[row]
    return list(entries.values()), notes


def _in_mapping(
    tree: PublicTree, lines: Mapping[Any, Any], source: str, player: str = ""
) -> Iterator[_Entry]:
    for line, play in lines.items():
        if line in tree.players and not player and isinstance(play, Mapping):
            yield from _in_mapping(tree, play, source, line)
            continue
        if isinstance(play, Play):
            rows = zip(play.types, play.probabilities.tolist(), strict=True)
            play = {kind: dict(zip(play.actions, row, strict=True)) for kind, row in rows}
        own = line if isinstance(line, tuple) else str(line)
        with naming(source):
            by_type = isinstance(play, Mapping) and _is_by_type(tree, own, play)
        for kinds, mix in play.items() if by_type else [("", play)]:
            if not isinstance(mix, Mapping | str):
                raise InputError(
                    f"{source}: give an action or probabilities by action, not {mix!r:.60}."
                )
            yield _Entry(
                f"{source}, at {quoted(str(own) or START, 200)}"
                + f", for {quoted(str(kinds))}" * by_type,
                own,
                str(kinds),
                {mix: 1} if isinstance(mix, str) else dict(mix),
                player,
            )


def _is_by_type(tree: PublicTree, line: Line, play: Mapping[Any, Any]) -> bool:
    """Tell types with their play from actions with their probabilities, which may be text."""
    if not all(isinstance(own, str) for own in play.values()):
        return any(isinstance(own, Mapping) for own in play.values())
    actions = tree.menus[tree.menu[follow(tree, line)[0][-1].node]]
    keys, values = (
        all(action_named(str(text), actions) is not None for text in texts)
        for texts in (play, play.values())
    )
    if keys and values:
        raise InputError(
            f"{play!r:.60} could give types their actions, or actions their probabilities. "
            "Write the probabilities as numbers, as in {type: {action: 1}}."
        )
    return not keys


def _placed(game: RangeGame, entries: list[_Entry], source: str, notes: tuple[str, ...]) -> Given:
    """Write the entries into a profile. Where two overlap, the narrower one decides."""
    tree = game._public.unmerged()
    game._require_memory(tree, 2.25)
    finders, players = list(map(Names, tree.types)), Names(tree.players)
    ends = cache(lambda line: [path[-1] for path in follow(tree, line)])
    named = cache(lambda who, label: types_named(tree, who, label, finders[who]))
    cells = cache(lambda line: np.array([tree.positions(n, b) for n, b, _ in ends(line)]))
    parts, rescaled = [], False
    for entry in entries:
        checkpoint()
        with naming(entry.place):
            node = ends(entry.line)[0].node
            who = int(tree.owner[node])
            if entry.player and players.find(entry.player) != who:
                raise InputError(
                    f"{quoted(tree.players[who])} acts there, not {quoted(entry.player)}."
                )
            mix = _mix(entry.mix, tree.menus[tree.menu[node]])
            rescaled |= bool(abs(mix.sum() - 1) > _EXACT)
            if (kinds := named(who, entry.types)).size:
                parts.append((entry, kinds, (mix / mix.sum()).astype(np.float32)))
            else:
                notes += (f"{entry.place}: {tree.players[who]} holds no {entry.types}.",)
    parts.sort(key=lambda part: -len(ends(part[0].line)) * part[1].size)
    profile, writer = np.zeros(tree.boards.cells, np.float32), np.zeros(tree.boards.cells, np.int32)
    for number, (entry, kinds, mix) in enumerate(parts, start=1):
        own = cells(entry.line)[:, :, kinds]
        for earlier in np.unique(writer[own]) if writer[own[:, 0]].any() else ():
            wider, theirs, other = parts[earlier - 1]
            around = cells(wider.line)[:, :, theirs]
            if (
                earlier
                and (mix != other).any()
                and not (own.size < around.size and np.isin(own, around).all())
            ):
                raise InputError(
                    f"{entry.place}: the play of {quoted(entry.types or 'any')} there "
                    f"differs from that of {quoted(wider.types or 'any')} ({wider.place}). "
                    "Keep them apart."
                )
        profile[own], writer[own] = mix[:, None], number
    notes += (f"{source}: rounded probabilities were rescaled to add up to 1.",) * rescaled
    lines = tuple(dict.fromkeys(entry.line for entry, *_ in parts))
    return Given(tree, profile, source, writer > 0, lines, notes)


def _mix(given: Mapping[Any, Any], actions: tuple[str, ...]) -> Floats:
    places = []
    for name in map(str, given):
        if (place := action_named(name, actions)) is None:
            raise InputError(f"there is no action {quoted(name)} there, only {listed(actions)}.")
        places.append(place)
    if len(set(places)) < len(places):
        raise InputError(f"{listed(map(str, given))} name one action twice. Give it once.")
    values = list(given.values())
    mix = np.zeros(len(actions))
    mix[places] = (
        values if all(type(p) is float for p in values) else as_numbers(values, "The play").floats
    )
    if not (mix.min() >= 0 and abs(mix.sum() - 1) <= min(_PER_ACTION * len(places), 0.1) + _EXACT):
        shown = ", ".join(f"{p:.6g}" for p in mix[places])
        raise InputError(f"the probabilities {shown} must be 0 or more and add up to 1.")
    return mix
