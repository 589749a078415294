"""Generated cases that set a checker's bound beside the truth.

A trial is a function from a random generator to one `Case`, listed in `TRIALS` of a module here.
Its truth comes from exact arithmetic or brute force, written without the product's code.
`tests/test_trials.py` runs a few cases of each, and `benchmarks/certificates.py` 100,000.
"""

import pkgutil
import zlib
from dataclasses import dataclass, field
from fractions import Fraction
from importlib import import_module
from typing import NamedTuple

import numpy as np

from regretless import InputError


class Case(NamedTuple):
    """A reported bound, or None if none was given, and the quantity that it must cover."""

    bound: float | Fraction | None
    truth: float | Fraction
    confidence: float = 1.0


def verdict(passed, true):
    """For a checker that says yes or no: passing a false claim is a bound below the truth."""
    return Case(int(not passed), int(not true))


@dataclass
class Tally:
    cases: int = 0
    refused: int = 0
    """Inputs that got an `InputError` or no bound. They do not count as cases."""
    tight: int = 0
    """Cases whose bound is at most twice the truth: a bound that is never so is never tested."""
    allowed: float = 0.0
    """The number of misses that the stated confidences allow on average."""
    below: list[int] = field(default_factory=list)

    @property
    def holds(self):
        """A statistical bound may miss as often as it says, give or take three deviations."""
        return len(self.below) <= self.allowed + 3 * self.allowed**0.5


def trials(modules=None):
    """Return every trial, or those of the named modules, under `module.function`."""
    names = modules or [m.name for m in pkgutil.iter_modules(__path__) if m.name[0] != "_"]
    found = {name: import_module(f"{__name__}.{name}").TRIALS for name in names}
    return {f"{name}.{trial.__name__}": trial for name in found for trial in found[name]}


def case(trial, number):
    """Return case `number` of a trial. It is the same on every run."""
    return trial(np.random.default_rng([zlib.crc32(trial.__name__.encode()), number]))


def run(trial, cases, first=0):
    tally = Tally()
    for number in range(first, first + 3 * cases):
        try:
            bound, truth, confidence = case(trial, number)
        except InputError:
            bound = None
        except Exception as error:
            error.add_note(f"In case {number} of {trial.__name__}.")
            raise
        if bound is None:
            tally.refused += 1
            continue
        tally.cases += 1
        tally.allowed += 1 - confidence
        bound = float(bound) if isinstance(bound, np.floating) else bound  # To compare exactly.
        if not bound >= truth:
            tally.below.append(number)
        elif bound <= 2 * truth:
            tally.tight += 1
        if tally.cases == cases:
            break
    return tally
