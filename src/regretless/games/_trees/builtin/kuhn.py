"""Kuhn poker."""

from fractions import Fraction

from regretless.games._trees.builtin.dealing import PLAYERS, size_note
from regretless.games._trees.draft import CHANCE
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.limits import MAX_NODES, require_nodes
from regretless.games._trees.rules import draft_from_rules

_CARDS = ("J", "Q", "K")
_NODES = 58

History = tuple[str, ...]
"""The two players' cards, and then their actions."""


def kuhn_poker(*, max_nodes: int = MAX_NODES) -> ExtensiveGame:
    """Return Kuhn's poker: three cards, an ante of 1 and one bet of 1. Its value is -1/18.

    An information set is named by the player's card and the actions so far.

    Examples
    --------
    >>> kuhn_poker().infosets[0]
    ('J', 'J check bet', 'Q', 'Q check bet', 'K', 'K check bet')
    """
    require_nodes("Kuhn poker", _NODES, max_nodes)
    draft = draft_from_rules(_Kuhn(), PLAYERS, "Kuhn poker", max_nodes)
    return ExtensiveGame._from_draft(draft, size_note(_NODES))


class _Kuhn:
    def start(self) -> History:
        return ()

    def player(self, state: History) -> int | None:
        if len(state) < 2:
            return CHANCE
        over = state[-1] in ("fold", "call") or state[2:] == ("check", "check")
        return None if over else len(state) % 2

    def chances(self, state: History) -> dict[str, Fraction]:
        return {card: Fraction(1, 3 - len(state)) for card in _CARDS if card not in state}

    def actions(self, state: History) -> tuple[str, str]:
        return ("fold", "call") if state[-1] == "bet" else ("check", "bet")

    def information(self, state: History) -> str:
        return " ".join((state[len(state) % 2], *state[2:]))

    def after(self, state: History, action: str) -> History:
        return (*state, action)

    def payoffs(self, state: History) -> tuple[int, int]:
        if state[-1] == "fold":
            return (1, -1) if len(state) % 2 == 0 else (-1, 1)
        stake = 2 if state[-1] == "call" else 1
        return (
            (stake, -stake) if _CARDS.index(state[0]) > _CARDS.index(state[1]) else (-stake, stake)
        )
