"""The rules for placing a facility."""

from dataclasses import dataclass
from typing import Any

from regretless._core.catalogue import Listing


@dataclass(frozen=True, kw_only=True)
class Rule(Listing):
    """A rule, the objective it is judged by unless another is named, and what it promises."""

    objective: str
    strategyproof: bool = True
    needs_range: bool = True
    unwanted: bool = False

    @property
    def optimizes(self) -> bool:
        """Whether the rule searches for the optimum of its objective."""
        return self.name in ("nash_welfare", "gini")


def _row(name: str, source: str, objective: str, accepts: str = "", **traits: Any) -> Rule:
    return Rule(
        name=name,
        question="locate",
        source=source,
        follows="after",
        accepts=accepts or "a line with a range",
        certifies=f"loss of {objective.replace('_', ' ')}",
        objective=objective,
        **traits,
    )


_OBNOXIOUS = "Lam, Aziz, Li, Ramezani and Walsh 2023"

METHODS = (
    _row("median", "Walsh 2020", "total_distance", "any number of coordinates", needs_range=False),
    _row("uniform_phantom", "Aziz, Lam, Lee and Walsh 2021", "total_utility"),
    _row("mid_or_nearest", "Lam, Aziz and Walsh 2021", "nash_welfare"),
    _row("nash_welfare", "Lam, Aziz and Walsh 2021", "nash_welfare", strategyproof=False),
    _row("gini", "Walsh 2025", "equality", strategyproof=False),
    _row("inner_point", "Walsh 2022", "total_distance", "two equal halves", needs_range=False),
    _row("unwanted", _OBNOXIOUS, "remoteness", strategyproof=False, unwanted=True),
    _row("unwanted_lottery", _OBNOXIOUS, "remoteness", unwanted=True),
)
RULES = {rule.name: rule for rule in METHODS}
