"""The tokens of Gambit's file formats: strings, numbers, words and braces."""

import re
from collections.abc import Iterable, Iterator
from decimal import Decimal
from fractions import Fraction
from itertools import islice
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.numbers import BadItem, NumberBuffer
from regretless._io.source import Source
from regretless._io.spelling import BadNumber, parse_number
from regretless._numerics.exact import Numbers, fraction_text, to_fraction

STRING = r'"(?:[^"\\]++|\\.)*+"'
_TOKEN = re.compile(rf'[\s,]*+({STRING}|[{{}}"]|[^\s,{{}}"]+|)', re.DOTALL)
_WORD = re.compile(r"[^\s,]+")
_GAP = re.compile(r"[\s,]|\Z")
_CHUNK_CHARACTERS = 1 << 19


def quote(label: str) -> str:
    """Write a string. As in Gambit, backslashes are literal except before a quotation mark."""
    if '"' not in label and "\\" not in label:
        return f'"{label}"'
    escaped = re.sub(r'(?<!\\)(\\*+)("|\Z)', lambda m: m[1] * 2 + '\\"' * len(m[2]), label)
    return f'"{escaped}"'


def braced(labels: Iterable[str]) -> str:
    """Write a list of strings."""
    return f"{{ {' '.join(map(quote, labels))} }}"


def exact_text(item: Any) -> str:
    """Write an item of `Numbers` as a decimal if that is exact, and else as a fraction."""
    if isinstance(item, bytes):
        item = item.decode()
    if isinstance(item, str) and "/" in item:
        above, below = (Fraction(Decimal(term)) for term in item.split("/"))
        item = above / below
    if isinstance(item, Fraction):
        places = item.denominator.bit_length()
        scaled, remainder = divmod(item.numerator * 10**places, item.denominator)
        if remainder:
            return fraction_text(item)
        item = f"{Decimal(scaled):f}e-{places}"
    text = f"{Decimal(item):f}"
    text = text.rstrip("0").rstrip(".") if "." in text else text
    return "0" if text == "-0" else text


def unquote(token: str) -> str:
    """Undo `quote`."""
    if "\\" not in token:
        return token[1:-1]
    return re.sub(r'(?<!\\)(\\++)("|\Z)', lambda m: m[1][: len(m[1]) // 2] + m[2], token[1:-1])


def words(text: str) -> list[str]:
    """Split numbers that are separated by commas or by space."""
    return text.replace(",", " ").split()


class Scanner:
    """Walks through a file. Each `what` names the thing expected, for the error message."""

    def __init__(self, source: Source) -> None:
        self.name = source.name
        self.text = source.text()
        self.position = 0

    def place(self, position: int | None = None) -> str:
        """Describe a position, by default that of the next token."""
        if position is None:
            position = self._token().start(1) if self.peek() else len(self.text.rstrip())
        before = self.text[:position]
        line = 1 + before.count("\n") + before.count("\r") - before.count("\r\n")
        column = position - max(before.rfind("\n"), before.rfind("\r"))
        return f"{self.name}, line {line}, column {column}"

    def error(self, problem: str, position: int | None = None) -> InputError:
        """Return an error at a position, by default that of the next token."""
        return InputError(f"{self.place(position)}: {problem}")

    def unexpected(self, what: str) -> InputError:
        """Return the error for a next token that is not `what`."""
        token = self.peek()
        if not token:
            return self.error(f"the file ends where {what} should be. It may be cut short.")
        if token == '"':
            return self.error("a quotation mark is never closed. The file may be cut short.")
        return self.error(f"expected {what}, but found {quoted(token)}. Correct the file here.")

    def _token(self) -> re.Match[str]:
        match = _TOKEN.match(self.text, self.position)
        assert match is not None  # The empty token matches at the end.
        return match

    def peek(self) -> str:
        """Return the next token as written, or "" at the end."""
        return self._token()[1]

    def accept(self, *tokens: str) -> bool:
        """Pass the next token if it is one of these, in any case."""
        match = self._token()
        if found := match[1].upper() in tokens:
            self.position = match.end()
        return found

    def expect(self, what: str, *tokens: str) -> None:
        """Pass the next token, which must be one of these."""
        if not self.accept(*tokens):
            raise self.unexpected(what)

    def at_string(self) -> bool:
        """Whether a string comes next."""
        token = self.peek()
        return len(token) > 1 and token.startswith('"')

    def string(self, what: str) -> str:
        """Read a string in quotation marks."""
        if not self.at_string():
            raise self.unexpected(f"{what} in quotation marks")
        match = self._token()
        self.position = match.end()
        return unquote(match[1])

    def strings(self, what: str) -> list[str]:
        """Read strings between braces."""
        self.expect(f"{{ and {what}", "{")
        found = []
        while not self.accept("}"):
            found.append(self.string(f"}} or {what}"))
        return found

    def integer(self, what: str) -> int:
        """Read a whole number that is not negative."""
        match = self._token()
        if not re.fullmatch(r"[0-9]{1,100}", match[1]):
            raise self.unexpected(what)
        self.position = match.end()
        return int(match[1])

    def fraction(self, what: str) -> Fraction:
        """Read a number exactly."""
        match = self._token()
        if match[1][:1] in '{}"':
            raise self.unexpected(what)
        try:
            value = to_fraction(parse_number(match[1]).text)
        except BadNumber as bad:
            raise self.error(str(bad)) from None
        self.position = match.end()
        return value

    def remaining_numbers(self, count: int, what: str) -> Numbers:
        """Read the rest of the file, which must be `count` numbers."""
        buffer = NumberBuffer()
        for chunk in self._chunks():
            texts, room = words(chunk), count - buffer.size
            try:
                buffer.extend(texts[:room])
            except BadItem as bad:
                raise self.error(bad.problem, self.word_position(bad.position)) from None
            if len(texts) > room:
                raise self.error(
                    f"the header calls for {count:,} {what}, but {quoted(texts[room])} follows "
                    "the last. Correct the header or remove what is extra.",
                    self.word_position(room),
                )
        if buffer.size < count:
            raise self.error(
                f"the file ends after {buffer.size:,} of the {count:,} {what} that its header "
                "calls for. It may be cut short."
            )
        return buffer.numbers()

    def _chunks(self) -> Iterator[str]:
        while self.position < len(self.text):
            gap = _GAP.search(self.text, self.position + _CHUNK_CHARACTERS)
            end = gap.end() if gap else len(self.text)
            yield self.text[self.position : end]
            self.position = end

    def word_position(self, skipped: int, start: int | None = None) -> int:
        """Return where a word begins, `skipped` words on from `start` or from here."""
        found = _WORD.finditer(self.text, self.position if start is None else start)
        return next(islice(found, skipped, None)).start()
