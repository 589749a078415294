"""Strategies for a tree as a table in the user's labels."""

from collections.abc import Iterator

import numpy as np

from regretless._cli.terminal import SEE_ALL, say, show_table
from regretless._io.display import amount, brief_percent
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import short_fraction
from regretless.games import ExtensiveEquilibrium, ExtensiveGame
from regretless.games._trees.reach import infoset_reach

_ALL_INFOSETS = 40
_MOST_INFOSETS = 10
_MOST_ACTIONS = 6


def show_tree(game: ExtensiveGame, solution: ExtensiveEquilibrium) -> None:
    """Print what to do at each information set, or at the likeliest ones if there are many."""
    tree = game._tree
    reach = infoset_reach(tree, solution._profile)
    if reach.size:
        header = ("Player", "Information set", "Play", "Reached")
        show_table(header, _strategy_rows(solution, reach), labels=3)
        say()
    if reach.size > _ALL_INFOSETS:
        say(f"These are the likeliest choices among {reach.size:,} information sets. {SEE_ALL}")
        say()
    payoffs = [amount(p, own.spread) for p, own in zip(solution.payoffs, tree.payoffs, strict=True)]
    for player, exact in enumerate(solution.exact.payoffs if solution.exact else ()):
        if exact.denominator > 1:
            payoffs[player] = f"{short_fraction(exact)} = {payoffs[player]}"
    show_table(
        ("Player", "Expected payoff"),
        zip(tree.decisions.player_names, payoffs, strict=True),
        labels=1,
    )
    say()
    if solution.regularized is None and tree.subgames > 1:
        say(f"The answer is {'' if solution.subgame_perfect else 'not '}subgame perfect.")


def _strategy_rows(solution: ExtensiveEquilibrium, reach: Floats) -> Iterator[list[str]]:
    decisions = solution._decisions
    fractions = solution.exact._flat() if solution.exact else None
    for player, name in enumerate(decisions.player_names):
        shown = np.arange(*decisions.first_infoset[player : player + 2])
        if reach.size > _ALL_INFOSETS:
            shown = shown[decisions.sizes[shown] > 1]
            shown = np.sort(shown[np.argsort(-reach[shown], kind="stable")[:_MOST_INFOSETS]])
        for infoset in shown.tolist():
            span, names = decisions.span(infoset), decisions.action_names[infoset]
            mix = solution._profile[span]
            used = np.flatnonzero(mix >= (0 if fractions else 5e-7) + 1e-300)
            top = np.sort(used[np.argsort(-mix[used], kind="stable")[:_MOST_ACTIONS]])
            shares = (
                short_fraction(fractions[span.start + a]) if fractions else brief_percent(mix[a])
                for a in top
            )
            play = [f"{names[a]} {share}" for a, share in zip(top, shares, strict=True)]
            if mix.max() >= 1 - 5e-7 and len(play) == 1:
                play = [names[top[0]]]
            more = [f"{used.size - top.size} more"] * (used.size > top.size)
            yield [
                name,
                decisions.names[infoset],
                ", ".join(play + more),
                brief_percent(reach[infoset]),
            ]
            name = ""
