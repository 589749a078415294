"""What the commands of `pick` share: the batch, its audit, and the flags of a live endpoint."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from cyclopts import Group, Parameter

from regretless._core.certificate import Audit
from regretless._core.errors import InputError, whole
from regretless._core.seeds import fresh
from regretless._io.flags import Batch, Output, Task, complain, given
from regretless._io.labels import counted
from regretless._io.records import field, read_records
from regretless.answers._check import check
from regretless.answers._live import Endpoint
from regretless.answers._live.replies import BudgetSpentError, EndpointError

_ONLY_THE_FILE = (
    "verify reads only the scores, answers and preferences in the file. It asks no model, "
    "so it cannot audit a choice that was made with --endpoint."
)

_CONCURRENCY = 4
_APPROXIMATE = (
    "For {}, the server listed only one of yes and no. "
    "The other got the least listed probability, so these scores are approximate."
)


def batch_of(file: str, max_characters: int, **own: Any) -> Batch:
    """Return the batch of a file's tasks. `own` has the fields that differ between questions."""
    return Batch(
        tasks=partial(read_records, file, max_characters),
        max_characters=max_characters,
        failures=(EndpointError,),
        stops=(BudgetSpentError,),
        question="pick",
        noun="choice",
        basis="by the scores and votes in the file",
        **own,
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


@Parameter(name="*", group=Group("Asking a live model", sort_key=2.5))
@dataclass(frozen=True, kw_only=True)
class Live:
    """Where to ask.

    Parameters
    ----------
    endpoint
        An OpenAI-compatible server, such as http://localhost:8080/v1. There is no default.
    model
        The model's name on that server.
    key_variable
        The environment variable that holds the key. OPENAI_API_KEY is the default only for
        OpenAI's own server or the one in OPENAI_BASE_URL.
    concurrency
        The most requests at once (default 4).
    token_budget
        Stop before this run spends more tokens than this.
    timeout
        Seconds to wait for each reply (default 120).
    max_retries
        Further tries after a rate limit, server error or time-out (default 3).
    journal
        Record replies here, so that a second run pays only for what is new. With --output FILE,
        the default is FILE.journal.
    probe_samples
        Count this many sampled yes/no replies, for servers with no log-probabilities.
    temperature
        For sampling answers (default 0.7).
    max_tokens
        The longest sampled answer (default 1024).
    """

    endpoint: str | None = None
    model: str | None = None
    key_variable: str | None = None
    concurrency: int | None = None
    token_budget: int | None = None
    timeout: float | None = None
    max_retries: int | None = None
    journal: Path | None = None
    probe_samples: int | None = None
    temperature: float | None = None
    max_tokens: int | None = None

    @property
    def workers(self) -> int:
        """How many tasks to run at once."""
        return 1 if self.endpoint is None else self.concurrency or _CONCURRENCY

    @contextmanager
    def open(self, output: Output | None = None) -> Iterator[Endpoint | None]:
        """Give the endpoint, or None if none was named. Afterwards, say what was spent."""
        if self.endpoint is None:
            for name in given(self):
                raise InputError(f"{_flag(name)} needs --endpoint URL. There is no default host.")
            yield None
            return
        endpoint = self._connect(output or Output())
        session = endpoint._session
        session.may_give_up = True
        try:
            with endpoint:
                yield endpoint
        except (BudgetSpentError, EndpointError) as error:
            if isinstance(error, BudgetSpentError) and not session.last_straw:
                raise
            if not session.last_straw:
                raise InputError(f"Stopped before there was an answer: {error}") from None
        finally:
            if session.approximate:
                complain(_APPROXIMATE.format(counted(session.approximate, "probe")), "warning")
            for model, dialect in session.dialects.items():
                if "temperature" in dialect.omitted:
                    complain(f"{model} takes no temperature, so it used its own.", "note")
            complain(_bill(endpoint), "note")
        if session.last_straw:
            raise InputError(f"Gave up on the endpoint. {session.last_straw}")

    def _connect(self, output: Output) -> Endpoint:
        if self.model is None:
            raise InputError("--endpoint needs --model NAME, the model's name on that server.")
        settings: dict[str, Any] = {"concurrency": _CONCURRENCY} | given(self)
        if self.journal is not None:
            targets = filter(None, [output.output, output.report])
            if self.journal.resolve() in map(Path.resolve, targets):
                raise InputError(f"--journal {self.journal} would be overwritten. Name another.")
        elif (target := output.output) and (target.is_file() or not target.exists()):
            settings["journal"] = target.with_name(f"{target.name}.journal")
        try:
            return Endpoint(settings.pop("endpoint"), **settings)
        except InputError as error:
            message = re.sub(r"^\w+(?= must be)", lambda name: _flag(name[0]), str(error))
            raise InputError(message) from None


def _flag(name: str) -> str:
    return "--" + name.replace("_", "-")


def _bill(endpoint: Endpoint) -> str:
    gate, journal = endpoint._session.gate, endpoint._session.journal
    words = f"Spent {counted(gate.spent, 'token')} on {counted(gate.answered, 'answered call')}."
    if gate.estimated:
        words += f" Of these, {gate.estimated:,} are an upper estimate: the server gave no count."
    if journal is None:
        return f"{words} Add --journal FILE so that another run need not pay again."
    reused = (
        f"Took {counted(journal.reused, 'answer')} from" if journal.reused else "Replies are in"
    )
    return f"{words} {reused} {journal.path}; delete it to ask afresh."
