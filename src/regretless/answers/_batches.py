"""What the commands of `pick` share."""

from typing import Any

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, whole
from regretless._core.seeds import fresh
from regretless._io.flags import Task
from regretless._io.records import field
from regretless.answers._check import check

_ONLY_THE_FILE = (
    "verify reads only the scores, answers and preferences in the file. It asks no model, "
    "so it cannot audit a choice that was made with --endpoint."
)


def seed_of(given: int | None) -> int | None:
    """Return the one seed of a batch's draws, which is fresh unless it was given."""
    return fresh(None)[1] if given is None else whole("--seed", given)


def changed(flags: object) -> dict[str, Any]:
    """Return the flags of a group that differ from their defaults."""
    return {name: v for name, v in vars(flags).items() if v != getattr(type(flags), name)}


def check_task(
    terms: Task, question: str | None, task: Task, answer: Task, *, tol: float | None
) -> Audit:
    """Audit one line, with the command's `terms` in place of the task's own."""
    try:
        return check(task | terms, answer, question=question, tol=tol)
    except InputError as error:
        lacks_data = "lacks the field" in str(error) or "an endpoint" in str(error)
        if lacks_data and field(task, "question", "prompt") is not None:
            raise InputError(f"{error}\n{_ONLY_THE_FILE}") from None
        raise
