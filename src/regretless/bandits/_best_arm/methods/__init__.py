"""The methods of `best_arm`. Each is also a policy."""

from dataclasses import replace
from typing import Any, NamedTuple

from regretless._core.question import Method
from regretless.bandits._best_arm.methods.halving import (
    BracketingSH,
    SequentialHalving,
    least_budget,
)
from regretless.bandits._best_arm.methods.search import LUCB, RoundRobin, Search, TopTwo
from regretless.bandits._policy import row

_ANY = "a budget or a confidence"


class Terms(NamedTuple):
    """What decides among the methods."""

    arms: int
    budget: int | None
    may_stop_early: bool


def _row(kind: type[Search], accepts: str, source: str, **when: Any) -> Method[Any]:
    certifies = "the chosen arm's shortfall, at all times"
    return replace(row(kind, accepts, source, certifies, "best_arm"), **when)


METHODS = (
    _row(
        SequentialHalving,
        "a budget",
        "Karnin, Koren and Somekh 2013",
        applies=lambda terms: terms.budget is not None,
        auto=lambda terms: not terms.may_stop_early,
    ),
    _row(
        BracketingSH,
        "more arms than pulls",
        "Zhao, Stephens, Szepesvari and Jun 2023",
        auto=lambda terms: terms.budget is not None and terms.budget < least_budget(terms.arms),
    ),
    _row(TopTwo, _ANY, "Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022"),
    _row(LUCB, _ANY, "Kalyanakrishnan, Tewari, Auer and Stone 2012"),
    _row(RoundRobin, _ANY, "Bechhofer 1954"),
)
