"""Which of a table's equilibria `nash` returns, how it says so, and the audit of those claims."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from fractions import Fraction
from typing import Any, Literal

from regretless._core.certificate import Audit, Finding
from regretless._core.errors import InputError
from regretless._core.run import Run, Seed
from regretless._io.answers import Answer
from regretless._io.display import amount
from regretless._io.labels import listed, quoted
from regretless._io.options import require_choice
from regretless._numerics.arrays import Floats
from regretless._numerics.exact import Numbers
from regretless.games._dominated import Allowance, TooCostly
from regretless.games._equilibrium import Equilibrium, Welfare
from regretless.games._nash.undominated import (
    Dominated,
    Found,
    Search,
    marked,
    profile_of,
    support,
    undominated,
)
from regretless.games._strategic import StrategicGame

Select = Literal["undominated", "welfare", "any"]
CRITERIA = ("undominated", "welfare")

MODERATE_CELLS = 50_000
_ALLOWANCE = 1e6
_UNDOMINATED = "No player uses a weakly dominated action."
_LISTED = "the list of equilibria, which bounds the total payoff, missed none"
_BASES = {
    "best_cell": "no outcome pays more",
    "enumeration": "all of them were listed",
    "correlated": "no correlated equilibrium pays more",
}


def require_selectable(select: Select | None, obstacles: Mapping[str, object]) -> None:
    """Refuse an unknown `select`, or one that is given with any of these."""
    require_choice("select", select, (*CRITERIA, "any"))
    clash = next((name for name, given in obstacles.items() if given), None)
    if clash and select in CRITERIA:
        raise InputError(f"Selecting by {quoted(select)} does not apply to {clash}. Leave it out.")


def selected(
    run: Run,
    game: StrategicGame,
    search: Search,
    select: Select | None,
    *,
    tol: float | None,
    named: bool,
    rng: Seed,
) -> Found:
    """Solve a table with `search`, and then move to the equilibrium that `select` asks for.

    A limit leaves the best so far. That falls short only if a selection was asked for by name.
    """
    found, moderate = search(game), game._cells <= MODERATE_CELLS
    if not found.passed or select == "any" or (select is None and (named or not moderate)):
        return found
    method, history = run.method, len(run._history)
    dominated = Dominated(game, None if select == "undominated" else Allowance(_ALLOWANCE))
    if moderate or select == "undominated":
        found = marked(found, False)
        # The payoffs that are left may differ too little to make a game of.
        with run.spending(), suppress(TooCostly, InputError):
            if better := undominated(game, found, search, tol, dominated):
                found, method = better, run.method
    if select == "welfare":
        run.method = method
        found, method = _by_welfare(run, game, found, dominated if moderate else None, tol, rng)
    elif select and not found.solution.undominated:
        found = replace(found, passed=False)
    run.method = method
    del run._history[history:]  # Those bounds were for smaller games.
    return found


def _by_welfare(
    run: Run,
    game: StrategicGame,
    first: Found,
    dominated: Dominated | None,
    tol: float | None,
    rng: Seed,
) -> tuple[Found, str]:
    """The total comes first. Among equilibria that tie for it, an undominated one is preferred."""
    from regretless.games._nash.welfare import Contest

    contest = Contest(game, tol, exact=first.solution.exact is not None)
    contest.enter(first, run.method)
    with run.spending():
        contest.hold(rng)
    leaders = contest.leaders()
    total, found, method = leaders[0]
    if dominated and not found.solution.undominated:
        found = marked(found, False)
        with run.spending(), suppress(TooCostly):
            for entry in leaders:
                if dominated.avoided_by(profile_of(entry[1].solution)):
                    total, found, method = entry[0], marked(entry[1], True), entry[2]
                    break
    solution = replace(found.solution, welfare=(welfare := contest.welfare(total)))
    proof = replace(found.certificate, assumes=_LISTED if welfare.basis == "enumeration" else None)
    passed = welfare.proved or not run.stopped_by
    return replace(found, solution=solution, certificate=proof, passed=passed), method


def in_words(solution: Equilibrium) -> Iterator[str]:
    """Say what the equilibrium was chosen for."""
    if solution.welfare:
        yield welfare_in_words(solution.welfare)
    if solution.undominated:
        yield _UNDOMINATED
    elif solution.undominated is not None:
        yield "The answer may use weakly dominated actions."


def welfare_in_words(welfare: Welfare) -> str:
    """Give the total, and say whether it is proved to be the highest."""
    lead = f"The total payoff, {welfare.total:z.9g}, is the highest"
    if welfare.proved:
        return f"{lead} of any equilibrium: {_BASES[welfare.basis]}."
    return f"{lead} found, but is not proved best: the bound is {welfare.upper_bound:z.9g}."


def audited(
    audit: Audit,
    game: StrategicGame,
    profiles: Sequence[Sequence[Numbers]],
    radii: Iterable[Sequence[Floats]],
    answer: Answer,
    select: Select | None,
) -> Audit:
    """Hold equilibria that passed to `select`, and to what the answer says of itself."""
    said = answer.data if isinstance(answer.data, Mapping) else {}
    stated = said.get("welfare")
    stated = stated if isinstance(stated, Mapping) else {}
    if audit and (select == "undominated" or said.get("undominated") is True):
        dominated = Dominated(game)
        if all(map(dominated.avoided_by, profiles)):
            audit = _adding(audit, _UNDOMINATED)
        else:
            faults = _dominated_in_use(game, dominated, profiles)
            audit = _failing(audit, "it uses a weakly dominated action", *faults)
    if audit and (select == "welfare" or stated):
        from regretless.games._nash.checker.welfare import total_payoff

        least = min(total_payoff(game, profile) for profile in profiles)
        rounding = max(sum(own.sum() for own in radius) for radius in radii)
        doubt = Fraction(2 * rounding * sum(table.ordinary for table in game._tables))
        audit = _welfare_audited(audit, game, least, doubt, stated, select == "welfare")
    return audit


def _dominated_in_use(
    game: StrategicGame, dominated: Dominated, profiles: Sequence[Sequence[Numbers]]
) -> Iterator[Finding]:
    for player, standing in enumerate(dominated.standings):
        who, names = game._player_names[player], game._action_names[player]
        used = {a for profile in profiles for a in support(profile[player]).tolist()}
        for action in sorted(used & standing.beaten.keys()):
            rivals = [names[rival] for rival in sorted(standing.beaten[action].at)]
            by = "a mix of " * (len(rivals) > 1) + listed(rivals)
            yield Finding(f"{who} plays {quoted(names[action])}, which {by} weakly dominates.", who)


def _welfare_audited(
    audit: Audit,
    game: StrategicGame,
    total: Fraction,
    doubt: Fraction,
    stated: Mapping[str, Any],
    asked: bool,
) -> Audit:
    from regretless.games._nash.welfare import Contest

    contest = Contest(game, None, exact=False)
    doubt += contest.slack
    claimed, ceiling = _number(stated.get("total")), _number(stated.get("upper_bound"))
    if claimed is not None and abs(claimed - total) > doubt + abs(total) / 2**52:
        fault = Finding(f"The total payoff is {float(total):.9g}, not {float(claimed):.9g}.")
        return _failing(audit, "its total payoff is misstated", fault)
    if stated.get("proved") is True:
        ceiling = total if ceiling is None else min(ceiling, total)
    if not asked and (ceiling is None or contest.bound[0] <= ceiling + doubt):
        return audit
    if contest.bound[0] > total + doubt:
        contest.hold(0)
    best, (bound, basis) = contest.best, contest.bound
    if best is not None and best > (total if asked or ceiling is None else ceiling) + doubt:
        size = float(best - total)
        fault = Finding(
            f"Another equilibrium has a total payoff of {float(best):.9g}, which is "
            f"{amount(size, size)} more than this one's.",
            gain=size,
        )
        return _failing(audit, "another has a higher total payoff", fault)
    if ceiling is not None and bound > ceiling + doubt:
        fault = Finding(f"Total payoffs could be bounded only by {float(bound):.9g}.")
        said = (
            "Undecided: this is an equilibrium, but its bound on total payoffs was not confirmed."
        )
        return replace(audit, passed=False, undecided=True, findings=(fault,), _conclusion=said)
    if bound > total + doubt and not asked:
        return audit
    found = Welfare(float(total), float(bound), bound <= total + doubt, basis)
    return _adding(audit, welfare_in_words(found))


def _number(given: object) -> Fraction | None:
    with suppress(TypeError, ValueError, OverflowError):
        return Fraction(float(given))  # type: ignore[arg-type]
    return None


def _adding(audit: Audit, sentence: str) -> Audit:
    return replace(audit, _conclusion=f"{audit._conclusion} {sentence}")


def _failing(audit: Audit, reason: str, *faults: Finding) -> Audit:
    said = f"Failed: this is an equilibrium, but {reason}."
    return replace(audit, passed=False, findings=(*faults, *audit.findings), _conclusion=said)
