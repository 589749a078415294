"""Judge each request's chances of each option, from the table alone."""

import math

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.answers._routing.reading import FEWEST, Outcomes


def earned(table: Outcomes, chances: Floats) -> tuple[Floats, Floats]:
    """Return each row's expected score and cost."""
    return np.einsum("ij,ij->i", chances, table.score), np.einsum("ij,ij->i", chances, table.cost)


def mean(table: Outcomes, values: Floats) -> float:
    """Average over the rows by their shares."""
    return math.fsum((table.masses * values).tolist())


def interval(table: Outcomes, values: Floats, risk: float) -> tuple[float, float] | None:
    """Return Student's interval for the mean over all requests like these."""
    middle = mean(table, values)
    parts = np.bincount(table.kin, values - middle)
    if table.means or (count := len(parts)) < FEWEST:
        return None
    from scipy.special import stdtrit

    error = math.sqrt(parts @ parts * count / (count - 1)) / len(values)
    half = -float(stdtrit(count - 1, risk / 2)) * error
    return middle - half, middle + half


def least_cost(table: Outcomes, chances: Floats, risk: float) -> float:
    """Bound the long-run mean cost from below. Capping costs keeps one outlier from hiding it."""
    cost = earned(table, chances)[1]
    caps = np.quantile(cost, [1] if table.logged or table.means else [1, 0.99, 0.9])
    capped = (np.minimum(cost, cap) for cap in caps)
    return max((interval(table, own, risk / len(caps)) or [mean(table, own)])[0] for own in capped)


def certificate(
    table: Outcomes, chances: Floats, budget: float, price: float
) -> tuple[Certificate, float | None]:
    """Bound the score forgone, and the score of every routing within the budget, by any price."""
    measure = "score short of the best routing" + " in hindsight" * (not table.means)
    if table.logged:  # Hindsight would need the outcomes that were never seen.
        return Certificate(measure, None, "none"), None
    price = max(price, 0.0)
    sizes = mean(table, (np.abs(table.score) + price * table.cost).max(axis=1)) + price * budget
    rounding = (len(table.options) + 16) * ROUNDOFF * sizes
    ceiling = (
        price * budget + mean(table, (table.score - price * table.cost).max(axis=1)) + rounding
    )
    gap = ceiling - mean(table, earned(table, chances)[0]) + rounding
    return Certificate(measure, max(gap, 0.0), "numerical"), ceiling
