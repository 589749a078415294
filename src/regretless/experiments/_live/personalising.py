"""What an experiment has learnt about contexts: keeping it, freezing it, and saying what it is.

The store has two models: the "settled" one grows with the evidence, and the "frozen" one is what
that was when the current epoch began.
"""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from regretless._core.errors import InputError
from regretless._numerics.arrays import Floats
from regretless.experiments._live.learning import Beliefs, Learner
from regretless.experiments._live.ledger import Arms, Ledger
from regretless.experiments._live.model import Favoured, Personalisation
from regretless.experiments._live.units import read_contexts, read_units
from regretless.experiments._offpolicy import checker
from regretless.experiments._policy import Context, Policy, mark, saved_term

_RECENT = 500
"""The latest units, which stand for the contexts to come."""
_MARKS = 200
_TELLING = 0.05
"""A feature is shown if it tells the favoured arm of this many more of the units."""


def learns(ledger: Ledger) -> bool:
    """Whether the experiment keeps a model."""
    return ledger.settings.goal == "earn" and bool(ledger.counts.features)


def load(ledger: Ledger, kind: str = "settled") -> Learner:
    """Return a stored model, or an empty one."""
    query = "SELECT state, products FROM regretless_models WHERE experiment = ? AND kind = ?"
    for text, products in ledger.database.rows(query, ledger.key, kind):
        units, terms, gains = json.loads(text)
        shape = (len(gains[0]) + 1, len(terms)) * 2
        sums = np.frombuffer(products, "<f8").reshape(shape)
        return Learner(units, [*map(saved_term, terms)], sums, np.array(gains))
    return Learner()


def save(ledger: Ledger, learner: Learner, kind: str = "settled") -> None:
    """Replace a stored model."""
    ledger.database.run(
        "INSERT INTO regretless_models (experiment, kind, state, products) VALUES (?, ?, ?, ?) "
        "ON CONFLICT (experiment, kind) "
        "DO UPDATE SET state = excluded.state, products = excluded.products",
        ledger.key,
        kind,
        json.dumps([learner.n_units, learner.terms, learner.gains.tolist()]),
        learner.products.astype("<f8").tobytes(),
    )


def learn(ledger: Ledger, learner: Learner, start: int, end: int) -> None:
    """Add a final epoch to a model, which begins with the first epoch that has a context."""
    units, (low, high) = read_units(ledger, start, end), ledger.settings.reward_range
    if learner.n_units or any(units.contexts):
        rewards, guesses = (np.array([units.reward, units.baseline]) - low) / (high - low)
        learner.add(units.contexts, units.arm, units.probabilities, rewards)
        learner.gains += checker.gain_sums(
            units.probabilities, units.floor, units.arm, rewards, guesses
        )


def plan(ledger: Ledger, arms: Arms, *, freeze: bool) -> tuple[list[float], float] | None:
    """Return each arm's expected share and the floor, if an epoch that starts now personalises."""
    if not learns(ledger) or len((learner := load(ledger)).terms) == 1:
        return None
    beliefs, floor = learner.beliefs(len(arms.names)), learner.floor(sum(arms.live))
    if freeze:
        save(ledger, learner, "frozen")
        ledger.frozen = ledger.counts.units, beliefs
    shares = beliefs.probabilities(_recent(ledger), np.array(arms.live), floor)
    return shares.mean(axis=0).tolist(), floor


def frozen(ledger: Ledger) -> Beliefs:
    """Return what the current epoch draws by."""
    if ledger.frozen is None or ledger.frozen[0] != ledger.counts.epoch:
        beliefs = load(ledger, "frozen").beliefs(len(ledger.arms().names))
        ledger.frozen = ledger.counts.epoch, beliefs
    return ledger.frozen[1]


def _recent(ledger: Ledger) -> list[Context]:
    return read_contexts(ledger, max(ledger.counts.units - _RECENT, 0), ledger.counts.units)


def policy(ledger: Ledger) -> Policy:
    """Return the policy of the settled units. Without a stored model, they are all read."""
    learner, start, settled = load(ledger), 0, ledger.counts.settled
    while ledger.counts.features and not learns(ledger) and start < settled:
        learn(ledger, learner, start, start := ledger.epoch_end(start))
    if not learner.n_units:
        raise InputError(
            "There is no policy yet. It takes at least 100 units that were assigned with contexts "
            "and whose rewards are final."
        )
    places = np.linspace(settled - learner.n_units, settled - 1, _MARKS).astype(int).tolist()
    query = "SELECT unit, time FROM regretless_decisions WHERE experiment = ? AND position"
    marks = frozenset(mark(*row) for row in ledger.database.matching(query, ledger.key, places))
    return replace(_greedy(ledger, learner), _marks=marks)


def _greedy(ledger: Ledger, learner: Learner) -> Policy:
    names, live = ledger.arms()
    terms, weights, _ = learner.beliefs(len(names))
    arms = tuple(name for name, runs in zip(names, live, strict=True) if runs)
    kinds, used = ledger.counts.features, {term.feature for term in terms}
    features = {name: kind for name, kind in kinds.items() if name in used}
    return Policy(arms, features, ledger.counts.settled, tuple(terms), weights[list(live)])


def summary(ledger: Ledger, confidence: float) -> Personalisation | None:
    """Set the favoured arms beside the best single arm, and say for whom each is favoured."""
    if not learns(ledger) or len((learner := load(ledger)).terms) == 1:
        return None
    greedy, contexts, arms = _greedy(ledger, learner), _recent(ledger), ledger.arms()
    found = Personalisation(
        favoured=tuple(_favoured(greedy, contexts)),
        unused=tuple(name for name in ledger.counts.features if name not in greedy.features),
    )
    rivals = np.flatnonzero(np.array(arms.live) & (learner.gains[0] > 0))
    if not rivals.size:
        return found
    low, high = ledger.settings.reward_range
    best, earned, *gain = checker.gain_over_best(learner.gains[:, rivals], 1 - confidence)
    middle, least, most = ((high - low) * value for value in gain)
    return replace(
        found,
        earned=low + (high - low) * earned,
        best_arm=arms.names[rivals[best]],
        gain=middle,
        interval=(least, most),
    )


def _favoured(greedy: Policy, contexts: Sequence[Context]) -> Iterator[Favoured]:
    """Split the units by each feature that tells much about their arm, the most telling first."""
    arms = [greedy.arms[arm] for arm in greedy._shares(contexts).argmax(axis=1)]
    splits: dict[str | None, dict[str, Counter[str]]] = {None: {"any": Counter(arms)}}
    for name in greedy.features:
        splits[name] = defaultdict(Counter)
        for (_, group), arm in sorted(zip(_groups(name, contexts), arms, strict=True)):
            splits[name][group][arm] += 1
    told = {
        name: sum(max(own.values()) for own in split.values() if own.total() >= len(arms) / 50)
        for name, split in splits.items()
    }
    telling = [name for name in splits if told[name] >= told[None] + _TELLING * len(arms)]
    for feature in sorted(telling, key=lambda name: -told[name]) or [None]:
        for group, own in splits[feature].items():
            [(arm, units)] = own.most_common(1)
            if own.total() >= len(arms) / 50:
                yield Favoured(feature, group, own.total() / len(arms), arm, units / own.total())


def _groups(name: str, contexts: Sequence[Context]) -> list[tuple[float, str]]:
    """Give each unit its category, or its fifth of the numbers, with a key to sort them by."""
    values = [context.get(name) for context in contexts]
    numbers = np.array([value for value in values if isinstance(value, int | float)], dtype=float)
    if not numbers.size:
        return [(value is None, str(value or "(missing)")) for value in values]
    edges: Floats = np.unique(np.quantile(numbers, [0.2, 0.4, 0.6, 0.8, 1], method="lower"))
    bands = [numbers[np.searchsorted(edges, numbers) == band] for band in range(edges.size)]
    texts = [" to ".join(dict.fromkeys(f"{end:.4g}" for end in (b.min(), b.max()))) for b in bands]
    places = np.searchsorted(edges, np.array(values, dtype=float)).tolist()  # NaN comes last.
    return [(place, [*texts, "(missing)"][place]) for place in places]
