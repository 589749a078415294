"""Solve a support's conditions in exact algebra, where ties leave intervals in doubt.

The unknowns are positive: the odds of each action against its player's first. So a polynomial
whose coefficients share a sign has that sign, and roots on the support's boundary never arise.
Equations are factored, and solved for an unknown in which they are linear. When only inequalities
remain, one point from each open cell of a cylindrical decomposition shows whether they hold with
room to spare (after McCallum 1993), and each is then tried as an equation.
"""

import math
from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import combinations, pairwise, product
from typing import Any

from regretless._core.clock import checkpoint
from regretless._numerics.arrays import Objects

Polynomial = Any
Signs = frozenset[int]
Condition = tuple[Polynomial, Signs]
"""A polynomial, and the signs that it may have."""
Trail = tuple[tuple[int, Polynomial, Polynomial], ...]
"""Unknowns that were solved for, each with a numerator and a denominator."""
Point = list[Any]

_ZERO, _ABOVE, _BELOW = frozenset({0}), frozenset({1}), frozenset({-1})
_ANY = _ZERO | _ABOVE | _BELOW
_EFFORT = 30_000
"""Terms handled, in all. FLINT cannot be interrupted, so each of its inputs is limited too."""
_MOST_TERMS, _MOST_DEGREE, _MOST_BITS = 200, 40, 4096
_PRECISION = 512


class _TooHard(Exception):
    """The polynomials have grown too large, or have no unknown that can be solved for."""


class Elimination:
    """The solutions of conditions, each given by its integer values at the mixers' pure actions.

    Attributes
    ----------
    points
        Odds for each unknown, in Fractions or, if irrational, in floats. They are the isolated
        solutions, and those at which enough inequalities are tight to leave no freedom.
    within_continuum
        One of infinitely many solutions, or None if there are not shown to be so many.
    settled
        Whether every case was decided.
    """

    def __init__(self, equations: Sequence[Objects], inequalities: Sequence[Objects]) -> None:
        import flint

        self.points: list[list[Fraction | float]] = []
        self.within_continuum: list[Fraction | float] | None = None
        self.settled = True
        self._flint, self._effort, self._size = flint, _EFFORT, len(equations)
        ring = flint.fmpq_mpoly_ctx.get(("x", self._size), "lex")
        self._unknowns = ring.gens()
        units = (
            [tuple(int(a == b) for b in range(1, k)) for a in range(k)] for k in equations[0].shape
        )
        powers = [sum(cell, ()) for cell in product(*units)]
        values = [own.ravel().tolist() for own in (*equations, *inequalities)]
        if max(abs(value) for own in values for value in own).bit_length() > _MOST_BITS:
            self.settled = False
            return
        polynomials = [ring.from_dict(dict(zip(powers, own, strict=True))) for own in values]
        conditions = [
            (p, _ZERO if i < self._size else _ZERO | _ABOVE) for i, p in enumerate(polynomials)
        ]
        with flint.ctx.workprec(_PRECISION):
            self._case(conditions, list(range(self._size)), ())

    def _case(self, conditions: list[Condition], free: list[int], trail: Trail) -> None:
        checkpoint()
        try:
            if (simple := self._simplified(conditions)) is None:
                return
            if not free:
                self.points.append(self._odds([0] * self._size, trail))
            elif any(signs == _ZERO for _, signs in simple):
                self._eliminate(simple, free, trail)
            else:
                self._without_equations(simple, free, trail)
        except _TooHard:
            self.settled = False

    def _spend(self, polynomial: Polynomial) -> Polynomial:
        self._effort -= len(polynomial) + 2
        large = len(polynomial) > _MOST_TERMS or polynomial.total_degree() > _MOST_DEGREE
        if large or self._effort < 0:
            raise _TooHard
        return polynomial

    def _simplified(self, conditions: list[Condition]) -> list[Condition] | None:
        """Drop what always holds and merge multiples. Return None if something never holds."""
        merged: dict[str, Condition] = {}
        for polynomial, signs in conditions:
            if (sign := _sign(self._spend(polynomial))) is not None:
                if sign not in signs:
                    return None
                continue
            lead = polynomial.leading_coefficient()
            monic = polynomial / lead
            signs = signs if lead > 0 else frozenset(-own for own in signs)
            signs &= merged.get(key := str(monic), (monic, _ANY))[1]
            if not signs:
                return None
            merged[key] = monic, signs
        return list(merged.values())

    def _factors(self, polynomial: Polynomial) -> list[Polynomial]:
        """Return the irreducible factors that can be 0."""
        return [own for own, _ in self._spend(polynomial).factor()[1] if _sign(own) is None]

    def _eliminate(self, conditions: list[Condition], free: list[int], trail: Trail) -> None:
        equations = [(at, own) for at, (own, signs) in enumerate(conditions) if signs == _ZERO]
        for at, equation in equations:
            factors, rest = self._factors(equation), conditions[:at] + conditions[at + 1 :]
            if len(factors) != 1 or factors[0].total_degree() < equation.total_degree():
                for i, factor in enumerate(factors):
                    earlier = [(own, _ANY - _ZERO) for own in factors[:i]]
                    self._case([(factor, _ZERO), *earlier, *rest], free, trail)
                return
        pivots = [
            (own.derivative(x).total_degree(), len(own), at, x)
            for at, own in equations
            for x in free
            if own.degrees()[x] == 1
        ]
        if not pivots:
            self._irrational(equations[0][1], conditions, free, trail)
            return
        *_, at, x = min(pivots)
        constant, slope = self._coefficients(conditions[at][0], x)
        rest, others = conditions[:at] + conditions[at + 1 :], [y for y in free if y != x]
        for above, below in (-constant, slope), (constant, -slope):
            if {_sign(above), _sign(below)} <= {1, None}:
                solved = [(self._put(own, x, above, below), signs) for own, signs in rest]
                positive = [(above, _ABOVE), (below, _ABOVE)]
                self._case(positive + solved, others, (*trail, (x, above, below)))
        self._case([(slope, _ZERO), (constant, _ZERO), *rest], free, trail)

    def _coefficients(self, polynomial: Polynomial, x: int) -> list[Polynomial]:
        """Return the coefficients of the powers of one unknown, lowest first."""
        found = []
        while not polynomial.is_zero():
            found.append(polynomial.subs({x: 0}))
            polynomial = (polynomial - found[-1]) / self._unknowns[x]
        return found

    def _put(
        self, polynomial: Polynomial, x: int, above: Polynomial, below: Polynomial
    ) -> Polynomial:
        """Put a ratio for an unknown, and clear the denominator, which is positive."""
        *lower, total = self._coefficients(polynomial, x)
        for power, coefficient in enumerate(reversed(lower), start=1):
            total = self._spend(total * above + coefficient * below**power)
        return total

    def _irrational(
        self, equation: Polynomial, conditions: list[Condition], free: list[int], trail: Trail
    ) -> None:
        """Try each root of an irreducible equation. Only its multiples are 0 at any of them."""
        if len(free) > 1:
            raise _TooHard
        point: Point = [0] * self._size
        for root in self._roots([equation], point, free[0]):
            point[free[0]] = root
            if all(
                (0 if (own % equation).is_zero() else _sure_sign(_value(own, point))) in signs
                for own, signs in conditions
            ):
                self.points.append(self._odds(point, trail))

    def _without_equations(
        self, conditions: list[Condition], free: list[int], trail: Trail
    ) -> None:
        if self.within_continuum is None:
            for point in self._samples([own for own, _ in conditions], free):
                if all(_sure_sign(own(*point)) in signs for own, signs in conditions):
                    self.within_continuum = self._odds(point, trail)
                    break
        conditions = list(conditions)
        for at, (own, signs) in enumerate(conditions):
            if 0 in signs:
                self._case([*conditions[:at], (own, _ZERO), *conditions[at + 1 :]], free, trail)
                conditions[at] = own, signs - _ZERO

    def _samples(self, polynomials: list[Polynomial], free: list[int]) -> Iterator[Point]:
        """Yield a rational point in each open region where none of the polynomials is 0."""
        one = self._flint.fmpq(1)
        if not free:
            yield [one] * self._size
            return
        factors = {str(own): own for whole in polynomials for own in self._factors(whole)}.values()
        x = min(free, key=lambda y: sum(own.degrees()[y] for own in factors))
        moving = [own for own in factors if own.degrees()[x] > 0]
        # Positive roots in x appear, vanish or meet only where one of these is 0.
        shadows = [own for own in factors if own.degrees()[x] == 0]
        for own in moving if len(free) > 1 else ():
            coefficients = self._coefficients(own, x)
            shadows += [coefficients[0], coefficients[-1]]
            if len(coefficients) > 2:
                shadows.append(self._resultant(own, own.derivative(x), x))
        if len(free) > 1:
            shadows += [self._resultant(*pair, x) for pair in combinations(moving, 2)]
        for point in self._samples(shadows, [y for y in free if y != x]):
            checkpoint()
            roots = self._roots(moving, point, x)
            ends = [0, *(end.fmpq() for root in roots for end in (root.lower(), root.upper()))]
            if any(a >= b for a, b in list(pairwise(ends))[::2]):
                raise _TooHard
            for low, high in zip(ends[::2], [*ends[1::2], ends[-1] + 2], strict=True):
                yield [*point[:x], self._between(low, high), *point[x + 1 :]]

    def _between(self, low: Any, high: Any) -> Any:
        """Return a short fraction near the middle."""
        scale = 1
        while (high - low) * scale < 2:
            scale *= 2
        return self._flint.fmpq((self._flint.fmpq(low + high) * scale / 2).round(), scale)

    def _resultant(self, first: Polynomial, second: Polynomial, x: int) -> Polynomial:
        checkpoint()
        if first.total_degree() * second.total_degree() > _MOST_DEGREE:
            raise _TooHard
        return self._spend(first.resultant(second, x))

    def _roots(self, polynomials: Sequence[Polynomial], point: Point, x: int) -> list[Any]:
        """Enclose the positive roots in one unknown, in order, with the others at a point."""
        whole = self._flint.fmpq_poly([1])
        for own in polynomials:
            self._effort -= 20
            coefficients = self._coefficients(self._spend(own), x)
            whole *= self._flint.fmpq_poly([coefficient(*point) for coefficient in coefficients])
        if whole.degree() > _MOST_DEGREE:
            raise _TooHard
        real = (root.real for root, _ in whole.numer().complex_roots() if root.imag.is_zero())
        return sorted((root for root in real if _sure_sign(root) > 0), key=lambda root: root.mid())

    def _odds(self, point: Point, trail: Trail) -> list[Fraction | float]:
        point = list(point)
        for x, above, below in reversed(trail):
            point[x] = _value(above, point) / _value(below, point)
        if all(isinstance(own, self._flint.fmpq) for own in point):
            return [Fraction(int(own.p), int(own.q)) for own in point]
        balls = list(map(self._flint.arb, point))
        if any(own.rel_accuracy_bits() < 60 or not 1e-300 < float(own) < 1e300 for own in balls):
            raise _TooHard
        return list(map(float, balls))


def _sign(polynomial: Polynomial) -> int | None:
    """Return the sign that a polynomial always has, if its coefficients show one."""
    if not (coefficients := polynomial.coeffs()):
        return 0
    return 1 if min(coefficients) > 0 else -1 if max(coefficients) < 0 else None


def _sure_sign(value: Any) -> int:
    """A comparison with a ball of numbers holds only if it does for all of them."""
    if not (value > 0 or value < 0 or value == 0):
        raise _TooHard
    return int(value > 0) - int(value < 0)


def _value(polynomial: Polynomial, point: Point) -> Any:
    return sum(
        math.prod((point[x] ** int(power) for x, power in enumerate(powers) if power), start=factor)
        for powers, factor in polynomial.terms()
    )
