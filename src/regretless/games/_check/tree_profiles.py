"""Read an answer for a tree, in any of its Python forms, as a weight per move."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from regretless._core.errors import InputError
from regretless._core.result import Result
from regretless._numerics.exact import Numbers, from_fractions
from regretless.games._check.profiles import in_order, per_player, strategy_of
from regretless.games._trees.decisions import Decisions
from regretless.games._trees.equilibrium import ExactExtensiveEquilibrium, ExtensiveEquilibrium


def tree_profile(decisions: Decisions, answer: Any) -> Numbers:
    """Return the answer's weights, having checked that it covers every information set."""
    if isinstance(answer, Result):
        answer = answer.solution
    if isinstance(answer, ExtensiveEquilibrium):
        theirs = answer._decisions
        if (theirs.names, theirs.action_names) == (decisions.names, decisions.action_names):
            return (
                from_fractions(answer.exact._flat()) if answer.exact else Numbers(answer._profile)
            )
        answer = {
            name: {own: answer.probabilities(own, player=i) for own in answer.infosets[i]}
            for i, name in enumerate(theirs.player_names)
        }
    if isinstance(answer, ExactExtensiveEquilibrium):
        answer = answer.strategies
    mixes = _per_infoset(decisions, answer)
    parts = [
        strategy_of(mix, decisions.describe(infoset), decisions.action_names[infoset])
        for infoset, mix in enumerate(mixes)
    ]
    floats = np.concatenate([np.empty(0), *(part.floats for part in parts)])
    if all(part.source is None for part in parts) or not np.isfinite(floats).all():
        return Numbers(floats)
    return Numbers(floats, np.concatenate([part.fractions() for part in parts]))


def _per_infoset(decisions: Decisions, answer: Any) -> list[Any]:
    mixes: list[Any] = [None] * len(decisions.labels)
    if isinstance(answer, Mapping) and not set(map(str, answer)) <= set(decisions.player_names):
        for name, mix in answer.items():
            mixes[decisions.find(str(name))] = mix
        return mixes
    players, mixes = decisions.player_names, []
    strategies = per_player(answer, players)
    for player, given, names in zip(
        players, strategies, decisions.by_player(decisions.names), strict=True
    ):
        if given is None or isinstance(given, Mapping):
            given = in_order(given or {}, names, f'information set of "{player}"', missing=None)
        if (
            isinstance(given, str)
            or not np.iterable(given)
            or len(given := list(given)) != len(names)
        ):
            raise InputError(
                f'The strategy of "{player}" must give probabilities for each of that player\'s '
                f"{len(names):,} information sets, as a list or by name."
            )
        mixes += given
    return mixes
