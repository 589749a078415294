"""`Experiment`: sticky assignment and idempotent rewards, logged in SQLite or PostgreSQL."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from datetime import timedelta
from typing import Any, Self, TextIO

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, number
from regretless._core.question import Question
from regretless._core.result import Result
from regretless._core.run import Run, Seed
from regretless._core.view import Shown, View
from regretless._io.answers import Answer
from regretless._io.labels import quoted
from regretless._io.source import PathName
from regretless.experiments._analysis.card import Several, several
from regretless.experiments._audit import audit_winner, claimed_winner
from regretless.experiments._live import exporting, opening, personalising, settling, writing
from regretless.experiments._live.database import Store
from regretless.experiments._live.ledger import Arms, Clock, Ledger, widen
from regretless.experiments._live.model import (
    REWARD,
    Assignment,
    Id,
    Overview,
    Personalisation,
    Receipt,
    Settings,
    Snapshot,
    Totals,
    amount,
    checked_arms,
    checked_contexts,
    checked_settings,
    checked_window,
    identifier,
    items,
)
from regretless.experiments._live.scoring import Scores
from regretless.experiments._live.view import view
from regretless.experiments._policy import Kinds, Policy
from regretless.experiments._sequences.methods import GOALS, INVERSE, OVERLAP, Goal
from regretless.experiments._sequences.statistics import PairStatistics
from regretless.experiments._standings import Standings, checked_confidence, checked_range
from regretless.experiments._views import MEANING

_EPOCHS_PER_TURN = 10
"""How much of a backlog a reader settles in one transaction."""
_WORK, _REST = 0.4, 0.11
"""Seconds. SQLite keeps no queue: a waiting writer asks every 0.1 s, and needs so long a gap."""


class Experiment(Shown):
    """An A/B/n test in a SQLite file or a PostgreSQL database. Use `create` or `open`.

    Any number of threads and processes may share it. A call that has returned is on disk, and
    any call may be repeated: after a `StoreError` it took effect wholly or not at all.
    """

    def __init__(self, ledger: Ledger, /) -> None:
        if not isinstance(ledger, Ledger):
            raise InputError("Use Experiment.create(store, arms) or Experiment.open(store).")
        self._ledger, self._scores = ledger, Scores(ledger)

    @classmethod
    def create(
        cls,
        store: Store,
        arms: Iterable[Id],
        *,
        goal: Goal = "decide",
        name: str = "default",
        control: Id | None = None,
        reward_range: tuple[float, float] | None = None,
        window: float | timedelta = timedelta(days=1),
        default: float | None = None,
        metrics: Several = (),
        per: str | None = None,
        guardrails: Several = (),
        covariates: Several = (),
        segment: str | None = None,
        cap: float | None = None,
        expected_size: int | None = None,
        least_effect: float | None = None,
        planned_end: int | None = None,
        clock: Clock | None = None,
        tol: float = 0.0,
        confidence: float = 0.95,
        rng: Seed = None,
    ) -> Self:
        """Start an experiment. An existing one is never replaced.

        Parameters
        ----------
        store
            A SQLite file, or a URL such as postgresql://user:password@host/database.
        goal
            "decide" reaches a verdict soonest. "earn" collects the most reward meanwhile, and
            personalises if units come with contexts.
        name
            Tells apart the experiments in one store.
        control
            The arm that lift is shown against.
        reward_range
            The least and the most that one unit can count for. Totals outside it are capped.
            Without one they must lie between 0 and 1, and others are refused.
        window
            How long after its assignment a unit's rewards count; a number is seconds.
            A verdict that later rewards may reverse is withheld.
        default
            What a unit without a reward counts for: 0, or the end of the range nearest to 0.
        metrics, guardrails
            Further outcomes, written as for `analyze`, of names that `record` then takes. A bare
            name is each unit's total. A unit waits for them as for its reward.
        per
            Something to record, by which the reward is divided.
        covariates, segment, cap
            As for `analyze`. The first two are features of the units' contexts.
        expected_size, least_effect, planned_end
            Each takes fewer units, by a normal approximation. `units_needed` gives the sizes.
        clock
            Gives seconds since 1970 in place of the machine's or the database's, as in a replay.
        tol
            A loss, in units of reward, small enough to ship with. At 0 a tie never ends.
        confidence
            The probability that no interval or verdict is ever wrong, however often you look.
        rng
            A seed or generator makes the draws repeatable. Without one they cannot be foreseen
            from a unit's id.
        """
        names = checked_arms(arms)
        if goal not in GOALS:
            raise InputError(f'The goal must be "decide" or "earn", not {goal!r:.60}.')
        if control is not None:
            control = names[Arms(tuple(names), ()).place(identifier("The control", control))]
        low, high = checked_range((0, 1) if reward_range is None else reward_range)
        default = min(max(0.0, low), high) if default is None else default
        settings = Settings(
            goal=goal,
            control=control,
            reward_range=(low, high),
            window=checked_window(window),
            default=number("The default reward", default, low, high),
            tol=number("tol", tol, 0),
            confidence=checked_confidence(confidence),
            range_declared=reward_range is not None,
            metrics=tuple(several(metrics)),
            per=per or None,
            guardrails=tuple(several(guardrails)),
            covariates=tuple(several(covariates)),
            segment=segment or None,
            cap=cap,
            expected_size=expected_size,
            least_effect=least_effect,
            planned_end=planned_end,
        )
        settings = checked_settings(settings)
        return cls(opening.start(store, identifier("The name", name), names, settings, rng, clock))

    @classmethod
    def open(cls, store: Store, *, name: str | None = None, clock: Clock | None = None) -> Self:
        """Open an experiment. `name` is needed only if the store holds several."""
        return cls(opening.find(store, name, clock))

    @property
    def name(self) -> str:
        """The experiment's name in its store."""
        return self._ledger.name

    @property
    def settings(self) -> Settings:
        """What was declared at the start."""
        return self._ledger.settings

    @property
    def arms(self) -> tuple[str, ...]:
        """All arms, paused or not, in the order they were added."""
        with self._ledger.transaction(write=False):
            return self._ledger.arms().names

    @property
    def features(self) -> Kinds:
        """The features of all contexts so far, and whether each is a "number" or "text"."""
        with self._ledger.transaction(write=False):
            return dict(self._ledger.counts.features)

    def assign(
        self,
        unit: Id,
        *,
        context: Mapping[str, Any] | None = None,
        available: Iterable[Id] | None = None,
    ) -> Assignment:
        """Return the unit's arm. A new unit draws one of those `available`, and keeps it.

        `context` is what is known of it beforehand: numbers, text and truth values by name. The
        first one is kept too.
        """
        contexts = None if context is None else [context]
        return self.assign_many([unit], contexts=contexts, available=available)[0]

    def assign_many(
        self, units: Iterable[Id], *, contexts: Any = None, available: Iterable[Id] | None = None
    ) -> list[Assignment]:
        """Assign these units, in order and in one transaction.

        `contexts` is a list with one for each unit, or a DataFrame with a row for each.
        """
        names = [identifier("A unit", unit) for unit in items("units", units)]
        if contexts is not None:
            _require_one_each(names, contexts=(contexts := checked_contexts(contexts)))
        offered = None
        if available is not None:
            offered = [identifier("An arm", arm) for arm in items("available", available)]
            if not offered:
                raise InputError("No arm is available. Name at least one.")
        with self._ledger.transaction(write=True):
            return writing.assign(self._ledger, names, offered, contexts)

    def record(
        self, unit: Id, reward: float = 1, *, reward_id: Id | None = None, metric: str | None = None
    ) -> Receipt:
        """Record a unit's reward, or its value of a declared `metric`. An exact repeat is ignored.

        Without an id, this is the unit's whole and final outcome. Rewards with ids, such as
        order numbers, add up until the unit's window closes.
        """
        return self.record_many([unit], [reward], reward_ids=[reward_id], metric=metric)[0]

    def record_many(
        self,
        units: Iterable[Id],
        rewards: Iterable[float] | None = None,
        *,
        reward_ids: Iterable[Id | None] | None = None,
        metric: str | Iterable[str | None] | None = None,
    ) -> list[Receipt]:
        """Record a reward, 1 by default, for each unit: all of them, or after an error none.

        `metric` says what the values are instead: one name for all, or a name or None for each.
        """
        names = [identifier("A unit", unit) for unit in items("units", units)]
        amounts, ids = [1.0] * len(names), [writing.WHOLE] * len(names)
        if rewards is not None:
            amounts = list(map(amount, items("rewards", rewards)))
        if reward_ids is not None:
            given = items("reward_ids", reward_ids)
            ids = [writing.WHOLE if i is None else identifier("A reward id", i) for i in given]
        if metric is None or isinstance(metric, str):
            metrics = [self.settings.checked_metric(metric)] * len(names)
        else:
            metrics = list(map(self.settings.checked_metric, items("metric", metric)))
        _require_one_each(names, rewards=amounts, reward_ids=ids, metric=metrics)
        divisors = {own.per for own in self.settings.card.measures if own.per}
        for name, value in zip(metrics, amounts, strict=True) if divisors else ():
            if value < 0 and (name or REWARD) in divisors:
                raise InputError(
                    f"{quoted(name or REWARD)} divides a metric, so it cannot be {value:g}."
                )
        with self._ledger.transaction(write=True):
            return writing.record(self._ledger, names, amounts, ids, metrics)

    def add_arm(self, arm: Id) -> None:
        """Add an arm. It is compared with the others from the next unit on."""
        name = identifier("An arm's name", arm)
        with self._ledger.transaction(write=True):
            names = checked_arms([*self._ledger.arms().names, name])
            self._ledger.change("add", name)
            if not self._ledger.counts.units:  # The log cannot tell it from those it started with.
                settling.save_evidence(self._ledger, PairStatistics(len(names)))

    def pause_arm(self, arm: Id) -> None:
        """Give an arm no new units, and leave it out of the verdict. Its units keep it."""
        self._set_live(identifier("An arm", arm), live=False)

    def resume_arm(self, arm: Id) -> None:
        """Undo `pause_arm`."""
        self._set_live(identifier("An arm", arm), live=True)

    def _set_live(self, name: str, *, live: bool) -> None:
        with self._ledger.transaction(write=True):
            arms = self._ledger.arms()
            if arms.live[arms.place(name)] == live:
                return
            if not live and sum(arms.live) == 1:
                raise InputError(f"{quoted(name)} is the last running arm. Resume another first.")
            self._ledger.change("resume" if live else "pause", name)

    def status(self) -> Result[Standings]:
        """Say what the units with final rewards show. It is valid however often it is read."""
        return self._status(self.settings)

    def _status(self, settings: Settings) -> Result[Standings]:
        run = Run("experiment", OVERLAP.name)
        with self._up_to_date() as ledger:
            (evidence, units), arms = settling.current_evidence(ledger), ledger.arms()
            widen(evidence, arms.names)
            uncounted = settling.uncounted_rewards(ledger, evidence)
            found = settling.judge(settings, evidence, arms, uncounted)
            history = settling.history(ledger, found.solution, units)
            personal = personalising.summary(ledger, settings.confidence)
            totals = settling.totals(ledger, units)
            more = Overview(self.name, settings, totals, ledger.now, history, personal)
        found, notes = self._scores.completed(found, evidence, arms, units, settings)
        found = found.named(REWARD, settings.card.metrics[0].formula)
        run.method, run.notes = found.method, tuple(notes)
        found = found.personalised() if personal else found
        result = run.result(found.solution, found.certificate, found.status)
        return replace(result, _more={"experiment": more})

    def personalisation(self) -> Personalisation | None:
        """Return what `status` says of the policy, or None if the experiment follows none."""
        with self._up_to_date() as ledger:
            return personalising.summary(ledger, self.settings.confidence)

    def policy(self) -> Policy:
        """Return the best arm for each context, as learnt so far, among those not paused.

        With the goal "decide" this reads the whole log.
        """
        with self._up_to_date() as ledger:
            return personalising.policy(ledger)

    def totals(self) -> Totals:
        """Count the units and the rewards, those that `status` leaves out included."""
        with self._up_to_date() as ledger:
            return settling.totals(ledger, settling.final_units(ledger))

    def history(self) -> tuple[Snapshot, ...]:
        """Return allocation and effects over time: at each tenth more units, and now."""
        overview: Overview = self.status()._more["experiment"]
        return overview.history()

    def export(self, file: PathName | TextIO, *, rewards: bool = False, final: bool = False) -> int:
        """Write a row per unit as CSV, or as JSON Lines to a .jsonl file, and count the units.

        `rewards` gives a row per reward instead, late ones too. `final` leaves out pending units.
        """
        with self._up_to_date() as ledger:
            settled = settling.final_units(ledger)
            units = settled if final else ledger.counts.units
        blocks = exporting.decisions(ledger, units, settled)
        exporting.write(ledger, file, exporting.rewards(ledger, units) if rewards else blocks)
        return units

    def rebuild(self) -> bool:
        """Work out all totals again from the log, and say whether they were right. Writers wait."""
        with self._ledger.transaction(write=True):
            return opening.rebuild(self._ledger)

    def _probe(self, size: int) -> None:
        """Commit so many bytes that do not compress, in place of the last probe's."""
        ledger = self._ledger
        with ledger.transaction(write=True):
            ledger.database.run("DELETE FROM regretless_probes WHERE experiment = ?", ledger.key)
            row = ledger.key, os.urandom(size)
            ledger.database.insert("regretless_probes (experiment, filler)", [row])

    def close(self) -> None:
        """Release the store."""
        self._ledger.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def _view(self) -> View:
        return View(title=repr(self)) if self._ledger.database.closed else self.status()._view()

    def __repr__(self) -> str:
        return f"<Experiment {quoted(self.name)} in {self._ledger.database.label}>"

    @contextmanager
    def _up_to_date(self) -> Iterator[Ledger]:
        """Read the store once no epoch waits to be settled. Writers leave few, unless they stop."""
        ledger, rested = self._ledger, time.monotonic()
        while True:
            with ledger.transaction(write=False):
                if settling.due(ledger) is None:
                    yield ledger
                    return
            if time.monotonic() - rested >= _WORK:
                time.sleep(_REST)
                rested = time.monotonic()
            with ledger.transaction(write=True):
                settling.settle(ledger, epochs=_EPOCHS_PER_TURN)
                ledger.save()


def _require_one_each(units: list[str], **lists: list[Any]) -> None:
    for what, given in lists.items():
        if len(given) != len(units):
            raise InputError(f"units has {len(units):,} items, but {what} has {len(given):,}.")


def check(
    experiment: Experiment, answer: Answer, *, tol: float | None, confidence: float | None = None
) -> Audit:
    """Bound the loss from shipping the arm that the answer names."""
    settings, claim = experiment.settings, claimed_winner(answer)
    level = claim.confidence or settings.confidence if confidence is None else confidence
    ours = experiment._status(replace(settings, confidence=level))
    tols = tol, claim.tol, settings.tol
    return audit_winner(ours.solution, ours.certificate, answer, claim, *tols)


QUESTION = Question(
    methods=(OVERLAP, INVERSE), view=view, check=check, meaning=MEANING, answers_are_text=True
)
