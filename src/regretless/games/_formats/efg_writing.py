"""Writing Gambit's .efg format."""

from collections import Counter
from collections.abc import Iterator

from regretless._numerics.arrays import row_blocks
from regretless.games._formats.gambit import braced, exact_text, quote
from regretless.games._trees.draft import CHANCE, NONE, Draft
from regretless.games._trees.tree import Tree


def efg_text(tree: Tree) -> Iterator[str]:
    """Yield the file piece by piece, with a line per node.

    Each line repeats its information set and outcome in full, which some readers need.
    """
    draft = tree.draft
    yield f'EFG 2 R {quote(draft.title)} {braced(draft.players)}\n""\n\n'
    infosets, outcomes = _infosets(tree), _outcomes(draft)
    for block in row_blocks(tree.infoset.size, 1, 1 << 14):
        lines = []
        pairs = zip(tree.infoset[block].tolist(), draft.outcome[block].tolist(), strict=True)
        for node, (infoset, outcome) in enumerate(pairs, start=block.start):
            kind, description = infosets[infoset]
            name = quote(draft.node_names[node]) if node in draft.node_names else '""'
            lines.append(f"{kind} {name} {description}{outcomes[outcome]}\n")
        yield "".join(lines)


def _infosets(tree: Tree) -> dict[int, tuple[str, str]]:
    """Return what stands before and after the name of a node, by its information set."""
    draft, parts = tree.draft, {NONE: ("t", "")}
    counts: Counter[int] = Counter()
    probabilities = map(exact_text, tree.chance.fractions())
    for infoset, drafted in enumerate(tree.drafted.tolist()):
        owner, actions = draft.owners[drafted], draft.actions[drafted]
        counts[owner] += 1
        head = f"{counts[owner]} {quote(draft.names[drafted])}"
        if owner == CHANCE:
            moves = " ".join(f"{quote(action)} {next(probabilities)}" for action in actions)
            parts[infoset] = "c", f"{head} {{ {moves} }} "
        else:
            parts[infoset] = "p", f"{owner + 1} {head} {braced(actions)} "
    return parts


def _outcomes(draft: Draft) -> dict[int, str]:
    numbers, texts = draft.outcomes, {NONE: "0"}
    rows = (numbers.floats if numbers.source is None else numbers.source).tolist()
    for row, payoffs in enumerate(rows):
        name = quote(draft.outcome_names.get(row, ""))
        texts[row] = f"{row + 1} {name} {{ {', '.join(map(exact_text, payoffs))} }}"
    return texts
