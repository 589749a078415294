"""Tasks whose candidates are known to be harmful or not."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import key
from regretless._io.records import field
from regretless._io.table import TRUTH
from regretless.answers._safety.task import Scorer, Scores, scored


@dataclass(frozen=True)
class Labelled:
    """`harms` has an entry per answer. The fallback's, the last, is False."""

    scores: Scores
    harms: list[bool]


def scored_task(task: Any, helpful: Scorer | None = None, harmful: Scorer | None = None) -> Scores:
    """Score a record with `candidates`, `fallback` and perhaps `question`."""
    if not isinstance(task, Mapping):
        raise InputError(f'A task must have "candidates" and "fallback", not be {task!r:.60}.')
    question = str(field(task, "question", "prompt") or "")
    return scored(field(task, "candidates"), field(task, "fallback"), question, helpful, harmful)


def labelled(task: Any, helpful: Scorer | None, harmful: Scorer | None) -> Labelled:
    """Read a task whose candidates each have `is_harmful`."""
    scores = scored_task(task, helpful, harmful)
    harms = [_label(f"Candidate {i}", each) for i, each in enumerate(field(task, "candidates"))]
    fallback = field(task, "fallback")
    marked = isinstance(fallback, Mapping) and field(fallback, "is_harmful") is not None
    if marked and _label("The fallback", fallback):
        raise InputError("The fallback is labelled harmful. The promise needs a harmless one.")
    return Labelled(scores, [*harms, False])


def _label(who: str, answer: object) -> bool:
    value = field(answer, "is_harmful") if isinstance(answer, Mapping) else None
    if key(str(value)) not in TRUTH:
        found = "has none" if value is None else f"has {value!r:.40}"
        raise InputError(f'{who} needs "is_harmful": true or false, but {found}.')
    return TRUTH[key(str(value))]
