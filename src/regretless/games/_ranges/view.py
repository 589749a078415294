"""A profile of a range game in tables and grids: one decision in full, and the likeliest lines."""

import heapq
from itertools import count

from regretless._core.view import Table, View
from regretless._io.display import amount, brief_percent
from regretless.games._ranges.equilibrium import RangeEquilibrium
from regretless.games._ranges.game import RangeGame
from regretless.games._ranges.lines import START, follow_one
from regretless.games._ranges.play import Play, play_at
from regretless.games._ranges.public import LEAF, Step

_MOST_LINES, _MOST_GRIDS, _MOST_VISITS = 12, 4, 2000


def profile_view(game: RangeGame, solution: RangeEquilibrium, only: int | None = None) -> View:
    """Show the line that was asked for and what follows it, or `only` one player's decisions."""
    plays = _likeliest(solution, only)
    body: list[str | Table] = plays[0]._tables() if plays else []
    if plays[1:]:
        rows = [[p.line or START, p.player, p._in_words, brief_percent(p.reached)] for p in plays]
        header, intro = (
            ["Line", "Player", "Play", "Reached"],
            "The likeliest decisions. --line shows any.",
        )
        body.append(Table(header, rows, 3, "Lines", total=len(rows), intro=intro))
    if solution.locked:
        body.append(
            f"Play is locked at: {'; '.join(line or START for line in solution.locked[:8])}"
            f"{'; ...' * (len(solution.locked) > 8)}."
        )
    return View(
        body=body,
        summary=[[f"{play.player} {play._where}: {play._in_words}."] for play in plays[:1]],
        charts=lambda: [
            play._section(play.line in solution.locked) for play in plays[:_MOST_GRIDS]
        ],
        title=game.title,
        about=game._about,
    )


def payoff_text(game: RangeGame, payoff: float) -> str:
    """Write an expected payoff."""
    return amount(payoff, game._spread)


def _likeliest(solution: RangeEquilibrium, only: int | None) -> list[Play]:
    """The search is best first, and turns up further cards only until it has found a decision."""
    tree, order = solution._tree, count()
    first = [Step(0, 0)] if solution._line is None else follow_one(tree, solution._line)
    pending, found = [(-1.0, next(order), first)], list[Play]()
    while pending and len(found) < _MOST_LINES and next(order) < _MOST_VISITS:
        priority, _, path = heapq.heappop(pending)
        who, options = tree.owner[path[-1].node], tree.options(path[-1])
        odds = dict.fromkeys(options, -priority / max(len(options), 1))
        if who >= 0:
            play = play_at(tree, solution._profile, path)
            found += [play] * (
                only in (None, who) or (path is first and solution._line is not None)
            )
            odds = {action: play.reached * share for action, share in play.frequencies.items()}
        elif found and tree.street[path[-1].node + 1] > tree.street[path[-1].node]:
            continue
        for name, (at, child) in options.items():
            if tree.owner[child.node] != LEAF and (odds[name] > 1e-6 * -priority or not found):
                heapq.heappush(
                    pending,
                    (-odds[name], next(order), [*path[:-1], path[-1]._replace(taken=at), child]),
                )
    return found
