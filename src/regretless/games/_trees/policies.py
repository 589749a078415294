"""OpenSpiel's policies, to and from probabilities on a tree that came from OpenSpiel."""

import importlib
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint
from regretless._core.errors import InputError, require_extra
from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.games._trees.openspiel import quiet
from regretless.games._trees.tree import LONGEST_NAME, Decisions, Tree

_PYTHON_POLICIES = "open_spiel.python.policy"


def is_policy(given: object) -> bool:
    """Whether this is one of OpenSpiel's policies, in C++ or Python. Nothing is imported."""
    modules = (sys.modules.get(name) for name in ("pyspiel", _PYTHON_POLICIES))
    return any(module and isinstance(given, module.Policy) for module in modules)


def mixes_of(tree: Tree, policy: Any, only: int | None = None) -> list[list[float] | None]:
    """Ask a policy at every information set, or `only` one player's. None where it has no entry."""
    decisions = tree.decisions
    if decisions.origin is None:
        raise InputError(
            "An OpenSpiel policy needs its own game. Load that with games.from_openspiel."
        )
    players = getattr(policy, "player_ids", None) or range(len(decisions.players))
    own_states = getattr(policy, "states_per_player", None)
    deciding = np.diff(decisions.first_infoset)
    if own_states and any(deciding[player] and not own_states[player] for player in players):
        raise InputError(
            "This TabularPolicy has one row for several players, because they share information "
            "state strings. Give a list of TabularPolicy(game, players=[i]), one for each player."
        )
    mixes: list[list[float] | None] = [None] * len(decisions.labels)
    for infoset, state in _first_states(tree):
        player = state.current_player()
        if player in players and only in (None, player) and (mix := _ask(policy, state, player)):
            legal = state.legal_actions()
            if any(mix[action] for action in mix.keys() - set(legal)):
                raise InputError(
                    f"The policy plays an action that is not legal at {decisions.describe(infoset)}"
                    ". Check that it is for this game."
                )
            mixes[infoset] = [float(mix.get(action, 0)) for action in legal]
    return mixes


def _is_simultaneous(game: Any) -> bool:
    return bool(game.get_type().dynamics.name == "SIMULTANEOUS")


def _first_states(tree: Tree) -> Iterator[tuple[int, Any]]:
    """Yield each information set with the turn-based state of its first node."""
    import pyspiel

    game, (parent, move) = tree.decisions.origin.game(), tree.links[:2]
    game = pyspiel.convert_to_turn_based(game) if _is_simultaneous(game) else game
    path = {0: game.new_initial_state()}
    for infoset in np.argsort(tree.first_node[: len(tree.decisions.labels)]).tolist():
        checkpoint()
        node, below = int(tree.first_node[infoset]), []
        while node not in path:
            below.append(node)
            node = int(parent[node])
        while next(reversed(path)) != node:
            path.popitem()
        for child in reversed(below):
            state = path[node]
            chance = state.is_chance_node()
            actions = [a for a, _ in state.chance_outcomes()] if chance else state.legal_actions()
            path[child] = state.child(actions[move[child] - tree.first_move[tree.infoset[node]]])
            node = child
        yield infoset, path[node]


def _ask(policy: Any, state: Any, player: int) -> dict[int, float]:
    """A policy for a simultaneous game may know its own states, or the turn-based ones."""
    import pyspiel

    inner = getattr(state, "simultaneous_game_state", None)
    if not isinstance(policy, pyspiel.Policy):
        with suppress(KeyError):
            if inner and hasattr(policy, "game") and _is_simultaneous(policy.game):
                return dict(policy.action_probabilities(inner(), player))
            return dict(policy.action_probabilities(state))
        return {}
    for own in (state, inner()) if inner else (state,):
        with suppress(pyspiel.SpielError, IndexError), quiet():
            asked = (own,) if own is state else (own, player)
            # A subclass's binding of this method can hide the forms that take a state.
            if mix := dict(pyspiel.Policy.get_state_policy(policy, *asked)):
                return mix
    return {}


def as_policy(decisions: Decisions, profile: Floats, game: Any) -> Any:
    """Return a policy that takes the game's states, and their turn-based forms too."""
    require_extra("openspiel", "pyspiel")
    if game is None and decisions.origin is None:
        raise InputError(
            "These strategies do not know an OpenSpiel game. Solve one from games.from_openspiel, "
            "or if they were saved from one, pass it: to_openspiel(game)."
        )
    game = decisions.origin.game() if game is None else game
    informed = game.get_type().provides_information_state_string
    base: Any = importlib.import_module(_PYTHON_POLICIES).Policy

    class Strategies(base):  # type: ignore[misc]
        def action_probabilities(self, state: Any, player_id: Any = None) -> dict[int, float]:
            player = int(state.current_player() if player_id is None else player_id)
            if player < 0:
                raise InputError("No single player moves at this state. Give player_id.")
            if not (legal := state.legal_actions(player)):
                return {0: 1.0}  # OpenSpiel's own tables say this of a player who sits out.
            label = state.information_state_string(player) if informed else state.history_str()
            found = decisions.labelled(label, player)
            if not found or decisions.sizes[found[0]] != len(legal):
                raise InputError(
                    f"The strategies do not fit the information state "
                    f"{quoted(label, LONGEST_NAME)}. Check that they are for this game."
                )
            return dict(zip(legal, profile[decisions.span(found[0])].tolist(), strict=True))

    policy = Strategies(game, list(range(game.num_players())))
    # A table has one row per string, even if two players share it.
    apart = len(set(decisions.labels)) == len(decisions.labels)
    return policy.to_tabular() if informed and apart and not _is_simultaneous(game) else policy
