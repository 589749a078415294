"""The key: where it comes from, where it may go, and how it is kept out of everything we write."""

import logging
import os
from contextlib import suppress
from urllib.parse import urlsplit

from regretless._core.errors import InputError

_USUAL_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8
_MASK = "[key]"


def is_home(url: str) -> bool:
    """Whether OpenAI's variables are meant for this server: OpenAI's own, or OPENAI_BASE_URL's."""
    scheme, host, port = origin = _origin(url)
    with suppress(ValueError):
        if origin == _origin(os.environ.get("OPENAI_BASE_URL", "").strip()):
            return True
    return (scheme, port) == ("https", 443) and f".{host}".endswith(".api.openai.com")


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


class Key(logging.Filter):
    """Also a filter for the client's loggers, which quote the server's headers."""

    def __init__(self, variable: str | None, home: bool) -> None:
        super().__init__()
        self.value = os.environ.get(variable or _USUAL_VARIABLE, "").strip()
        self.withheld = bool(self.value) and variable is None and not home
        self.value = "" if self.withheld else self.value
        # The name is not quoted, in case the key itself was given in its place.
        if variable is not None and not self.value:
            raise InputError(
                "The environment variable named for the key is not set. "
                "Give the name of a variable that holds the key, not the key."
            )
        if not (self.value.isascii() and self.value.isprintable()):
            raise InputError("The key has a character that cannot be sent. Copy it again.")
        self._loggers: list[logging.Logger] = []

    def out_of_answer(self, text: str) -> str:
        """A stand-in such as "none" is no secret, and masking it would spoil answers."""
        return text.replace(self.value, _MASK) if len(self.value) >= _SHORTEST_SECRET else text

    def out_of_message(self, text: str) -> str:
        """Mask parts of the key as well, since servers shorten what they quote."""
        size = min(len(self.value), _SHORTEST_SECRET)
        if size < _SHORTEST_SECRET // 2:
            return text
        pieces, end = [], 0
        for start in range(len(text) - size + 1):
            if text[start : start + size] in self.value:
                if start >= end:
                    pieces += [text[end:start], _MASK]
                end = start + size
        return "".join(pieces) + text[end:]

    def filter(self, record: logging.LogRecord) -> bool:
        record.msg, record.args = self.out_of_message(record.getMessage()), ()
        return True

    def guard_logs(self) -> None:
        """Filter the client's loggers until `release_logs`."""
        for name in list(logging.root.manager.loggerDict):
            if name.startswith(("openai", "httpx", "httpcore")):
                self._loggers.append(logging.getLogger(name))
                self._loggers[-1].addFilter(self)

    def release_logs(self) -> None:
        for logger in self._loggers:
            logger.removeFilter(self)
