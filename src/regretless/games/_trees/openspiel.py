"""Games from OpenSpiel."""

import importlib
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from regretless._core.errors import InputError, require_extra
from regretless._io.labels import counted, listed, quoted
from regretless.games._trees.draft import MAX_WALKED_NODES
from regretless.games._trees.game import ExtensiveGame
from regretless.games._trees.walk import Moves, walk

_STANDARD_ERROR = 2
_SOURCE_LINE = re.compile(r"\S+\.(?:cc|h):\d+ ")


@dataclass
class Origin:
    """The game as the user loaded it. Not every game survives pickling, so only its name does."""

    name: str
    loaded: Any = None

    def game(self) -> Any:
        """Return OpenSpiel's game."""
        if self.loaded is None:
            self.loaded = _load(self.name)
        return self.loaded

    def __reduce__(self) -> tuple[Any, ...]:
        return Origin, (self.name,)


def from_openspiel(game: object, *, max_nodes: int = MAX_WALKED_NODES) -> ExtensiveGame:
    """Build the tree of an OpenSpiel game. This needs the `openspiel` extra.

    Information sets are named by OpenSpiel's information state strings, and actions by its
    action strings, in the order of its legal actions. A game with simultaneous moves is made
    turn-based, which puts a line before each name; look-ups work with or without it. A game of
    perfect information that has no such strings uses its histories.

    Parameters
    ----------
    game
        A name with any parameters, such as "kuhn_poker(players=3)", or a loaded game.
    max_nodes
        The most nodes to visit.

    Raises
    ------
    InputError
        If the game is unknown, too large, or does not list its chance moves or information.

    Examples
    --------
    >>> import pytest
    >>> _ = pytest.importorskip("pyspiel")  # Only for running this example as a test.
    >>> from_openspiel("kuhn_poker").infosets[0]
    ('0', '0pb', '1', '1pb', '2', '2pb')
    """
    require_extra("openspiel", "pyspiel")
    import pyspiel

    if not isinstance(game, str | pyspiel.Game):
        raise InputError(f"Expected an OpenSpiel game or its name, not a {type(game).__name__}.")
    title = str(game).strip().removesuffix("()")
    loaded = _load(title) if isinstance(game, str) else game
    origin, notes = Origin(title, loaded), []
    try:
        if loaded.get_type().dynamics == pyspiel.GameType.Dynamics.SIMULTANEOUS:
            _require_tree(loaded.get_type())
            loaded = pyspiel.convert_to_turn_based(loaded)
            notes.append("Simultaneous moves are made in turn, unseen.")
        _require_tree(loaded.get_type())
        players = tuple(f"Player {i + 1}" for i in range(loaded.num_players()))
        start = loaded.new_initial_state()
        draft = walk(_moves(loaded, type(start)), start, players, title, max_nodes)
    except (InputError, pyspiel.SpielError) as error:
        raise InputError(f"OpenSpiel's {title}: {_reason(error)}") from None
    size = f"Built a tree of {counted(draft.infoset.size, 'node')} from OpenSpiel."
    return ExtensiveGame._from_draft(replace(draft, origin=origin), (size, *notes))


def _load(text: str) -> Any:
    import pyspiel

    name = text.partition("(")[0].strip()
    if name.startswith("python_"):
        importlib.import_module("open_spiel.python.games")
    if name not in (known := pyspiel.registered_names()):
        close = get_close_matches(name.lower(), known)
        advice = f"The nearest: {listed(close)}." if close else "See pyspiel.registered_names()."
        raise InputError(f"OpenSpiel has no game {quoted(name)}. {advice}")
    try:
        with quiet():
            game = pyspiel.load_game(re.sub(r"\s*([(),=])\s*", r"\1", text))
            game.new_initial_state()  # Some games check their parameters only here.
    except (RuntimeError, ValueError, TypeError, LookupError, OverflowError) as error:
        raise InputError(
            f"OpenSpiel cannot load {text}: {_reason(error).rstrip('.')}. "
            "Check the parameters, which are written as in kuhn_poker(players=3)."
        ) from None
    return game


def _reason(error: Exception) -> str:
    return "; ".join(_SOURCE_LINE.sub("", str(error)).strip().splitlines()[:3])


@contextmanager
def quiet() -> Iterator[None]:
    """OpenSpiel prints each error from C++ before raising it, past Python's `sys.stderr`."""
    try:
        kept = os.dup(_STANDARD_ERROR)
    except OSError:
        yield
        return
    try:
        with open(os.devnull, "wb") as nowhere:  # noqa: PTH123 (not a path of ours)
            os.dup2(nowhere.fileno(), _STANDARD_ERROR)
        yield
    finally:
        os.dup2(kept, _STANDARD_ERROR)
        os.close(kept)


def _require_tree(kind: Any) -> None:
    perfect = (kind.information.name, kind.dynamics.name) == ("PERFECT_INFORMATION", "SEQUENTIAL")
    if kind.dynamics.name == "MEAN_FIELD":
        problem = "it is a mean-field game, which has no tree"
    elif kind.chance_mode.name == "SAMPLED_STOCHASTIC":
        problem = "it samples its chance moves and does not list their probabilities"
    elif not kind.provides_information_state_string and not perfect:
        problem = "it has no information state strings to say what each player knows"
    else:
        return
    raise InputError(f"{problem}. Choose another game, or write this one as games.Rules.")


def _moves(game: Any, state_type: Any) -> Moves:
    import pyspiel

    over = int(pyspiel.PlayerId.TERMINAL)

    def player(state: Any) -> int | None:
        mover = int(state.current_player())  # OpenSpiel's number for chance is ours.
        return None if mover == over else mover

    def labels(state: Any, actions: tuple[int, ...]) -> tuple[str, ...]:
        mover = state.current_player()
        return tuple([state.action_to_string(mover, action) for action in actions])

    informed = game.get_type().provides_information_state_string
    return Moves(
        player=player,
        actions=lambda state: tuple(state.legal_actions()),
        information=state_type.information_state_string if informed else state_type.history_str,
        chances=state_type.chance_outcomes,
        after=state_type.child,
        payoffs=lambda state: tuple(state.returns()),
        labels=labels,
    )
