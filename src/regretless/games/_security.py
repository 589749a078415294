"""A defender with a few resources, and an attacker who picks one of many targets."""

from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np

from regretless._core.errors import InputError, whole
from regretless._core.labels import distinct
from regretless._io.labels import counted, quoted
from regretless._numerics.arrays import ROUNDOFF, Floats
from regretless._numerics.exact import Numbers, as_numbers
from regretless.games._payoffs import LARGEST_PAYOFF, Payoffs, centre

_NO_EFFECT = 1e-30


class SecurityGame:
    """Targets, of which a defender can cover some at a time. It is immutable.

    Parameters
    ----------
    defender_covered, defender_uncovered, attacker_covered, attacker_uncovered
        For each target, what that side gets if it is attacked while covered or uncovered.
        Cover may not hurt the defender or help the attacker.
    resources
        The most targets that can be covered at once. Resources may stay idle.
    targets
        The targets' names.

    Examples
    --------
    >>> SecurityGame(
    ...     defender_covered=[0, 0], defender_uncovered=[-4, -1],
    ...     attacker_covered=[0, 0], attacker_uncovered=[3, 1], resources=1,
    ... )
    <SecurityGame: 2 targets, 1 resource>
    """

    _notes: tuple[str, ...] = ()

    def __init__(
        self,
        *,
        defender_covered: Any,
        defender_uncovered: Any,
        attacker_covered: Any,
        attacker_uncovered: Any,
        resources: int,
        targets: Iterable[str] | None = None,
    ) -> None:
        given = {
            "defender_covered": defender_covered,
            "defender_uncovered": defender_uncovered,
            "attacker_covered": attacker_covered,
            "attacker_uncovered": attacker_uncovered,
        }
        columns = [as_numbers(values, name) for name, values in given.items()]
        self._size = columns[0].floats.size
        self._resources = whole("resources", resources)
        self._names = None if targets is None else tuple(map(str, targets))
        if self._names is not None and (isinstance(targets, str) or len(self._names) != self._size):
            raise InputError(f"targets must be a list of {counted(self._size, 'name')}.")
        for name, column in zip(given, columns, strict=True):
            if column.floats.shape != (self._size,) or not self._size:
                raise InputError(
                    f"{name} has shape {column.floats.shape}. Give four equally long lists, "
                    "each with one payoff per target."
                )
            self._refuse(
                ~(np.abs(column.floats) <= LARGEST_PAYOFF),
                f"{name} must be a number between -1e290 and 1e290.",
            )
        self._defender = _side(columns[0], columns[1], "The defender's payoffs")
        self._attacker = _side(columns[2], columns[3], "The attacker's payoffs")
        advice = "when it is covered than when it is not. Are columns swapped, or losses positive?"
        self._refuse(np.less(*self._defender.centred), f"the defender gets less {advice}")
        self._refuse(np.greater(*self._attacker.centred), f"the attacker gets more {advice}")

    def _refuse(self, faulty: Any, problem: str) -> None:
        if faulty.any():
            raise InputError(f"Target {quoted(self.targets[faulty.argmax()])}: {problem}")

    @cached_property
    def targets(self) -> tuple[str, ...]:
        """The targets' names, made distinct. By default they are numbered from 1."""
        if self._names is None:
            return tuple(map(str, range(1, self._size + 1)))
        return distinct(self._names)

    @property
    def resources(self) -> int:
        """The most targets that can be covered at once."""
        return self._resources

    @property
    def _budget(self) -> int:
        return min(self._resources, self._size)

    @cached_property
    def _temptation(self) -> tuple[Floats, Floats]:
        """What each uncovered target pays above the median, and what cover takes off, in ranges."""
        (covered, uncovered), unit = self._attacker.centred, self._attacker.spread or 1.0
        drop = (uncovered - covered) / unit
        return (uncovered - self._median) / unit, np.where(drop > _NO_EFFECT, drop, 0.0)

    @cached_property
    def _median(self) -> float:
        return float(np.median(self._attacker.centred[1]))

    @cached_property
    def _blur(self) -> float:
        """Bound the rounding in any temptation that can tie with the greatest.

        Whichever target is attacked, another pays at least the second greatest covered payoff. So
        a huge penalty below that adds nothing.
        """
        table = self._attacker
        if not table.spread:
            return 0.0
        reach = float(np.ptp(np.append(table.centred[1], np.sort(table.centred[0])[-2:])))
        given = min(table.error, table.common_error + 3 * ROUNDOFF * (abs(self._median) + reach))
        # Five roundings make a prize and a drop, and eight cover the arithmetic on them.
        return (given + 13 * ROUNDOFF * reach) / table.spread + _NO_EFFECT

    def _protected(self, coverage: Floats) -> Floats:
        """Return what an attack on each target leaves the defender, less the offset."""
        covered, uncovered = self._defender.centred
        return np.asarray(coverage * covered + (1 - coverage) * uncovered)

    def __repr__(self) -> str:
        sizes = counted(self._size, "target"), counted(self._resources, "resource")
        return f"<SecurityGame: {', '.join(sizes)}>"


def _side(covered: Numbers, uncovered: Numbers, name: str) -> Payoffs:
    floats, source = np.stack([covered.floats, uncovered.floats]), None
    if covered.source is not None or uncovered.source is not None:
        source = np.empty(floats.shape, dtype=object)
        for row, own in enumerate((covered, uncovered)):
            source[row] = own.floats if own.source is None else own.source
    return centre(Numbers(floats, source), float(floats.min()), float(floats.max()), name)
