"""Solve a square system of integer equations exactly, with FLINT.

FLINT cannot be interrupted and holds the interpreter's lock, so a large system goes to a child
process, which a time limit or Ctrl-C can end. The child runs this file as a script.
"""

import marshal
import sys
from fractions import Fraction
from typing import Any

_BRIEF_COST = 2e8


def solve_exactly(matrix: Any, right: list[int]) -> list[Fraction] | None:
    """Return the solution for an object array of integers, or None if it is singular."""
    from regretless._core.clock import checkpoint

    rows = matrix.tolist()
    bits = max(abs(matrix.min()), abs(matrix.max())).bit_length()
    solved = _solve(rows, right) if len(rows) ** 3 * bits <= _BRIEF_COST else _in_child(rows, right)
    if solved is None:
        return None
    numerators, denominator = solved
    solution = []
    for numerator in numerators:
        checkpoint()
        solution.append(Fraction(numerator, denominator))
    return solution


def _solve(rows: list[list[int]], right: list[int]) -> tuple[list[int], int] | None:
    import flint

    try:
        solution = flint.fmpz_mat(rows).solve(flint.fmpz_mat(len(right), 1, right))
    except ZeroDivisionError:
        return None
    numerators, denominator = solution.numer_denom()
    return [int(value) for value in numerators.entries()], int(denominator)


def _in_child(rows: list[list[int]], right: list[int]) -> tuple[list[int], int] | None:
    import subprocess

    from regretless._core.clock import wait_for

    # -P keeps this folder off the child's path; its own session keeps Ctrl-C away from it.
    child = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )
    try:
        output, _ = wait_for(lambda: child.communicate(marshal.dumps((rows, right))))
    finally:
        child.kill()
        child.wait()
    # An embedded interpreter may be unable to run the child.
    return marshal.loads(output) if child.returncode == 0 else _solve(rows, right)


if __name__ == "__main__":
    sys.stdout.buffer.write(marshal.dumps(_solve(*marshal.loads(sys.stdin.buffer.read()))))
