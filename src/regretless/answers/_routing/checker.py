"""Judge each request's chances of each option, from the table alone."""

import math

import numpy as np

from regretless._core.certificate import Certificate
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless.answers._routing.reading import Outcomes


def earned(table: Outcomes, chances: Floats) -> tuple[Floats, Floats]:
    """Return each row's expected score and cost."""
    return np.einsum("ij,ij->i", chances, table.score), np.einsum("ij,ij->i", chances, table.cost)


def mean(table: Outcomes, values: Floats) -> float:
    """Average over the rows by their shares."""
    return math.fsum((table.masses * values).tolist())


def interval(table: Outcomes, values: Floats, risk: float) -> tuple[float, float] | None:
    """Return Student's interval for the mean over all requests like these."""
    if table.means:
        return None
    from scipy.special import stdtrit

    half = -stdtrit(len(values) - 1, risk / 2) * values.std(ddof=1) / math.sqrt(len(values))
    return mean(table, values) - float(half), mean(table, values) + float(half)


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
