"""The scorecard of a live experiment, from its final units. They are read once, and then kept."""

from collections.abc import Hashable, Iterator
from dataclasses import replace

import numpy as np

from regretless._io.labels import quoted
from regretless._numerics.arrays import Floats
from regretless.experiments._analysis.metrics import Labelled, Units, choices
from regretless.experiments._analysis.model import Criteria
from regretless.experiments._analysis.scorecard import Scorecard
from regretless.experiments._live.ledger import Arms, Ledger
from regretless.experiments._live.model import REWARD, Settings
from regretless.experiments._live.units import read_units
from regretless.experiments._logs.rows import EMPTY
from regretless.experiments._sequences import watched
from regretless.experiments._sequences.statistics import PairStatistics
from regretless.experiments._standings import Alarm, Comparison

_BLOCK = 20_000


class Scores:
    """Final units never change, so each status reads only those that are new."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger, self._size = ledger, 0
        self._blocks: list[dict[Hashable, Floats]] = []
        card = ledger.settings.card
        self._codes = {name: {EMPTY: 0} for name in (*card.covariates, card.segment) if name}
        """By feature, the numbers that stand for its texts."""

    def completed(
        self,
        exact: Comparison,
        evidence: PairStatistics,
        arms: Arms,
        final: int,
        settings: Settings,
    ) -> tuple[Comparison, list[str]]:
        """Add the scorecard to what the exact sequence says of the first `final` units."""
        card, looks = settings.card, settings.looks
        if not final or (card.is_bare and not looks.any_time):
            return exact, []
        paused = tuple(name for name, live in zip(*arms, strict=True) if not live)
        criteria = Criteria(settings.confidence, settings.tol, settings.control, paused=paused)
        criteria = replace(criteria, looks=replace(looks, any_time=True))
        units = self._units(min(final, looks.end or final), len(arms.names))
        scorecard = Scorecard(units, arms.names, card, criteria)
        found = exact if settings.is_exact else watched(scorecard.verdict(), exact, evidence)
        found = scorecard.completed(found)
        alarms = (*found.solution.alarms, *_missing(units))
        if looks.end and final >= looks.end:
            scorecard.notes.append(f"Only the {looks.end:,} units up to the planned end count.")
        return found._replace(solution=replace(found.solution, alarms=alarms)), scorecard.notes

    def _units(self, end: int, arms: int) -> Units:
        while self._size < end:  # A block at a time, so that writers get their turns.
            with self._ledger.transaction(write=False):
                self._read(end)
        with self._ledger.database.lock:  # Another thread may have read further.
            held = {key: np.concatenate([b[key] for b in self._blocks]) for key in self._blocks[0]}
            self._blocks = [held]
        totals = {name: held[name, "total"][:end] for name in self._ledger.settings.card.columns}
        samples, filled = {REWARD: (np.arange(end), totals[REWARD])}, {}
        for name in self._ledger.settings.measured:
            kept = held[name, "owners"] < end
            samples[name] = held[name, "owners"][kept].astype(np.int64), held[name, "values"][kept]
            filled[name] = np.bincount(samples[name][0], minlength=end).astype(float)
        traits: dict[str, Floats | Labelled] = {}
        for name, codes in self._codes.items():
            traits[name] = own = held[name, "feature"][:end]
            if len(codes) > 1:
                traits[name] = Labelled(np.nan_to_num(own).astype(np.int64), list(codes))
        arm = held["arm"][:end].astype(np.int64)
        units = Units(
            arms=arms,
            arm=arm,
            layouts=[],
            totals=totals,
            filled=filled,
            samples=samples,
            traits=traits,
        )
        return units.weighed(held["chosen"][:end], held["choice"][:end])

    def _read(self, end: int) -> None:
        """The transaction's lock keeps other threads out."""
        start = self._size
        if (end := min(end, start + _BLOCK)) <= start:
            return
        own = read_units(self._ledger, start, end)
        new: dict[Hashable, Floats] = {
            "arm": own.arm.astype(float),
            "chosen": own.probabilities[np.arange(end - start), own.arm],
            "choice": choices(list(own.probabilities.T)),
            (REWARD, "total"): own.reward,
        }
        for name, (owners, values) in own.values.items():
            new[name, "total"] = np.nan_to_num(own.metrics[name])
            new[name, "owners"], new[name, "values"] = start + owners.astype(float), values
        for name, codes in self._codes.items():
            cells = (context.get(name) for context in own.contexts)
            numbers = [codes.setdefault(c, len(codes)) if isinstance(c, str) else c for c in cells]
            new[name, "feature"] = np.array(numbers, dtype=float)
        self._blocks.append(new)
        self._size = end


def _missing(units: Units) -> Iterator[Alarm]:
    """A name that is spelled otherwise in the calls would leave no other trace."""
    for name, counts in units.filled.items():
        if not counts.any():
            yield Alarm("reading", f"No final unit has a value of {quoted(name)}, not even 0.")
    for name, trait in units.traits.items():
        if not isinstance(trait, Labelled) and np.isnan(trait).all():
            yield Alarm("reading", f"No final unit has {quoted(name)} in its context.")
