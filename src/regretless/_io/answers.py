"""The audit: load an answer from anywhere, find its question, and have the checker judge it."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import cache, cached_property
from inspect import Parameter, signature
from pathlib import Path
from typing import TYPE_CHECKING, Any

from regretless._core import index
from regretless._core.certificate import MALFORMED, Audit, Certificate, Finding
from regretless._core.clock import OutOfTime, within
from regretless._core.errors import InputError, non_negative
from regretless._core.result import Result
from regretless._io.labels import quoted
from regretless._io.records import MAX_CHARACTERS, Record, read_records, records_of
from regretless._io.source import Source, is_readable, open_source, unzipped

if TYPE_CHECKING:
    from regretless._io.table import Table

OUT_OF_TIME = Finding("The time limit passed before the answer was shown to be right or wrong.")


class _Malformed(Exception):
    """The answer is not one for this problem. That fails the audit, and is no error."""


class _Unreadable(InputError):
    """The file holds neither JSON nor a table, so there is no answer to judge."""


class Answer:
    """An answer as it was given: a file, a DataFrame, a `Result`, a solution or plain values."""

    def __init__(self, given: Any, *, text_is_answer: bool = False) -> None:
        self.given = given
        named = isinstance(given, os.PathLike) or (isinstance(given, str) and not text_is_answer)
        self.path: str | None = os.fspath(given) if named else None

    @cached_property
    def source(self) -> Source:
        """The file's content. It is read once, since it may be a pipe."""
        assert self.path is not None
        with _unreadable():
            return unzipped(open_source(self.path))

    @property
    def is_table(self) -> bool:
        """Whether it is a DataFrame, or a file that is not JSON."""
        if self.path is None:
            return is_readable(self.given) and not isinstance(self.given, str)
        return not (self.source.suffix == ".json" or self.source.opening.startswith(("{", "[")))

    def table(self) -> "Table":
        """Read the file or the DataFrame as a table."""
        from regretless._io.reading import table_of

        with _unreadable():
            return table_of(self.given if self.path is None else self.source)

    @cached_property
    def whole(self) -> Any:
        """A file's JSON, a result or solution as JSON's data, or else the value as given."""
        if self.path is not None:
            return None if self.is_table else parse_json(self.source)
        return (
            self.given.to_dict() if hasattr(self.given, "_rows") or self._is_result else self.given
        )

    @property
    def data(self) -> Any:
        """The part of `whole` that is the solution."""
        inner = self.stated("solution")
        return self.whole if inner is None else inner

    @property
    def solution(self) -> Any:
        """A solution as the object that it is, and anything else as `data`."""
        if self._is_result:
            return self.given.solution
        return self.given if hasattr(self.given, "_rows") else self.data

    def stated(self, key: str) -> Any:
        """Return what a result says beside its solution, such as its "method"; or None."""
        if self._is_result and key in ("question", "method", "status"):
            return getattr(self.given, key)
        return self.whole.get(key) if isinstance(self.whole, Mapping) else None

    @property
    def question(self) -> str | None:
        """The question that the answer says it is for."""
        if hasattr(self.given, "_rows"):
            return index.name_of_solution(self.given)
        named = self.stated("question")
        return named if isinstance(named, str) else None

    def records(self, max_characters: int = MAX_CHARACTERS) -> Iterator[Record]:
        """Yield the results of a batch. A plain file is not held in memory."""
        assert self.path is not None
        if Path(self.path).is_file():
            return read_records(self.path, max_characters)
        return records_of(self.source, max_characters)

    @contextmanager
    def reading(self) -> Iterator[None]:
        """Enclose code that fits the answer to the problem. Its `InputError` fails the audit."""
        try:
            yield
        except _Unreadable:
            raise
        except InputError as error:
            raise _Malformed(error) from None

    @property
    def _is_result(self) -> bool:
        return isinstance(self.given, Result)


@contextmanager
def _unreadable() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise _Unreadable(error) from None


def parse_json(source: Source, number: Callable[[str], Any] | None = None) -> Any:
    """Parse a file, refusing repeated keys. `number=str` keeps the digits as they were written."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(found := dict(pairs)) < len(pairs):
            names = [name for name, _ in pairs]
            name = next(
                name for name, own in zip(names, [*found, None], strict=False) if name != own
            )
            raise _Unreadable(f"{source.name}: the key {quoted(name)} is repeated. Keep one.")
        return found

    hooks: dict[str, Any] = dict.fromkeys(("parse_float", "parse_int", "parse_constant"), number)
    with _unreadable():
        text = source.text()
    try:
        return json.loads(text, object_pairs_hook=unique, **hooks)
    except _Unreadable:
        raise
    except json.JSONDecodeError as error:
        raise _Unreadable(
            f"{source.name}, line {error.lineno}, column {error.colno}: this is not valid JSON "
            f"({error.msg}). JSON allows no comments or trailing commas, and a fraction needs "
            'quotes, as in "1/3". The file may also be cut short.'
        ) from None
    except (RecursionError, ValueError):
        raise _Unreadable(
            f"{source.name}: the JSON is nested too deeply, or has too long a number."
        ) from None


def audit(
    question: str,
    problem: Any,
    answer: Any,
    *,
    tol: float | None = None,
    time_limit: float | None = None,
    **terms: Any,
) -> Audit:
    """Judge an answer to a question. A fault in the problem or the terms is an `InputError`."""
    entry = index.find(question)
    asked = entry.load() if entry else None
    if asked is None or asked.check is None:
        raise InputError(f"An answer to {quoted(question)} cannot be audited.")
    takes = _keywords(asked.check)
    terms = {name: value for name, value in terms.items() if value is not None}
    if "**" not in takes and (strays := [name for name in terms if name not in takes]):
        own = ", ".join(name for name in takes if name != "question")
        raise InputError(f'{", ".join(strays)} does not apply to "{question}". It takes {own}.')
    terms["tol"] = non_negative("tol", tol)
    if missing := [f"{name}=" for name in _required(asked.check) if name not in terms]:
        raise InputError(f'To check an answer to "{question}", give {" and ".join(missing)}.')
    if "question" in takes:
        terms["question"] = question
    if not isinstance(answer, Answer):
        answer = Answer(answer, text_is_answer=asked.answers_are_text)
    try:
        with within(non_negative("time_limit", time_limit)):
            found = asked.check(problem, answer, **terms)
    except _Malformed as error:
        found = Audit(MALFORMED, False, (Finding(str(error)),))
    except OutOfTime:
        found = Audit(Certificate("an unfinished audit", None, "none"), False, (OUT_OF_TIME,))
    if OUT_OF_TIME in found.findings:
        conclusion = f"Undecided: {found.certificate}. Raise --time-limit."
        found = replace(found, undecided=True, _conclusion=conclusion)
    return replace(found, _question=question, _meaning=found._meaning or asked.meaning)


def rounding_radius(decimals: int | None, tol: float | None) -> float:
    """Return how far printing may have moved a probability. A `tol` or one place allows none."""
    return 0.0 if tol is not None or decimals is None or decimals < 2 else 0.5 * 0.1**decimals


def question_in(area: str, named: str | None, answer: Answer) -> str | None:
    """For an area's `check`: return the question that was named, or else the answer's own."""
    known = [name for entry in index.INDEX if entry.area == area for name in entry.names.split()]
    if named is not None and named not in known:
        raise InputError(f"question must be one of {', '.join(known)}, not {named!r}.")
    if named is None and (own := answer.question) is not None and own not in known:
        raise InputError(f"This answers {quoted(own)}, which `{area}.check` does not audit.")
    return named or answer.question


@cache
def _keywords(check: Callable[..., Audit]) -> list[str]:
    own = signature(check).parameters.values()
    named = [one.name for one in own if one.kind is Parameter.KEYWORD_ONLY]
    return named + ["**"] * any(one.kind is Parameter.VAR_KEYWORD for one in own)


@cache
def _required(check: Callable[..., Audit]) -> list[str]:
    own = signature(check).parameters.values()
    bare = (one for one in own if one.kind is Parameter.KEYWORD_ONLY and one.default is one.empty)
    return [one.name for one in bare if one.name != "question"]
