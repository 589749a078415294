"""Integer programs by HiGHS, for allocations too many to search exactly."""

import math
import threading
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from regretless._core.clock import checkpoint, wait_for
from regretless.sharing._goods.model import Values

SLACK = 1e-6
"""Added to every bound of the solver's, for its tolerances."""

Report = Callable[[list[int] | None, float], None]


class Program:
    """Maximise over who gets each item, and over further variables that rules add."""

    def __init__(self, values: Values) -> None:
        import highspy

        self._values, self._shape = values, (len(values), len(values[0]))
        self._solver: Any = highspy.Highs()
        options = {"output_flag": False, "mip_rel_gap": 1e-8, "mip_abs_gap": 1e-8}
        for name, value in {**options, "mip_feasibility_tolerance": 1e-8}.items():
            self._solver.setOptionValue(name, value)
        self._solver.changeObjectiveSense(highspy.ObjSense.kMaximize)
        people, items = self._shape
        for _ in range(people * items):
            self.variable(0, 1, whole=True)
        for j in range(items):
            self.require({i * items + j: 1.0 for i in range(people)}, 1, 1)

    def variable(self, low: float, high: float, gain: float = 0, whole: bool = False) -> int:
        """Add a variable and return its place."""
        checkpoint()
        place = int(self._solver.getNumCol())
        self._solver.addCol(gain, low, high, 0, [], [])
        if whole:
            self._solver.setInteger(place)
        return place

    def worth(self, person: int, scale: int) -> dict[int, float]:
        """Return a person's value, divided by `scale`, as terms."""
        first = person * self._shape[1]
        return {first + j: v / scale for j, v in enumerate(self._values[person]) if v}

    def require(self, terms: dict[int, float], low: float, high: float = math.inf) -> None:
        """Keep a sum of terms within bounds."""
        checkpoint()
        self._solver.addRow(low, high, len(terms), list(terms), list(terms.values()))

    def solve(self, report: Report) -> bool:
        """Report the best allocation and bound, even if stopped. Return whether it is optimal."""
        solver, stopped = self._solver, threading.Event()
        best: list[Any] = [None, math.inf]

        def watch(event: Any) -> None:
            best[1] = event.data_out.mip_dual_bound
            event.interrupt(stopped.is_set())

        def keep(event: Any) -> None:
            best[0] = np.array(event.data_out.mip_solution)

        solver.cbMipInterrupt.subscribe(watch)
        solver.cbMipImprovingSolution.subscribe(keep)
        try:
            wait_for(solver.run)
            solver.clearCallbacks()
            optimal: bool = solver.getModelStatus().name == "kOptimal"
            best[1] = math.inf
            if optimal:
                best[:] = np.array(solver.getSolution().col_value), solver.getInfo().mip_dual_bound
            return optimal
        finally:
            stopped.set()
            found, bound = best
            if found is not None:
                found = found[: math.prod(self._shape)].reshape(self._shape).argmax(axis=0).tolist()
            report(found, bound + SLACK if math.isfinite(bound) else math.inf)


def ratio_program(values: Values, shares: Sequence[int]) -> Program:
    """Maximise the worst ratio of value to share."""
    program = Program(values)
    ratio = program.variable(-math.inf, math.inf, gain=1)
    for i, share in enumerate(shares):
        if share:
            program.require(program.worth(i, abs(share)) | {ratio: -1}, 0)
    return program


def pareto_program(values: Values, loads: Sequence[int]) -> Program:
    """Maximise the sum of people's fractions of their totals, with nobody worse off."""
    program = Program(values)
    for i, row in enumerate(values):
        if total := abs(sum(row)):
            gain = program.variable(0, math.inf, gain=1)
            program.require(program.worth(i, total) | {gain: -1}, loads[i] / total)
    return program


def nash_program(values: Values, served: int, touches: Sequence[set[int]]) -> Program:
    """Maximise the sum of logarithms, each bounded by its tangents at `touches`."""
    program, flags = Program(values), {}
    for i, row in enumerate(values):
        if total := sum(row):
            flag = program.variable(0, 1, whole=True)
            part, log = program.variable(0, 1), program.variable(-math.inf, math.inf, gain=1)
            flags[flag] = 1.0
            program.require(dict.fromkeys(program.worth(i, total), 1.0) | {flag: -1}, 0)
            program.require(program.worth(i, total) | {part: -1}, 0, 0)
            for touch in touches[i]:
                if touch * 10**7 >= total:  # Steeper tangents are beyond the solver's precision.
                    program.require({part: total / touch, flag: math.log(touch) - 1, log: -1}, 0)
    program.require(flags, served, served)
    return program
