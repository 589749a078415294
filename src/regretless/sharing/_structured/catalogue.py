"""The methods for games with a structure."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from regretless._core.question import Method, Proposer, always
from regretless._numerics.arrays import Floats
from regretless.sharing._structured import formulas
from regretless.sharing._structured.arrivals import mean_contributions
from regretless.sharing._structured.problems import Estate, Runway, Structured, Vote

MOST_CELLS = 20_000_000
_MOST_PLAYERS = 1000
"""Beyond this the checker's counts of coalitions would overflow."""
_QUICK_CELLS = 1_000_000
_QUICKLY_LISTED = 20


def _cells(game: Any, rule: str) -> int:
    width = max(sum(game._units) // 2, 0 if isinstance(game, Vote) else game._needed)
    return int(width * (len(game.players) + 1 if rule == "shapley" else 2))


def _counting(rule: str) -> Proposer[Structured, Any]:
    def means(game: Any) -> Floats:
        divisible = isinstance(game, Estate)
        found = mean_contributions(game._units, game._needed, rule, divisible)
        return found * float(game._unit) if divisible else found

    def applies(game: Structured) -> bool:
        weighed = isinstance(game, Vote | Estate)
        return weighed and len(game.players) <= _MOST_PLAYERS and _cells(game, rule) <= MOST_CELLS

    def auto(game: Structured) -> bool:
        many = len(game.players) > _QUICKLY_LISTED
        return applies(game) and (many or _cells(game, rule) <= _QUICK_CELLS)

    accepts = "weighted voting and bankruptcy, if the table of weights fits"
    return _row("dynamic_programming", rule, means, "Owen 1972", accepts, applies, auto)


def _row(
    name: str,
    question: str,
    solve: Callable[[Any], Any],
    source: str,
    accepts: str,
    applies: Callable[[Structured], bool],
    auto: Callable[[Structured], bool] = always,
) -> Proposer[Structured, Any]:
    def propose(game: Structured, rng: np.random.Generator) -> Iterator[Any]:
        yield solve(game)

    return Method(
        name=name,
        question=question,
        run=propose,
        source=source,
        follows="after",
        accepts=accepts,
        certifies="the error of each share",
        applies=applies,
        auto=auto,
    )


def _has_veto(game: Structured) -> bool:
    return isinstance(game, Vote) and bool(game._vetoes.any())


_VETO = "weighted voting with a veto player", _has_veto
_ESTATE = "bankruptcy", lambda game: isinstance(game, Estate)
_AIRPORT = "airport costs", lambda game: isinstance(game, Runway)

METHODS = (
    _counting("shapley"),
    _counting("banzhaf"),
    _row("airport", "shapley", formulas.equal_increments, "Littlechild and Owen 1973", *_AIRPORT),
    # These games have a core, so one point answers all three questions.
    *(
        row
        for question in ("nucleolus", "prenucleolus", "least_core")
        for row in (
            _row("veto", question, formulas.veto_shares, "Schmeidler 1969", *_VETO),
            _row("talmud", question, formulas.talmud, "Aumann and Maschler 1985", *_ESTATE),
            _row("airport", question, formulas.pooled_fees, "Littlechild 1974", *_AIRPORT),
        )
    ),
)
