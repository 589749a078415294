"""Worst ratios on a grid, and the time to place a facility among 100,000 people."""

from timing import duration, heading, row, run_sections, timed

# isort: split
import itertools

import numpy as np

from regretless.sharing import locate
from regretless.sharing._locations.checker import equality
from regretless.sharing._locations.methods import RULES


def towns(n, steps=12):
    return itertools.combinations_with_replacement(np.arange(steps + 1) / steps, n)


def worst(rule, objective, n, steps=12):
    options = {"rule": rule, "range": (0, 1), "objective": objective}
    ratio = max(locate(town, **options).solution.ratio for town in towns(n, steps))
    return f"{ratio ** (n if objective == 'nash_welfare' else 1):.4g}"


def leftmost(town):
    best = locate(town, rule="gini", range=(0, 1)).solution.optimum
    return best / equality(np.array(town), town[0])


def ratios():
    sizes = range(2, 6)
    heading("Objective", "Rule", *(f"n = {n}" for n in sizes))
    row("equality", "leftmost person", *(f"{max(map(leftmost, towns(n))):.4g}" for n in sizes))
    three = ("median", "mid_or_nearest", "uniform_phantom")
    pairs = [*itertools.product(("equality", "nash_welfare"), three)]
    pairs += [("total_utility", "uniform_phantom"), ("remoteness", "unwanted_lottery")]
    for objective, rule in pairs:
        row(objective, rule, *(worst(rule, objective, n) for n in sizes))
    heading("InnerPoint, on sixths", "n = 4", "n = 6", "n = 8")
    for objective in ("total_distance", "largest_distance"):
        row(objective, *(worst("inner_point", objective, n, 6) for n in (4, 6, 8)))


def speed():
    rng = np.random.default_rng(0)
    line, plane = rng.beta(2, 5, 100_000), rng.normal(size=(100_000, 2)) ** 3
    cases = {rule: (line, {"rule": rule, "range": (0, 1)}) for rule in RULES}
    for objective in ("total_distance", "largest_distance"):
        cases[f"median in the plane, {objective}"] = plane, {"objective": objective}
    heading("100,000 people", "Time, check included", "Ratio", "Status")
    for name, (points, options) in cases.items():
        seconds, result = timed(lambda p=points, o=options: locate(p, **o), most=3)
        row(name, duration(seconds), f"{result.solution.ratio:.8g}", result.status)


if __name__ == "__main__":
    run_sections(ratios, speed)
