"""One mixed-integer program for all types (Paruchuri et al. 2008), solved by HiGHS.

Each type splits the commitment among its replies, and a binary variable puts it all on one.
"""

import threading
from collections.abc import Iterator
from functools import partial
from queue import Empty, SimpleQueue
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless._numerics.highs import load_program
from regretless.games._stackelberg.checker import Proposal
from regretless.games._stackelberg.methods.branching import Task
from regretless.games._stackelberg.methods.dual_simplex import Programs
from regretless.games._stackelberg.model import Scaled

_OBJECTIVE_SCALE = 1e4
"""HiGHS prunes by absolute amounts, which this makes small beside our tolerance."""


def dobss(task: Task, rng: object) -> Iterator[Proposal]:
    """Yield each improvement. HiGHS gives only the replies; the commitment is solved afresh."""
    scaled = task.problem.floats
    programs, solver = Programs(scaled), wait_for(partial(_model, task))
    for values, bound in _improvements(solver):
        choices = np.split(values[-programs.starts[-1] :], programs.starts[1:-1])
        replies = tuple(int(own.argmax()) for own in choices)
        if (mix := programs.solve(replies, -1).mix) is not None:
            yield Proposal(mix, replies, trusted=-bound / _OBJECTIVE_SCALE)


def _improvements(solver: Any) -> Iterator[tuple[Any, float]]:
    import highspy

    found: SimpleQueue[tuple[Any, float]] = SimpleQueue()
    abandoned = threading.Event()
    solver.cbMipInterrupt.subscribe(lambda event: event.interrupt(abandoned.is_set()))
    solver.cbMipImprovingSolution.subscribe(
        lambda e: found.put((np.array(e.data_out.mip_solution), e.data_out.mip_dual_bound))
    )
    worker = threading.Thread(target=wait_for, args=(solver.run,))
    worker.start()
    try:
        while worker.is_alive() or not found.empty():
            checkpoint()
            try:
                yield found.get(timeout=0.01)
            except Empty:
                continue
    finally:
        abandoned.set()
    if solver.getModelStatus() == highspy.HighsModelStatus.kOptimal:
        yield np.array(solver.getSolution().col_value), solver.getInfo().mip_dual_bound


def _model(task: Task) -> Any:
    import highspy

    scaled, solver = task.problem.floats, highspy.Highs()
    options = {
        "output_flag": False,
        "mip_rel_gap": 0.0,
        "mip_abs_gap": task.negligible * _OBJECTIVE_SCALE,
        "mip_feasibility_tolerance": 1e-8,
    }
    for name, value in options.items():
        solver.setOptionValue(name, value)
    matrix, low, high = _constraints(scaled)
    width, choices = matrix.shape[1], sum(own.shape[1] for own in scaled.gains)
    gains = [np.zeros(len(scaled.gains[0])), *(own.T.ravel() for own in scaled.gains)]
    cost = -_OBJECTIVE_SCALE * np.concatenate([*gains, np.zeros(choices)])
    load_program(solver, cost, matrix, (low, high), (np.zeros(width), np.ones(width)))
    binary = np.arange(width - choices, width, dtype=np.int32)
    solver.changeColsIntegrality(choices, binary, np.ones(choices, dtype=np.uint8))
    return solver


def _constraints(scaled: Scaled) -> tuple[Any, Any, Any]:
    """The variables are the commitment, its part for each type and reply, and the choices."""
    from scipy import sparse

    size, counts = len(scaled.gains[0]), [own.shape[1] for own in scaled.gains]
    same, total = sparse.identity(size), np.ones((1, size))
    parts = sparse.block_diag([sparse.hstack([same] * count) for count in counts])
    excess = sparse.block_diag(
        [
            sparse.coo_array((table[:, [reply]] - np.delete(table, reply, axis=1) - margin).T)
            for table, margin in zip(scaled.payoffs, scaled.margins, strict=True)
            for reply in range(table.shape[1])
        ]
    )
    choices = sparse.identity(sum(counts))
    blocks: Any = [
        [total, None, None],
        [-sparse.vstack([same] * len(counts)), parts, None],
        [None, sparse.kron(choices, total), -choices],
        [None, excess, None],
    ]
    matrix: Any = sparse.bmat(blocks)
    low, high = np.zeros((2, matrix.shape[0]))
    low[0] = high[0] = 1
    high[len(high) - excess.shape[0] :] = np.inf
    return matrix, low, high
