"""Which examples train, and which judge."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import counted
from regretless.training._fewshot.examples import Examples, lacking, names


class Split(NamedTuple):
    """The examples in their three roles, and what was left out."""

    real: Examples
    synthetic: Examples
    held_out: Examples
    notes: tuple[str, ...]


def split(
    real: Examples,
    generate: Callable[[Examples], Examples],
    test: Examples | None,
    shots: int | None,
    rng: np.random.Generator,
) -> Split:
    """Train on `shots` real examples of each class: by default all, or half without a test set."""
    if len(names(real.labels)) < 2:
        raise InputError(
            f'All real examples are of the class "{real.labels[0]}". Give two or more.'
        )
    trains = np.zeros(len(real.labels), dtype=bool)
    for name in names(real.labels):
        rows = rng.permutation(np.flatnonzero(real.labels == name))
        trains[rows[: shots or ((len(rows) + 1) // 2 if test is None else len(rows))]] = True
    given = real.take(~trains) if test is None else test
    synthetic = generate(real.take(trains))
    made = synthetic.take(np.isin(synthetic.labels, real.labels))
    known = given.take(np.isin(given.labels, real.labels))
    held_out = _unseen(known, real.take(trains), made)
    if not len(held_out.labels):
        raise InputError(
            "No real example is left to test on, copies of training examples aside. "
            "Lower shots, add real examples, or give a test set of new ones."
        )
    notes = [
        text.format(absent)
        for text, absent in (
            (
                "No real examples of {}: those synthetic ones were left out.",
                lacking(synthetic.labels, real.labels),
            ),
            (
                "No real examples of {} to train on: those test ones were left out.",
                lacking(given.labels, real.labels),
            ),
            (
                "No synthetic examples of {}: the real ones alone were used.",
                lacking(real.labels, made.labels),
            ),
            (
                "No held-out examples of {}: the figures say nothing of them.",
                lacking(real.labels, held_out.labels),
            ),
        )
        if absent
    ]
    if copies := len(known.labels) - len(held_out.labels):
        notes.append(
            f"Not scored, as copies of other examples: {counted(copies, 'held-out example')}."
        )
    return Split(real.take(trains), made, held_out, tuple(notes))


def _unseen(examples: Examples, *trained_on: Examples) -> Examples:
    seen = {row.tobytes() for others in trained_on for row in others.features}
    new = np.zeros(len(examples.labels), dtype=bool)
    for position, row in enumerate(examples.features):
        new[position] = row.tobytes() not in seen
        seen.add(row.tobytes())
    return examples.take(new)
