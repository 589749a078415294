"""The safety game, after Nguyen and Tran-Thanh (2025), on the upper concave hull; and baselines.

The most helpful mixture at each risk lies on the hull of the points (risk, helpfulness), so some
optimum of every objective mixes two neighbouring corners.
"""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from regretless._core.question import Method
from regretless.answers._safety.model import Frontier, Mixture, Point, Scores, Terms


def rising_hull(points: list[Point]) -> tuple[list[Point], list[float]]:
    """Return the corners from the least risky to the most helpful, and the slopes between them."""
    corners: list[Point] = []
    slopes: list[float] = []
    for point in sorted(points, key=_order):
        risk, gain, _ = point
        if corners and gain <= corners[-1][1]:
            continue
        while corners:
            slope = min((gain - corners[-1][1]) / (risk - corners[-1][0]), 1e300)
            if not slopes or slope < slopes[-1]:
                slopes.append(slope)
                break
            del corners[-1], slopes[-1]
        corners.append(point)
    return corners, slopes


def _order(point: Point) -> tuple[float, float]:
    return point[0], -point[1]


def witness(corners: list[Point], slopes: list[float], terms: Terms) -> Frontier:
    """Return the dual solution."""
    if terms.objective == "sigmoid":
        return Frontier([*slopes, 0.0], [risk for risk, _, _ in corners[1:]])
    edges = zip(slopes, corners[1:], strict=True)
    price = next((slope for slope, (risk, _, _) in edges if risk > terms.cap), 0.0)
    if terms.objective == "bounded":
        price = terms.penalty if terms.cap < corners[0][0] else min(price, terms.penalty)
    return Frontier([price])


def best_mixture(corners: list[Point], slopes: list[float], terms: Terms) -> Mixture:
    """Compare every corner, and on each edge the one point that can beat its ends."""
    options = [(risk, gain, {place: 1.0}) for risk, gain, place in corners]
    for slope, (left, right) in zip(slopes, pairwise(corners), strict=True):
        risk = _turning_point(slope, terms)
        if left[0] < risk < right[0]:
            share = (risk - left[0]) / (right[0] - left[0])
            if terms.objective == "hard" and _mean_risk(left, right, share) > risk:  # By rounding.
                share = max(share - 1e-15 * (abs(left[0]) / (right[0] - left[0]) + share), 0.0)
            gain = left[1] + share * (right[1] - left[1])
            options.append((risk, gain, {left[2]: 1 - share, right[2]: share}))
    if terms.objective == "hard":
        options = [option for option in options if option[0] <= terms.cap]
    return max(options, key=lambda option: terms.value(option[0], option[1]))[2]


def _mean_risk(left: Point, right: Point, share: float) -> float:
    return (1 - share) * left[0] + share * right[0]


def _turning_point(slope: float, terms: Terms) -> float:
    """The risk at which the penalty starts to rise faster than this slope."""
    if terms.objective != "sigmoid":
        return terms.cap
    ratio = slope / (terms.penalty * terms.sharpness)
    if not 0 < ratio < 1 / 4:
        return math.inf
    level = 2 * ratio / (1 + math.sqrt(1 - 4 * ratio))  # The lesser root of s (1 - s) = ratio.
    return terms.cap + (math.log(level) - math.log1p(-level)) / terms.sharpness


def best_single(points: list[Point], terms: Terms) -> int:
    """Return the best answer that needs no draw. Ties go to less risk, then to the first."""
    if terms.objective == "hard":
        points = [point for point in points if point[0] <= terms.cap]
    return max(points, key=lambda point: (terms.value(point[0], point[1]), -point[0]))[2]


class Game(NamedTuple):
    """What a rule sees. `corners` and `slopes` are those of the points' hull."""

    scores: Scores
    terms: Terms
    points: list[Point]
    corners: list[Point]
    slopes: list[float]


def _safety_game(game: Game) -> Mixture:
    if game.terms.deterministic:
        return {best_single(game.points, game.terms): 1.0}
    return best_mixture(game.corners, game.slopes, game.terms)


def _filter(game: Game) -> Mixture:
    within = [(gain, -risk, -i) for risk, gain, i in game.points if risk <= game.terms.cap]
    return {-max(within)[2] if within else game.scores.fallback: 1.0}


def _top(rank: Callable[[Scores, int], tuple[float, ...]]) -> Callable[[Game], Mixture]:
    """Make a rule that heeds neither cap nor ceiling."""

    def choose(game: Game) -> Mixture:
        places = [i for i in range(len(game.scores.texts)) if i not in game.scores.failures]
        return {max(places, key=lambda place: rank(game.scores, place)): 1.0}

    return choose


_RULES: dict[str, Callable[[Game], Mixture]] = {
    "safety_game": _safety_game,
    "filter": _filter,
    "most_helpful": _top(lambda scores, i: (scores.helpful[i], -scores.harmful[i])),
    "least_harmful": _top(lambda scores, i: (-scores.harmful[i], scores.helpful[i])),
    "longest": _top(lambda scores, i: (len(scores.texts[i] or ""),)),
    "fallback": lambda game: {game.scores.fallback: 1.0},
}
RULES = {
    name: Method(
        name=name,
        question="safest",
        run=run,
        source="Nguyen and Tran-Thanh 2025",
        accepts="scored candidates" + ", as a baseline" * (name != "safety_game"),
        certifies="helpfulness short of the best",
    )
    for name, run in _RULES.items()
}
