"""Which question a command line means, decided before any is loaded."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from regretless._core.errors import InputError
from regretless._core.index import INDEX, Entry
from regretless._core.question import spelled

if TYPE_CHECKING:
    from regretless._io.answers import Answer

_TITLE_BYTES = 1 << 20


def words_of(entry: Entry) -> tuple[list[str], list[str]]:
    """Return the words of an entry's command, and the values of --concept that choose it."""
    path, _, concepts = entry.command.partition(" --concept ")
    return path.split(), concepts.split()


def asked(words: Sequence[str]) -> Entry | None:
    """Return the question that a command line asks."""
    fitting = [e for e in INDEX if e.command and list(words[: len(own := words_of(e)[0])]) == own]
    return next(iter(_with_concept(fitting, take("--concept", words)[0])), None)


def audited(words: Sequence[str]) -> "tuple[Entry | None, list[str], dict[str, Answer]]":
    """Return the question that `verify` means, the words less --for, and any answer opened.

    What is named decides, then the answer's own `question`, then the flags, and then the titles in
    the answer and in the problem. Each is asked only while several questions remain.
    """
    command, rest = take("--for", words)
    entries = [e for e in INDEX if e.signs and command in (None, e.command.split()[0])]
    if not entries:
        known = ", ".join(dict.fromkeys(e.command.split()[0] for e in INDEX if e.signs))
        if command in ("plan", "bid"):  # OLD PATH
            return None, list(words), {}
        raise InputError(f'--for must be one of {known}, not "{command}".')
    if (concept := take("--concept", rest)[0]) is not None:
        entries = _with_concept([e for e in entries if words_of(e)[1]], concept)
    opened: dict[str, Answer] = {}
    sure = concept is not None or command not in (None, "solve")  # OLD PATH
    for signs in _evidence(rest[1:], opened):
        if len(entries) < 2 and sure:
            break
        scores = [_score(entry, signs) for entry in entries]
        sure = sure or max(scores) > 0
        entries = [e for e, score in zip(entries, scores, strict=True) if score == max(scores)]
    return (entries[0] if entries and sure else None), rest, opened


def take(flag: str, words: Sequence[str]) -> tuple[str | None, list[str]]:
    """Return the flag's last value, and the other words."""
    value, rest, stream = None, [], iter(words)
    for word in stream:
        name, equals, attached = word.partition("=")
        if name == flag:
            value = attached if equals else next(stream, "")
        else:
            rest.append(word)
    return value, rest


def _with_concept(entries: list[Entry], concept: str | None) -> list[Entry]:
    """An unknown concept goes to the first, whose parser lists the known ones."""
    named = [entry for entry in entries if concept in words_of(entry)[1]]
    plain = [e for e in entries[:1] if not words_of(e)[1] or "nash" in words_of(e)[1]]  # OLD PATH
    return named or plain


def _score(entry: Entry, found: set[str]) -> int:
    signs = [*entry.signs.split(), *(f"question={name}" for name in entry.names.split())]
    return sum(len(parts) for sign in signs if found >= set(parts := sign.split("+")))


def _evidence(words: Sequence[str], opened: "dict[str, Answer]") -> Iterator[set[str]]:
    from regretless._io.answers import Answer

    files = _files(words)
    titles: set[str] = set()
    if len(files) > 1:
        opened[files[-1]] = Answer(files[-1])
        titles = _titles(opened[files[-1]])
    yield {title for title in titles if title.startswith("question=")}
    pairs = [word.partition("=")[::2] for word in words] + list(pairwise(words))
    yield {flag for flag, _ in pairs} | {f"{flag}={spelled(value)}" for flag, value in pairs}
    yield titles
    if len(files) > 1 and Path(files[0]).is_file():  # A pipe could not be read again.
        yield {title for title in _titles(Answer(files[0])) if not title.startswith("question=")}


def _files(words: Sequence[str]) -> list[str]:
    """Return the words before any flag, or else those that name files to be read."""
    leading = list(takewhile(lambda word: word == "-" or not word.startswith("-"), words))
    if len(leading) > 1:
        return leading
    unwritten = [w for flag, w in pairwise(["", *words]) if flag not in ("--output", "--report")]
    return [word for word in unwritten if word == "-" or word in leading or _exists(word)]


def _exists(word: str) -> bool:
    with suppress(OSError, ValueError):
        return Path(word).exists()
    return False


def _titles(file: "Answer") -> set[str]:
    """Return the keys of a file's first record, or the titles of its columns, as `key` has them."""
    from regretless._io.labels import key
    from regretless._io.reading import read_table
    from regretless._io.source import Source

    with suppress(InputError, StopIteration, OSError, ValueError):
        if isinstance(first := next(file.records()).value, dict):
            inner = first.get("solution")
            names = {*map(key, first), *map(key, inner if isinstance(inner, dict) else ())}
            return {*names, f"question={first.get('question')}"}
    with suppress(InputError):
        source = file.source
        if len(source.data) > _TITLE_BYTES and source.suffix in (".csv", ".tsv", ".txt"):
            source = Source(source.name, source.data[: source.data.rfind(b"\n", 0, _TITLE_BYTES)])
        return set(map(key, read_table(source).row(0)))
    return set()
