"""A game given by its tree, and the protocol in which users write its rules."""

import copy
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Set
from contextlib import suppress
from functools import cached_property
from itertools import islice
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

import numpy as np

from regretless._core.errors import InputError
from regretless._core.view import Shown, Table, View
from regretless._io.labels import counted
from regretless.games._trees.draft import MAX_WALKED_NODES, RAISE_THE_LIMIT, TreeDraft
from regretless.games._trees.drawing import tree_section
from regretless.games._trees.nodes import Node
from regretless.games._trees.tree import Tree, assemble
from regretless.games._trees.walk import Fault, Moves, walk

if TYPE_CHECKING:
    from regretless.games._ranges.twins import Twin

State = TypeVar("State")

_METHODS = ("start", "player", "actions", "information", "after", "payoffs")
_WATCHED_MOVES = 100


class Rules(Protocol[State]):
    """The rules of a game, on states of any type. Pass them to `ExtensiveGame`.

    A class needs these methods, but need not inherit from this one. A game with chance needs one
    more: `chances(state)` returns a mapping, or pairs, from each outcome to its probability, and
    `after` is then given the outcome as its action.

    Integers, Fractions and Decimals keep their exact values.

    Examples
    --------
    >>> from regretless import games
    >>> class Guess:
    ...     '''Ann hides a coin in one hand, and Bo guesses which.'''
    ...     def start(self): return ()
    ...     def player(self, state): return len(state) if len(state) < 2 else None
    ...     def actions(self, state): return ["left", "right"]
    ...     def information(self, state): return "guess" if state else "hide"
    ...     def after(self, state, action): return (*state, action)
    ...     def payoffs(self, state): return (-1, 1) if state[0] == state[1] else (1, -1)
    >>> games.ExtensiveGame(Guess(), players=["Ann", "Bo"]).infosets
    (('hide',), ('guess',))
    """

    def start(self) -> State:
        """Return the state before the first move."""

    def player(self, state: State, /) -> int | None:
        """Return who moves: a player from 0, `games.CHANCE`, or None if the game is over."""

    def actions(self, state: State, /) -> Iterable[Any]:
        """Return what the player can do. The `str` of an action is its name."""

    def information(self, state: State, /) -> Hashable:
        """Return all that the player to move knows, including that player's own past moves.

        A player's states with equal keys form an information set, named by the key's `str`.
        """

    def after(self, state: State, action: Any, /) -> State:
        """Return a new state, and leave the old one as it is."""

    def payoffs(self, state: State, /) -> Iterable[Any]:
        """Return a number per player, once the game is over."""


def draft_from_rules(
    rules: Rules[Any], players: Iterable[str] | None, title: str, max_nodes: int
) -> TreeDraft:
    """Play through a user's rules."""
    moves = moves_of(rules, _METHODS, "Rules", max_nodes)
    if isinstance(players, str) or not isinstance(players, Iterable | None):
        raise InputError(f"players must be a list of names, not {players!r}.")
    names = None if players is None else tuple(map(str, players))
    return walk(moves, rules.start(), names, str(title), max_nodes)


def moves_of(rules: Any, methods: Iterable[str], protocol: str, max_nodes: int) -> Moves:
    """Return the rules' functions, guarded against the usual mistakes."""
    if isinstance(rules, type):
        raise InputError(f"The rules must be an object, not a class. Pass {rules.__name__}().")
    if missing := [name for name in methods if not _defines(rules, name)]:
        raise InputError(
            f"The rules (a {type(rules).__name__}) lack these methods: {', '.join(missing)}. See "
            f"games.{protocol}; for a file use games.read, and for OpenSpiel games.from_openspiel."
        )
    return Moves(
        player=rules.player,
        actions=lambda state: _actions(rules.actions(state), max_nodes),
        information=lambda state: rules.information(state),
        chances=getattr(rules, "chances", _no_chances),
        after=_watched(rules.after),
        payoffs=lambda state: _payoffs(rules.payoffs(state)),
        labels=lambda _, actions: tuple(map(str, actions)),
    )


def _defines(rules: object, name: str) -> bool:
    owner = next((kind for kind in type(rules).__mro__ if name in vars(kind)), None)
    inherited = owner is not None and Protocol in owner.__bases__
    return callable(getattr(rules, name, None)) and not inherited


def _no_chances(_: object) -> Any:
    raise Fault(
        "player() returned games.CHANCE (-1), but the rules have no method chances(state). "
        "Add it, or number the players from 0."
    )


def _actions(found: Any, max_nodes: int) -> tuple[Any, ...]:
    if type(found) in (list, tuple):
        return tuple(found)
    if not isinstance(found, Iterable):
        raise Fault(f"actions() returned {found!r:.60}. Return a list.")
    if isinstance(found, set | frozenset):
        return tuple(sorted(found, key=str))  # A set's own order differs from run to run.
    if len(actions := tuple(islice(found, max_nodes))) == max_nodes:
        raise Fault(f"the actions alone pass the limit of {max_nodes:,} nodes. {RAISE_THE_LIMIT}")
    return actions


def _payoffs(found: Any) -> tuple[Any, ...]:
    if type(found) not in (list, tuple) and (
        isinstance(found, Mapping | Set | str) or not isinstance(found, Iterable)
    ):
        raise Fault(f"payoffs() returned {found!r:.60}. Return a list with a number per player.")
    return tuple(found)


def _watched(after: Callable[[Any, Any], Any]) -> Callable[[Any, Any], Any]:
    """Catch an `after` that changes its state. Copies are dear, so only early moves get one."""
    left = _WATCHED_MOVES

    def move(state: Any, action: Any) -> Any:
        nonlocal left
        before = _comparable_copy(state) if (left := left - 1) >= 0 else None
        child = after(state, action)
        if child is None or child is state or (before is not None and before != state):
            raise Fault(
                f"after() {_misdeed(state, child)}. Return a new state and leave the old one as "
                "it is; copy.deepcopy helps with lists and dictionaries."
            )
        return child

    return move


def _misdeed(state: object, child: object) -> str:
    if child is None:
        return "returned None"
    return "returned the state it was given" if child is state else "changed the state it was given"


def _comparable_copy(state: Any) -> Any:
    with suppress(Exception):  # A state need not allow copying or comparing.
        if (twin := copy.deepcopy(state)) == state:
            return twin
    return None


class ExtensiveGame(Shown):
    """A game in which players move in turn, perhaps by chance or unseen. It is immutable.

    An information set is a situation in which a player must act: all the nodes that the player
    cannot tell apart. Trees also come from `read`, `from_openspiel` and the built-in games.

    Parameters
    ----------
    rules
        An object with the methods of `Rules`. Every line of play is followed to its end.
    players
        The players' names. By default they are numbered, and the payoffs say how many there are.
    title
        The game's name.
    max_nodes
        The most nodes to visit. It also bounds the memory that states and keys may take.

    Raises
    ------
    InputError
        If the rules are at fault or the game is too large. The message gives the actions that
        lead to the state.

    Examples
    --------
    >>> class Nim:  # Take one or two of four stones; whoever takes the last wins.
    ...     def start(self): return ()
    ...     def player(self, taken): return len(taken) % 2 if sum(taken) < 4 else None
    ...     def actions(self, taken): return [1, 2] if sum(taken) < 3 else [1]
    ...     def information(self, taken): return taken
    ...     def after(self, taken, stones): return (*taken, stones)
    ...     def payoffs(self, taken): return (1, -1) if len(taken) % 2 else (-1, 1)
    >>> ExtensiveGame(Nim(), players=["Ann", "Bo"])
    <ExtensiveGame: 12 nodes; Ann (4 information sets), Bo (3 information sets)>
    """

    _draft: Callable[[], TreeDraft]
    _twin: "Twin | None" = None
    """A built-in game has these two in place of a tree, until that is needed."""
    _notes: tuple[str, ...] = ()
    """Sentences on how a file was read, set by its reader."""

    def __init__(
        self,
        rules: Rules[Any],
        *,
        players: Iterable[str] | None = None,
        title: str = "",
        max_nodes: int = MAX_WALKED_NODES,
    ) -> None:
        self._tree = assemble(draft_from_rules(rules, players, title, max_nodes))

    @cached_property
    def _tree(self) -> Tree:
        return assemble(self._draft())

    @property
    def _unbuilt(self) -> "Twin | None":
        """The twin of a game with cards, if it has been solved and the tree has not been needed."""
        twin = self._twin
        solved = twin and "listing" in vars(twin) and twin.game._public.deck
        return twin if solved and "_tree" not in vars(self) else None

    @classmethod
    def _from_draft(cls, draft: TreeDraft, notes: tuple[str, ...] = ()) -> "ExtensiveGame":
        game = cls.__new__(cls)
        game._tree, game._notes = assemble(draft), notes
        return game

    @property
    def players(self) -> tuple[str, ...]:
        """The players' names, in order. Chance is not among them."""
        return self._tree.decisions.players

    @property
    def infosets(self) -> tuple[tuple[str, ...], ...]:
        """The names of each player's information sets, in order of first appearance.

        An empty or repeated name is told apart by its position.
        """
        return self._tree.decisions.by_player(self._tree.decisions.names)

    @property
    def actions(self) -> tuple[tuple[tuple[str, ...], ...], ...]:
        """The action names of each player at each information set."""
        return self._tree.decisions.by_player(self._tree.decisions.action_names)

    @property
    def title(self) -> str:
        """The game's name, or an empty string."""
        return twin.game.title if (twin := self._unbuilt) else self._tree.draft.title

    @property
    def n_nodes(self) -> int:
        """The number of nodes, leaves and chance included."""
        return self._twin.nodes if self._twin else self._tree.infoset.size

    @cached_property
    def n_leaves(self) -> int:
        """The number of nodes at which the game ends."""
        return int(np.count_nonzero(self._tree.infoset < 0))

    @property
    def root(self) -> Node:
        """The node at which play starts."""
        return Node(self._tree, 0)

    def nodes(
        self, infoset: str | None = None, *, player: str | int | None = None
    ) -> Iterator[Node]:
        """Go through all nodes, or those of one information set, in the order of `beliefs`.

        That is depth first, as in an `.efg` file. `player` is needed only if two share the name.
        """
        tree = self._tree
        if infoset is not None:
            chosen = np.flatnonzero(tree.infoset == tree.decisions.find(str(infoset), player))
        elif player is not None:
            own = np.append(tree.owner == tree.decisions.find_player(player), False)
            chosen = np.flatnonzero(own[tree.infoset])
        else:
            chosen = np.arange(tree.infoset.size)
        return (Node(tree, int(at)) for at in chosen)

    @property
    def perfect_recall(self) -> bool:
        """Whether all players remember what they have seen and done. Solving needs this."""
        return self._tree.forgetful < 0

    def _require_recall(self) -> None:
        if not self.perfect_recall:
            raise InputError(
                f"The game lacks perfect recall: the nodes of "
                f"{self._tree.decisions.describe(self._tree.forgetful)} follow different earlier "
                "moves or observations of that player. Such a game may have no equilibrium. "
                "Split the set so that the player remembers them."
            )

    def _view(self) -> View:
        decisions = twin.listing.decisions if (twin := self._unbuilt) else self._tree.decisions
        total = len(decisions.labels)
        rows = (
            [
                decisions.player_names[decisions.owner(i)],
                decisions.names[i],
                ", ".join(decisions.action_names[i]),
            ]
            for i in range(total)
        )
        header = ["Player", "Information set", "Actions"]
        return View(
            title=self.title.strip(),
            about=f"A game tree with {counted(len(decisions.players), 'player')}, "
            f"{counted(self.n_nodes, 'node')} and {counted(total, 'information set')}",
            notes=self._notes,
            body=[Table(header, rows, 3, "Every information set", total=total)],
            charts=lambda: [tree_section(self._tree)],
        )

    def __repr__(self) -> str:
        decisions = self._tree.decisions
        sizes = zip(decisions.player_names, np.diff(decisions.first_infoset).tolist(), strict=True)
        players = ", ".join(f"{name} ({counted(n, 'information set')})" for name, n in sizes)
        return f"<ExtensiveGame: {counted(self.n_nodes, 'node')}; {players}>"
