"""Nash equilibria: one of a table or a tree here, and in `lists` all of them or the pure ones."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any, overload

from regretless._core.errors import InputError, non_negative
from regretless._core.question import Question, spelled
from regretless._core.result import Result
from regretless._core.run import Progress, Run, Seed, Verdict
from regretless.games._checkers.regret import tolerance
from regretless.games._equilibrium import Equilibrium
from regretless.games._game import Game, GameLike, any_game, as_game, as_table
from regretless.games._nash.audit import check, temperature_of
from regretless.games._nash.checker.trees import RELATIVE_TOLERANCE, tree_tolerance
from regretless.games._nash.lists import ALL_METHODS, PURE_METHODS, all_nash, pure_nash
from regretless.games._nash.locks import read_lock
from regretless.games._nash.methods import ranges, tables, trees
from regretless.games._nash.search import search_table, search_tree
from regretless.games._nash.selection import CRITERIA, Select, require_selectable, selected
from regretless.games._nash.sequential import assessed
from regretless.games._nash.view import MEANING, view
from regretless.games._ranges.game import RangeGame
from regretless.games._strategic import StrategicGame
from regretless.games._trees.conversions import as_tree
from regretless.games._trees.equilibrium import ExtensiveEquilibrium
from regretless.games._trees.game import ExtensiveGame

if TYPE_CHECKING:
    from regretless.games._ranges.equilibrium import RangeEquilibrium

__all__ = ["all_nash", "nash", "pure_nash"]

QUESTION = Question(
    methods=(*tables.METHODS, *trees.METHODS, *ranges.METHODS, *ALL_METHODS, *PURE_METHODS),
    view=view,
    check=check,
    meaning=MEANING,
)


@overload
def nash(
    game: StrategicGame,
    *,
    select: Select | None = ...,
    exact: bool = ...,
    sequential: bool = ...,
    temperature: float | None = ...,
    lock: Any = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    rng: Seed = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[Equilibrium]: ...
@overload
def nash(
    game: ExtensiveGame,
    *,
    exact: bool = ...,
    sequential: bool = ...,
    temperature: float | None = ...,
    lock: Any = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    rng: Seed = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> Result[ExtensiveEquilibrium]: ...
@overload
def nash(
    game: RangeGame,
    *,
    lock: Any = ...,
    method: str = ...,
    tol: float | None = ...,
    time_limit: float | None = ...,
    rng: Seed = ...,
    progress: Callable[[Progress], None] | None = ...,
) -> "Result[RangeEquilibrium]": ...
def nash(
    game: GameLike | RangeGame,
    *,
    select: Select | None = None,
    exact: bool = False,
    sequential: bool = False,
    temperature: float | None = None,
    lock: Any = None,
    method: str = "auto",
    tol: float | None = None,
    time_limit: float | None = None,
    rng: Seed = 0,
    progress: Callable[[Progress], None] | None = None,
) -> Result[Any]:
    """Find strategies from which no player can gain more than a tolerance by deviating alone.

    Parameters
    ----------
    game
        A table, or a tree with perfect recall, with any number of players; or a range game.
    select
        Which equilibrium of a table: "undominated" uses no weakly dominated action, "welfare" has
        the highest total payoff found, and "any" is the first found. By default an undominated
        one is sought in tables of up to 50,000 cells, unless a method is named.
    exact
        For two players: also give fractions, in `solution.exact`, whose regret is exactly 0.
        The certificate is then about the fractions.
    sequential
        In a tree, accept only a sequential equilibrium. Without this the answer is one too,
        except in large or zero-sum trees, which have quicker methods.
    temperature
        For two players with opposed payoffs: solve the game in which each also earns this many
        times the entropy of their play. `tol` then applies to `solution.regularized.regret`,
        and the certificate still bounds the regret in the game itself.
    lock
        Play to hold fixed while the rest is solved: some information sets of a tree, or some
        players of a table, in any form that `check` takes. The answer includes it, and regret
        counts only deviations elsewhere.
    method
        "auto" tries the methods that suit the game in turn. `regretless methods` lists them.
    tol
        Largest acceptable total regret, in the units of the payoffs. By default each player's
        regret is at most 1e-9 of that player's payoffs in play in a table, and 1e-6 in a tree.
        That is the payoff range, not counting huge penalties or prizes that play avoids. In
        a range game the total is at most 1e-4 of the range, and in hold'em 0.5% of the pot.
    time_limit
        Seconds after which the best answer so far is returned, with its larger bound and the
        status "limit".
    rng
        A seed or a NumPy Generator, for restarts and tie-breaking.
    progress
        Called with a `Progress` about ten times a second.

    Returns
    -------
    Result
        Its solution is an `Equilibrium` for a table, an `ExtensiveEquilibrium` for a tree, and a
        `RangeEquilibrium` for a range game.

    Raises
    ------
    Interrupted
        On Ctrl-C. Its `result` holds the best answer so far.

    Examples
    --------
    >>> result = nash(StrategicGame.zero_sum([[2, -1], [-1, 1]]), exact=True)
    >>> result.solution.strategies[0].tolist()
    [0.4, 0.6]
    >>> result.solution.exact.payoffs
    (Fraction(1, 5), Fraction(-1, 5))
    >>> result.certificate.bound
    0.0
    """
    game = any_game(game)
    tol, heat, method = non_negative("tol", tol), temperature_of(temperature), spelled(method)
    if exact and (tol or heat):
        raise InputError("An exact answer takes neither a tolerance nor a temperature.")
    if sequential and (heat or lock is not None):
        raise InputError("A sequential equilibrium takes no temperature or lock. Leave it out.")
    game = as_game(game) if sequential else game
    game = as_table(as_game(game)) if select in CRITERIA and lock is None else game
    table = game if isinstance(game, StrategicGame) else None
    require_selectable(
        select, {"a lock": lock is not None, "a temperature": heat, "sequential play": sequential}
    )
    run = Run("nash", time_limit=time_limit, progress=progress, problem=game, notes=game._notes)
    if isinstance(game, RangeGame):
        from regretless.games._nash.ranges import search_ranges

        if exact or heat:
            raise InputError(
                "A range game is solved to a tolerance: not exactly, nor at a temperature."
            )
        return run.conclude(search_ranges(run, game, tol, method, lock, progress is not None))
    search = partial(_search, run, tol, heat, method, exact, sequential, rng, progress is not None)
    if table and lock is None and not heat:
        named = method != "auto"
        return run.conclude(selected(run, table, search, select, tol=tol, named=named, rng=rng))
    if lock is None:
        best = search(game)
    else:
        locked = read_lock(game, lock, heat)
        run.notes = (*run.notes, *locked.play.notes)
        best = locked.restored(search(locked.rest(exact)), tol)
    if isinstance(game, ExtensiveGame):
        best = replace(best, solution=assessed(game, best.solution, tol, asked=sequential))
    return run.conclude(best)


def _search(
    run: Run,
    tol: float | None,
    heat: float,
    method: str,
    exact: bool,
    sequential: bool,
    rng: Seed,
    watched: bool,
    game: Game,
) -> Verdict[Any]:
    as_a_tree = partial(
        search_tree, run, method=method, exact=exact, temperature=heat, rng=rng, watched=watched
    )
    if isinstance(game, ExtensiveGame):
        twin = None if exact or heat or sequential else game._twin
        if twin and (
            method == ranges.METHODS[0].name
            or (method == "auto" and twin.is_quicker(tol, RELATIVE_TOLERANCE))
        ):
            from regretless.games._nash.ranges import search_twin

            found = search_twin(run, twin, tol, watched)
            if found.passed or run.stopped_by or method != "auto":
                return found
            second = as_a_tree(game._tree, tree_tolerance(game._tree, tol))
            if second.passed or second.shortfall < found.shortfall:
                return second
            run.method = ranges.METHODS[0].name
            return found
        game._require_recall()
        return as_a_tree(game._tree, tree_tolerance(game._tree, tol), sequential=sequential)
    if not heat and method != "mmd":
        return search_table(run, game, tol, method=method, exact=exact, rng=rng)
    best: Verdict[Any] = as_a_tree(as_tree(game), tolerance(game, tol))
    own = best.solution
    mixes = tuple(mix[0] for mix in own.strategies)
    solution = Equilibrium(game.players, game.actions, mixes, own.payoffs, None, own.regularized)
    return replace(best, solution=solution)
