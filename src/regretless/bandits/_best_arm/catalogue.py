"""The methods of `best_arm`. Each is also a policy."""

from regretless._core.question import Listing
from regretless.bandits._best_arm.halving import BracketingSH, SequentialHalving
from regretless.bandits._best_arm.racing import LUCB, RoundRobin, TopTwo
from regretless.bandits._best_arm.search import Search

_ANY = "a budget or a confidence"
_ROWS: tuple[tuple[type[Search], str, str], ...] = (
    (SequentialHalving, "a budget", "Karnin, Koren and Somekh 2013"),
    (BracketingSH, "more arms than pulls", "Zhao, Stephens, Szepesvari and Jun 2023"),
    (TopTwo, _ANY, "Jourdan, Degenne, Baudry, de Heide and Kaufmann 2022"),
    (LUCB, _ANY, "Kalyanakrishnan, Tewari, Auer and Stone 2012"),
    (RoundRobin, _ANY, "Bechhofer 1954"),
)

SEARCHES = {kind._name: kind for kind, _, _ in _ROWS}
METHODS = tuple(
    Listing(
        name=kind._name,
        question="best_arm",
        source=source,
        follows="after",
        accepts=accepts,
        certifies="the chosen arm's shortfall, at all times",
    )
    for kind, accepts, source in _ROWS
)
