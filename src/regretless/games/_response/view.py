"""A best response in words, a table and charts."""

from dataclasses import replace

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Table, View
from regretless._io.display import amount
from regretless.games import _views as views
from regretless.games._nash.view import infoset_charts, infoset_table
from regretless.games._ranges.game import RangeGame
from regretless.games._response.model import BestResponse
from regretless.games._strategic import StrategicGame
from regretless.games._trees.drawing import tree_section
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.tree import infoset_reach

MEANING = "What the responder could gain by any other strategy against this play, in payoff units."

_MIXES = "The response, and the play that it answers."


def view(result: Result[BestResponse]) -> View:
    """Show the responder's play, and what it earns."""
    game, solution = result._problem, result.solution
    if isinstance(game, RangeGame):
        from regretless.games._ranges.view import payoff_text, profile_view

        own = profile_view(game, solution.profile, game.players.index(solution.player))
        value = payoff_text(game, solution.value)
    else:
        own, value = (_table if isinstance(game, StrategicGame) else _tree)(game, solution)
    gain = could_gain(solution.player, result.certificate.bound or 0.0)
    earns = f"{solution.player} expects {value}"
    headline, promise = f"A best response: {earns}", f"Guaranteed: {gain}."
    if result.status != "solved":
        headline = "Not solved: this is only the best answer so far"
        promise = f"{why_stopped(result)}, short of what was asked: {gain}."
    return replace(
        own,
        headline=headline,
        body=[*own.body, f"With this response, {earns}."],
        promise=promise,
        title=game.title.strip(),
        about=views.size_of(game),
    )


def could_gain(player: str, bound: float) -> str:
    """Put the certificate into words."""
    gain = f"at most {format_bound(bound)}" if bound else "nothing (checked exactly)"
    return f"against this play, any other strategy would gain {player} {gain}"


def _table(game: StrategicGame, solution: BestResponse) -> tuple[View, str]:
    player, profile = game._player_names.index(solution.player), solution.profile
    (used,) = profile.strategies[player].nonzero()
    rows = views.strategy_rows(game, profile, player, used)
    labels = game._player_names, game._action_names
    own = View(
        summary=views.play_in_words(game, profile),
        body=[Table(views.strategy_header(False), rows, 2, "The response", total=used.size)],
        charts=lambda: [
            views.mixes_section("Strategies", _MIXES, *labels, profile.strategies),
            views.payoff_section(game, [profile], odds=True),
        ],
    )
    return own, amount(solution.value, game._tables[player].spread)


def _tree(game: ExtensiveGame, solution: BestResponse) -> tuple[View, str]:
    tree, profile = game._tree, solution.profile
    player, reach = (
        tree.decisions.find_player(solution.player),
        infoset_reach(tree, profile._profile),
    )
    own = View(
        body=[infoset_table(profile, reach, only=player)] if game.infosets[player] else [],
        charts=lambda: [tree_section(tree, profile), infoset_charts(profile, reach)],
    )
    return own, amount(solution.value, tree.payoffs[player].spread)
