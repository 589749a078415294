"""Reading and writing Gambit's .efg format for game trees."""

import re
from array import array
from collections import Counter
from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from regretless._core.errors import InputError, naming
from regretless._io.labels import counted, quoted
from regretless._io.numbers import BadItem, NumberBuffer
from regretless._io.source import Source
from regretless._io.spelling import BadNumber, parse_number
from regretless._numerics.arrays import row_blocks
from regretless._numerics.exact import Numbers, to_fraction
from regretless.games._formats.cells import require_players
from regretless.games._formats.gambit import (
    STRING,
    Scanner,
    braced,
    exact_text,
    quote,
    unquote,
    words,
)
from regretless.games._trees.draft import CHANCE, NONE, RAISE_THE_LIMIT, TreeDraft, chance_fault
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.tree import Tree

_GAP = r"[\s,]*+"
_WHOLE = r'[0-9]{1,100}+(?![^\s,{}"])'
# One match per node is several times quicker than the scanner, which only explains failures.
_NODE = re.compile(
    rf"{_GAP}(?P<kind>(?P<p>[pP])|(?P<t>[tT])|[cC]){_GAP}(?P<label>{STRING})"
    rf"(?(p){_GAP}(?P<player>{_WHOLE}))"
    rf"(?(t)|{_GAP}(?P<infoset>{_WHOLE})(?:{_GAP}(?P<name>{STRING}))?+"
    rf'(?:{_GAP}\{{(?P<actions>(?:[^{{}}"]++|{STRING})*+)\}})?+)'
    rf"{_GAP}(?P<outcome>{_WHOLE})(?:{_GAP}(?P<result>{STRING}))?+"
    rf'(?:{_GAP}\{{(?P<payoffs>[^{{}}"]*+)\}}|(?!{_GAP}[{{"]))',
    re.DOTALL,
)
_BATCH = 1 << 15
_LONGEST_KNOWN_LINE = 1000
_MOST_KNOWN_LINES = 1 << 17

Node = re.Match[str]


def read_efg(source: Source, max_nodes: int) -> ExtensiveGame:
    """Read a tree of any depth."""
    scanner = Scanner(source)
    for tokens in (["EFG"], ["2"], ["R", "D"]):
        scanner.expect("the header EFG 2 R", *tokens)
    title = scanner.string("the title")
    players = scanner.strings("the players' names")
    require_players(scanner.place(), len(players))
    if scanner.at_string():
        scanner.string("the comment")
    infosets, outcomes = _Infosets(scanner, len(players)), _Outcomes(scanner, len(players))
    infoset, outcome, node_names = _nodes(scanner, infosets, outcomes, max_nodes)
    draft = TreeDraft(
        players=players,
        infoset=np.array(infoset, dtype=np.int32),
        outcome=np.array(outcome, dtype=np.int32),
        outcomes=outcomes.numbers(),
        owners=infosets.owners,
        names=infosets.names,
        actions=infosets.actions,
        chances=infosets.chances,
        title=title,
        node_names=node_names,
        outcome_names=outcomes.names,
    )
    notes = [f"Read a Gambit .efg file with {counted(len(infoset), 'node')}."]
    if any(sum(weights) != 1 for weights in draft.chances.values()):
        notes.append("Probabilities that add up to nearly 1 were divided by their sum.")
    with naming(source.name):
        return ExtensiveGame._from_draft(draft, tuple(notes))


def _nodes(
    scanner: Scanner, infosets: "_Infosets", outcomes: "_Outcomes", max_nodes: int
) -> tuple["array[int]", "array[int]", dict[int, str]]:
    infoset, outcome, names = array("i"), array("i"), {}
    text, position, owed = scanner.text, scanner.position, 1
    # Most lines recur. With the letter that starts the next line, a line holds all that its
    # node depends on, so it is matched only once.
    known: dict[str, tuple[int, int, int, int, str]] = {}
    while owed:
        end = text.find("\n", position + 2, position + _LONGEST_KNOWN_LINE)
        line = text[position : end + 2] if end > 0 else ""
        if (found := known.get(line)) is None:
            scanner.position = position
            if (node := _NODE.match(text, position)) is None:
                raise _explain(scanner)
            number = NONE if node["t"] else infosets.number(node)
            children = 0 if number == NONE else len(infosets.actions[number])
            label = unquote(node["label"])
            found = node.end() - position, number, outcomes.number(node), children, label
            if node.end() <= end and line[-1].isalpha() and len(known) < _MOST_KNOWN_LINES:
                known[line] = found
        length, number, row, children, label = found
        if len(infoset) == max_nodes:
            scanner.position = position
            raise scanner.error(
                f"the tree has more nodes than the limit of {max_nodes:,}. {RAISE_THE_LIMIT}"
            )
        if label:
            names[len(infoset)] = label
        infoset.append(number)
        outcome.append(row)
        owed += children - 1
        position += length
    scanner.position = position
    if extra := scanner.peek():
        raise scanner.error(
            f"the tree is complete, but {quoted(extra)} follows. Remove what is extra, or add "
            "the action that leads to it."
        )
    return infoset, outcome, names


def _explain(scanner: Scanner) -> InputError:
    """Go through a malformed node token by token, up to its fault."""
    kind = scanner.peek().upper()
    scanner.expect("a node (p, c or t)", "P", "C", "T")
    scanner.string("the node's name")
    if kind == "P":
        scanner.integer("the player's number")
    if kind != "T":
        scanner.integer("the information set's number")
        if scanner.at_string():
            scanner.string("its name")
        if scanner.accept("{"):
            _actions(scanner, kind == "C")
    scanner.integer("the outcome's number")
    if scanner.at_string():
        scanner.string("its name")
    scanner.expect("{ and the payoffs", "{")
    while scanner.peek()[:1] not in '{}"':
        scanner.fraction("} or a payoff")
    return scanner.unexpected("} or a payoff")


def _actions(scanner: Scanner, chance: bool) -> tuple[tuple[str, ...], list[Fraction]]:
    labels, weights = [], []
    while not scanner.accept("}"):
        labels.append(scanner.string("} or an action's name"))
        if chance:
            weights.append(scanner.fraction(f"the probability of {quoted(labels[-1])}"))
    return tuple(labels), weights


def _conflict(scanner: Scanner, node: Node, part: str, what: str, first: int) -> InputError:
    earlier = scanner.place(first).removeprefix(f"{scanner.name}, ")
    return scanner.error(
        f"{what} than at {earlier}. Make them agree, or use another number.", node.start(part)
    )


class _Infosets:
    """The information sets so far, numbered in order of appearance."""

    def __init__(self, scanner: Scanner, players: int) -> None:
        self._scanner, self._players = scanner, players
        self.owners: list[int] = []
        self.names: list[str] = []
        self.actions: list[tuple[str, ...]] = []
        self.chances: dict[int, list[Fraction]] = {}
        self._numbers: dict[tuple[int, int], int] = {}
        self._first: list[tuple[str | None, str, int]] = []
        self._lists: dict[tuple[str, bool], tuple[tuple[str, ...], list[Fraction]]] = {}

    def number(self, node: Node) -> int:
        player, written, name, actions = node.group("player", "infoset", "name", "actions")
        owner = CHANCE if player is None else int(player) - 1
        if player is not None and not 0 <= owner < self._players:
            problem = f"there is no player {player}. Use a number from 1 to {self._players}."
            raise self._scanner.error(problem, node.start("player"))
        number = self._numbers.setdefault((owner, int(written)), len(self.owners))
        if number == len(self.owners):
            self._add(node, owner)
        elif (name, actions) != self._first[number][:2]:
            self._compare(node, number)
        return number

    def _add(self, node: Node, owner: int) -> None:
        if node["actions"] is None or not (found := self._list(node))[0]:
            raise self._scanner.error(
                f"information set {node['infoset']} is new here but has no actions. "
                'List them, as in { "left" "right" }.',
                node.start("infoset"),
            )
        if owner == CHANCE:
            self.chances[len(self.owners)] = found[1]
        self.owners.append(owner)
        self.names.append(unquote(node["name"] or '""'))
        self.actions.append(found[0])
        self._first.append((node["name"], node["actions"], node.start("infoset")))

    def _list(self, node: Node) -> tuple[tuple[str, ...], list[Fraction]]:
        chance = node["player"] is None
        if (found := self._lists.get((node["actions"], chance))) is None:
            self._scanner.position = node.start("actions")
            found = self._lists[node["actions"], chance] = _actions(self._scanner, chance)
            if chance and (problem := chance_fault(found[1])):
                raise self._scanner.error(problem, node.start("actions") - 1)
        return found

    def _compare(self, node: Node, number: int) -> None:
        name = unquote(node["name"] or '""')
        self.names[number] = self.names[number] or name
        known = self.actions[number], self.chances.get(number, [])
        if node["actions"] is not None and (found := self._list(node)) != known:
            difference = "other actions" if found[0] != known[0] else "other probabilities"
        elif name and name != self.names[number]:
            difference = "another name"
        else:
            return
        what = f"information set {node['infoset']} has {difference}"
        raise _conflict(self._scanner, node, "infoset", what, self._first[number][2])


class _Outcomes:
    """The outcomes so far. Their payoffs stay text until all are parsed together."""

    def __init__(self, scanner: Scanner, players: int) -> None:
        self._scanner, self._players = scanner, players
        self.names: dict[int, str] = {}
        self._rows = {0: NONE}
        self._texts: list[str] = []
        self._starts = array("q")

    def number(self, node: Node) -> int:
        written, name, payoffs = node.group("outcome", "result", "payoffs")
        row = self._rows.setdefault(int(written), len(self._texts))
        if row == len(self._texts):
            self._require_payoffs(node)
            self._texts.append(payoffs)
            self._starts.append(node.start("payoffs"))
        elif payoffs is not None and (row == NONE or payoffs != self._texts[row]):
            self._compare(node, row)
        if name is not None and name != '""' and row != NONE:
            label = unquote(name)
            if self.names.setdefault(row, label) != label:
                what = f"outcome {written} has another name"
                raise _conflict(self._scanner, node, "outcome", what, self._starts[row])
        return row

    def _require_payoffs(self, node: Node) -> None:
        if (count := len(words(node["payoffs"] or ""))) != self._players:
            raise self._scanner.error(
                f"outcome {node['outcome']} has {counted(count, 'payoff')} for "
                f"{counted(self._players, 'player')}. Give each one, with a point for decimals.",
                node.start("outcome"),
            )

    def _compare(self, node: Node, row: int) -> None:
        values = self._values(node["payoffs"], node.start("payoffs"))
        if row == NONE and any(values):
            problem = "outcome 0 stands for no payoffs. Give this outcome another number."
            raise self._scanner.error(problem, node.start("outcome"))
        if row != NONE and values != self._values(self._texts[row], self._starts[row]):
            what = f"outcome {node['outcome']} has other payoffs"
            raise _conflict(self._scanner, node, "outcome", what, self._starts[row])

    def _values(self, text: str, start: int) -> list[Fraction]:
        values: list[Fraction] = []
        for word in words(text):
            try:
                values.append(to_fraction(parse_number(word).text))
            except BadNumber as bad:
                position = self._scanner.word_position(len(values), start)
                raise self._scanner.error(str(bad), position) from None
        return values

    def numbers(self) -> Numbers:
        buffer = NumberBuffer()
        for first in range(0, len(self._texts), _BATCH):
            try:
                buffer.extend(words(" ".join(self._texts[first : first + _BATCH])))
            except BadItem as bad:
                row, player = divmod(bad.position, self._players)
                position = self._scanner.word_position(player, self._starts[first + row])
                raise self._scanner.error(bad.problem, position) from None
        return buffer.numbers().rearranged(lambda values: values.reshape(-1, self._players))


def efg_text(tree: Tree) -> Iterator[str]:
    """Yield the file piece by piece, with a line per node.

    Each line repeats its information set and outcome in full, which some readers need. Each
    node of chance has a set of its own, or Gambit would hold that chance lacks perfect recall.
    """
    draft = tree.draft
    yield f'EFG 2 R {quote(draft.title)} {braced(draft.players)}\n""\n\n'
    infosets, outcomes = _infosets(tree), _outcomes(draft)
    chances = 0
    for block in row_blocks(tree.infoset.size, 1, 1 << 14):
        lines = []
        pairs = zip(tree.infoset[block].tolist(), draft.outcome[block].tolist(), strict=True)
        for node, (infoset, outcome) in enumerate(pairs, start=block.start):
            kind, description = infosets[infoset]
            name = quote(draft.node_names[node]) if node in draft.node_names else '""'
            number = f"{(chances := chances + 1)} " if kind == "c" else ""
            lines.append(f"{kind} {name} {number}{description}{outcomes[outcome]}\n")
        yield "".join(lines)


def _infosets(tree: Tree) -> dict[int, tuple[str, str]]:
    """Return what stands before and after the name of a node, by its information set."""
    draft, parts = tree.draft, {NONE: ("t", "")}
    counts: Counter[int] = Counter()
    probabilities = map(exact_text, tree.chance.fractions())
    for infoset, drafted in enumerate(tree.drafted.tolist()):
        owner, actions = draft.owners[drafted], draft.actions[drafted]
        counts[owner] += 1
        head = quote(draft.names[drafted])
        if owner == CHANCE:
            moves = " ".join(f"{quote(action)} {next(probabilities)}" for action in actions)
            parts[infoset] = "c", f"{head} {{ {moves} }} "
        else:
            parts[infoset] = "p", f"{owner + 1} {counts[owner]} {head} {braced(actions)} "
    return parts


def _outcomes(draft: TreeDraft) -> dict[int, str]:
    numbers, texts = draft.outcomes, {NONE: "0"}
    rows = (numbers.floats if numbers.source is None else numbers.source).tolist()
    for row, payoffs in enumerate(rows):
        name = quote(draft.outcome_names.get(row, ""))
        texts[row] = f"{row + 1} {name} {{ {', '.join(map(exact_text, payoffs))} }}"
    return texts
