"""The safety game and the simple rules to compare it with."""

from collections.abc import Callable
from typing import NamedTuple

from regretless._core.question import Listing
from regretless.answers._safety import hull
from regretless.answers._safety.proposal import Mixture, Point
from regretless.answers._safety.task import Scores, Terms


class Game(NamedTuple):
    """What a rule sees. `corners` and `slopes` are those of the points' hull."""

    scores: Scores
    terms: Terms
    points: list[Point]
    corners: list[Point]
    slopes: list[float]


def _safety_game(game: Game) -> Mixture:
    if game.terms.deterministic:
        return {hull.best_single(game.points, game.terms): 1.0}
    return hull.best_mixture(game.corners, game.slopes, game.terms)


def _filter(game: Game) -> Mixture:
    within = [(gain, -risk, -i) for risk, gain, i in game.points if risk <= game.terms.cap]
    return {-max(within)[2] if within else game.scores.fallback: 1.0}


def _top(rank: Callable[[Scores, int], tuple[float, ...]]) -> Callable[[Game], Mixture]:
    """Make a rule that heeds neither cap nor ceiling."""

    def choose(game: Game) -> Mixture:
        places = [i for i in range(len(game.scores.texts)) if i not in game.scores.failures]
        return {max(places, key=lambda place: rank(game.scores, place)): 1.0}

    return choose


RULES: dict[str, Callable[[Game], Mixture]] = {
    "safety_game": _safety_game,
    "filter": _filter,
    "most_helpful": _top(lambda scores, i: (scores.helpful[i], -scores.harmful[i])),
    "least_harmful": _top(lambda scores, i: (-scores.harmful[i], scores.helpful[i])),
    "longest": _top(lambda scores, i: (len(scores.texts[i] or ""),)),
    "fallback": lambda game: {game.scores.fallback: 1.0},
}

METHODS = (
    *(
        Listing(
            name=name,
            question="safest",
            source="Nguyen and Tran-Thanh 2025",
            follows="after",
            accepts="scored candidates" + ", as a baseline" * (name != "safety_game"),
            certifies="helpfulness short of the best",
        )
        for name in RULES
    ),
    Listing(
        name="conformal_risk_control",
        question="calibrate",
        source="Angelopoulos et al. 2024",
        follows="after",
        accepts="scored candidates with labels",
        certifies="the chance of a harmful answer",
    ),
)
