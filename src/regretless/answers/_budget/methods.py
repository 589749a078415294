"""Replay every scheme on resampled answers, and share a budget between bins of difficulty."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from regretless._core.clock import checkpoint
from regretless._core.question import Method
from regretless._numerics.arrays import Floats
from regretless.answers._budget.model import Recorded, Samples
from regretless.answers._programme import best_split
from regretless.answers._voting.methods import ADAPTIVE, is_convincing, ranked, take_poll
from regretless.answers._voting.model import Terms, verbatim

if TYPE_CHECKING:
    from numpy.random import Generator

if TYPE_CHECKING:
    from numpy.random import Generator

Integers = NDArray[np.int64]

_CONFIDENCE = 0.95
_SIZES = 1, 3, 5, 9, 16, 25, 40, 64, 100, 160
_FEWEST_ADAPTIVE = 9
_SWITCH_SHARES = 2, 4, 8
_BLOCK_CELLS = 2_000_000

_FOLDS = 5


class Option(NamedTuple):
    """One way to answer a problem."""

    model: str
    method: str
    max_samples: int


@dataclass(frozen=True)
class Replays:
    """Arrays by problem, run and option. A model's options share their draws, pilot included."""

    options: list[Option]
    right: NDArray[np.bool_]
    cost: Floats
    pilots: dict[str, tuple[Integers, Floats]]
    """By problem and run: how many of a model's pilot samples agree, and what they cost."""


def replay(
    recorded: Recorded, most: int, pilot: int, runs: int, switch: bool, rng: "Generator"
) -> Replays:
    """No option draws more samples than a typical problem has on record."""
    options: list[Option] = []
    outcomes, pilots = [], {}
    for model, problems in recorded.items():
        size = min(most, int(np.median([len(one.ballots) for one in problems])))
        own = list(_options(model, problems, size, pilot))
        drawn = [_resampled(one, own, size, runs, min(pilot, size), rng) for one in problems]
        right, cost, agreeing, pilot_cost = map(np.array, zip(*drawn, strict=True))
        options += own
        outcomes.append((right, cost))
        if 2 <= pilot <= size:
            pilots[model] = agreeing, pilot_cost
    for option in _joint_options(recorded, most, switch):
        options.append(option)
        outcomes.append(_across_models(recorded, option, runs, rng))
    right, cost = (np.concatenate(parts, axis=2) for parts in zip(*outcomes, strict=True))
    return Replays(options, right, cost, pilots)


def _options(model: str, problems: list[Samples], size: int, pilot: int) -> Iterator[Option]:
    sizes = sorted({n for n in (*_SIZES, pilot, size) if 1 <= n <= size})
    yield from (Option(model, "majority", n) for n in sizes)
    for rule in ADAPTIVE:
        yield from (
            Option(model, rule, n) for n in sizes if n >= min(_FEWEST_ADAPTIVE, max(size, 5))
        )
    if problems[0].scores:
        yield from (Option(model, "best_of_n", n) for n in sizes[1:])
        if all(min(one.scores) >= 0 for one in problems):
            yield from (Option(model, "weighted", n) for n in sizes[1:])


def _resampled(
    samples: Samples, options: list[Option], size: int, runs: int, pilot: int, rng: "Generator"
) -> list[Any]:
    checkpoint()
    draws = rng.integers(len(samples.ballots), size=(runs, size))
    blocks = min(runs, 1 + runs * size * len(set(samples.ballots)) // _BLOCK_CELLS)
    parts = [play(samples, options, block, pilot) for block in np.array_split(draws, blocks)]
    return [np.concatenate(part) for part in zip(*parts, strict=True)]


def play(
    samples: Samples, options: Sequence[Option], draws: Integers, pilot: int
) -> tuple[NDArray[np.bool_], Floats, Integers, Floats]:
    """Do what `vote` does, for all runs and options at once. `draws` has a row per run."""
    names = dict.fromkeys([samples.gold, *(b for b in samples.ballots if b is not None)])
    codes = {name: code for code, name in enumerate(names)}  # The right answer has code 0.
    ballots = np.array([codes.get(ballot, -1) for ballot in samples.ballots])[draws]
    cast = ballots[..., None] == np.arange(max(len(codes), 2))
    counts = cast.cumsum(axis=1)
    entry = np.where(cast.any(axis=1), cast.argmax(axis=1), draws.shape[1])[:, None, :]
    spent = np.array(samples.tokens or [1.0] * len(samples.ballots))[draws].cumsum(axis=1)
    second, first = np.moveaxis(np.sort(counts, axis=2)[..., -2:], 2, 0)
    leader_entry = np.where(counts == first[..., None], entry, draws.shape[1]).min(axis=2)
    arrival = (entry <= leader_entry[..., None]).sum(axis=2)
    wins = {"majority": (leader_entry == entry[..., 0]) & (first > 0)}
    if samples.scores:
        marks = np.array(samples.scores)[draws][..., None]
        best = np.maximum.accumulate(np.where(cast, marks, -np.inf), axis=1)
        wins["best_of_n"] = _gold_leads(best, counts, entry)
        wins["weighted"] = _gold_leads((cast * marks).cumsum(axis=1), counts, entry)
    rows, steps = np.arange(len(draws))[:, None], np.arange(1, draws.shape[1] + 1)
    last = np.empty((len(draws), len(options)), dtype=np.int64)
    right = np.empty(last.shape, dtype=bool)
    stops = {
        rule: _first(_convinced(rule, first, second, arrival)) for rule in ("beta", "sequential")
    }
    for place, (_, method, n) in enumerate(options):
        stop = _first(first - second > n - steps) if method == "lossless" else stops.get(method, n)
        last[:, place] = np.minimum(stop, n - 1)
        right[:, place] = wins.get(method, wins["majority"])[rows[:, 0], last[:, place]]
    return right, spent[rows, last], np.maximum(first[:, pilot - 1], 1), spent[:, pilot - 1]


def _first(flags: NDArray[np.bool_]) -> Integers:
    found: Integers = np.where(flags.any(axis=1), flags.argmax(axis=1), flags.shape[1])
    return found


def _gold_leads(totals: Floats, counts: Integers, entry: Integers) -> NDArray[np.bool_]:
    totals = np.where(counts > 0, totals, -np.inf)
    leads = (totals == totals.max(axis=2, keepdims=True)) & (counts > 0)
    found: NDArray[np.bool_] = np.where(leads, entry, np.inf).min(axis=2) == entry[..., 0]
    return found


def _convinced(
    rule: str, first: Integers, second: Integers, arrival: Integers
) -> NDArray[np.bool_]:
    size = first.shape[1]
    latest = 1 if rule == "beta" else int(arrival[first > 0].max(initial=1))
    needed = np.array([_votes_needed(rule, size, j) for j in range(1, latest + 1)])
    found: NDArray[np.bool_] = first >= needed[np.minimum(arrival, latest) - 1, second]
    return found


@cache
def _votes_needed(rule: str, size: int, arrival: int) -> list[int]:
    """For each count of the runner-up, the least count of the leader that stops the vote."""
    needed, first = [], 1
    for second in range(size // 2 + 1):
        while first <= size and not is_convincing(rule, first, second, arrival, _CONFIDENCE):
            first += 1
        needed.append(first)
    return needed


def _joint_options(recorded: Recorded, most: int, switch: bool) -> Iterator[Option]:
    count, name = len(recorded), " + ".join(recorded)
    if 3 <= count <= most:
        yield Option(name, "majority", count)
    fewest = min(len(one.ballots) for problems in recorded.values() for one in problems)
    for share in _SWITCH_SHARES if switch and count > 1 else ():
        if share <= fewest and share * count <= most:
            yield Option(name, "model_switch", share * count)


def _across_models(
    recorded: Recorded, option: Option, runs: int, rng: "Generator"
) -> tuple[NDArray[np.bool_], Floats]:
    terms = Terms(option.method, None, _CONFIDENCE, None, verbatim)
    share = option.max_samples // len(recorded)
    problems = list(zip(*recorded.values(), strict=True))
    right, cost = np.zeros((len(problems), runs, 1), dtype=bool), np.zeros((len(problems), runs, 1))
    for place, models in enumerate(problems):
        checkpoint()
        codes = {models[0].gold: "gold", None: ""}
        names = [[codes.setdefault(b, str(len(codes))) for b in one.ballots] for one in models]
        draws = [rng.integers(len(own), size=(runs, share)) for own in names]
        drawn = np.stack([np.array(own)[at] for own, at in zip(names, draws, strict=True)], axis=1)
        tokens = [np.array(one.tokens or [1.0] * len(one.ballots)) for one in models]
        spent = np.hstack([own[at] for own, at in zip(tokens, draws, strict=True)]).cumsum(axis=1)
        seen: dict[bytes, tuple[bool, int]] = {}  # On easy problems most runs are alike.
        for run, answers in enumerate(drawn):
            if (key := answers.tobytes()) not in seen:
                poll = take_poll(dict(enumerate(answers.tolist())), None, terms)
                seen[key] = [name for name, _ in ranked(poll)[:1]] == ["gold"], len(poll.ballots)
            right[place, run], cost[place, run] = seen[key][0], spent[run, seen[key][1] - 1]
    return right, cost


@dataclass(frozen=True)
class Fit:
    """A split, and the estimates that it rests on. Bin b has b + 1 pilot samples that agree."""

    pilot_model: str | None
    masses: Floats
    accuracy: Floats
    cost: Floats
    split: Floats
    price: float

    def mean(self, table: Floats) -> float:
        """Average the accuracy or the cost over the split."""
        return float(self.masses @ (self.split * table).sum(axis=1))


def _binned(replays: Replays, model: str | None, problems: Integers) -> tuple[Integers, Floats]:
    """Return each run's bin, which no label touches, and its costs with the pilot paid for."""
    cost = replays.cost[problems]
    if model is None:
        return np.zeros(cost.shape[:2], dtype=np.int64), cost
    agreeing, paid = replays.pilots[model][0][problems], replays.pilots[model][1][problems]
    reuses = np.array([option.model == model for option in replays.options])
    return agreeing - 1, np.where(reuses, np.maximum(cost, paid[..., None]), cost + paid[..., None])


def _fit(replays: Replays, problems: Integers, budget: float, model: str | None, size: int) -> Fit:
    bins, cost = _binned(replays, model, problems)
    right = replays.right[problems]
    members = [bins == place for place in range(size)]
    masses = np.array([member.mean() for member in members])
    members = [member if member.any() else ~member for member in members]  # Unseen: like the rest.
    accuracy = np.array([right[member].mean(axis=0) for member in members])
    wasteful = [one.model == model and one.max_samples < size for one in replays.options]
    accuracy[:, wasteful] = -1.0  # These would pay for the pilot and then ignore part of it.
    costs = np.array([cost[member].mean(axis=0) for member in members])
    return Fit(model, masses, accuracy, costs, *best_split(masses, accuracy, costs, budget))


def fit(replays: Replays, problems: Integers, budget: float, pilot: int) -> Fit:
    """The pilot is drawn from the model that does best without bins, if the budget covers it."""
    even = _fit(replays, problems, budget, None, 1)
    used = np.argsort(-even.split[0], kind="stable")[: np.count_nonzero(even.split)]
    for model in (replays.options[place].model for place in used):
        if pilot and model in replays.pilots:
            binned = _fit(replays, problems, budget, model, pilot)
            if binned.masses @ binned.cost.min(axis=1) <= budget:
                return binned
    return even


def folds(count: int, rng: "Generator") -> list[Integers]:
    """Deal the problems into groups that are held out in turn."""
    return np.array_split(rng.permutation(count), min(_FOLDS, count))


def held_out(
    replays: Replays, groups: list[Integers], budget: float, pilot: int
) -> tuple[Floats, Floats]:
    """Return each problem's accuracy and cost under a split fitted to the other groups."""
    count = len(replays.right)
    accuracy, spent = np.empty(count), np.empty(count)
    for group in groups:
        found = METHOD.run(replays, np.setdiff1d(np.arange(count), group), budget, pilot)
        bins, cost = _binned(replays, found.pilot_model, group)
        shares = found.split[bins]
        accuracy[group] = (shares * replays.right[group]).sum(axis=2).mean(axis=1)
        spent[group] = (shares * cost).sum(axis=2).mean(axis=1)
    return accuracy, spent


METHOD = Method(
    name="difficulty_bins",
    question="plan_budget",
    run=fit,
    source="Snell et al. 2024",
    accepts="recorded samples with the right answers",
    certifies="accuracy short of the best split",
)
