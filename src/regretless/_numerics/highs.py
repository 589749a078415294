"""Linear programs by HiGHS, within the driver's time limit."""

import threading
from dataclasses import dataclass
from typing import Any

import numpy as np

from regretless._core.clock import wait_for
from regretless._numerics.arrays import Floats

Bounds = tuple[Floats, Floats]

_BRIEF_ENTRIES = 250_000


@dataclass(frozen=True)
class Optimum:
    """The variables' values, and how the objective changes with each row's bound."""

    primal: Floats
    dual: Floats


def minimise(
    cost: Floats, matrix: Any, rows: Bounds, variables: Bounds, *, interior_point: bool = False
) -> Optimum | None:
    """Minimise `cost @ z` with `matrix @ z` and `z` within their bounds; None if that fails.

    The matrix may be dense or sparse. The interior-point method is followed by crossover, so
    the answer is a vertex either way.
    """
    abandoned = threading.Event()

    def solve() -> Optimum | None:
        import highspy

        solver = highspy.Highs()
        options = {
            "output_flag": False,
            "solver": "ipm" if interior_point else "simplex",
            "primal_feasibility_tolerance": 1e-10,
            "dual_feasibility_tolerance": 1e-10,
            "small_matrix_value": 1e-12,
        }
        for name, value in options.items():
            solver.setOptionValue(name, value)
        load_program(solver, cost, matrix, rows, variables)
        # On a badly scaled program HiGHS can circle for ever, and nothing interrupts a small one.
        order = solver.getNumRow() + solver.getNumCol()
        solver.setOptionValue("simplex_iteration_limit", min(10_000 + 100 * order, 2**31 - 1))
        solver.setOptionValue("ipm_iteration_limit", 1000)
        if solver.getNumNz() > _BRIEF_ENTRIES:  # The callback costs a small program a fifth more.
            for callback in (solver.cbSimplexInterrupt, solver.cbIpmInterrupt):
                callback.subscribe(lambda event: event.interrupt(abandoned.is_set()))
        solver.run()
        if solver.getModelStatus() != highspy.HighsModelStatus.kOptimal:
            return None
        solution = solver.getSolution()
        return Optimum(np.array(solution.col_value), np.array(solution.row_dual))

    try:
        return wait_for(solve)
    finally:
        abandoned.set()


def load_program(solver: Any, cost: Floats, matrix: Any, rows: Bounds, variables: Bounds) -> None:
    """Hand a linear program to a solver."""
    from scipy.sparse import csc_array

    sparse = csc_array(matrix)
    height, width = sparse.shape
    by_column, least, offset = 1, 1, 0.0
    solver.passModel(
        *(width, height, sparse.nnz, by_column, least, offset, cost, *variables, *rows),
        *(sparse.indptr.astype(np.int32), sparse.indices.astype(np.int32), sparse.data),
        np.zeros(width, np.int32),
    )
