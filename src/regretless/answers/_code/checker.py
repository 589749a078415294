"""Score programs afresh. This can show that a choice follows a rule, never that it is right."""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from regretless._core.certificate import Certificate

TIE = 1e-9
NO_BOUND = Certificate("the chance that the program is wrong", None, "none")


def shortfall(
    rows: Sequence[bytes], choice: int, method: str, alpha: float, beta: float
) -> tuple[float, int]:
    """Return by how much, beyond rounding, the top score beats the choice's, and who has it."""
    from scipy.special import betaln

    table = np.frombuffer(b"".join(rows), bool).reshape(len(rows), len(rows[0]))
    programs, tests = table.shape
    k, m = np.array(list(map(Counter(rows).__getitem__, rows))), table.sum(axis=1)
    if method == "b4":
        columns = table.sum(axis=0)
        on_right = np.array([columns[row].sum() for row in table]) - k * m
        on_wrong = np.array([columns[~row].sum() for row in table])
        scores = (
            betaln(k + alpha, programs - k + 1)
            + betaln(m + alpha, tests - m + 1)
            + betaln(on_right + 1, (programs - k) * m - on_right + 1)
            + betaln(on_wrong + 1, (programs - k) * (tests - m) - on_wrong + beta)
        )
        largest_term = math.lgamma(table.size + programs + 2 * alpha + beta + 3)
    else:
        scores = {"codet": m * np.sqrt(k), "maxpass": m, "mbr_exec": k}[method]
        largest_term = float(scores.max())
    best = int(scores.argmax())
    return max(0.0, float(scores[best] - scores[choice]) - 32 * math.ulp(largest_term)), best
