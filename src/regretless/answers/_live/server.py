"""One server: what each model refuses, where the key may go, and one HTTP request at a time."""

import json
import logging
import math
import os
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from regretless._core.errors import InputError, require_extra
from regretless.answers._live.replies import EndpointError

_LARGEST_REPLY = 32 << 20
_LONGEST_WAIT = 300
_CONNECT_SECONDS = 10.0
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json"}
_TRANSPORT_HEADERS = "content-length", "accept-encoding", "connection", "x-stainless-raw-response"
_WITHHELD = (
    "OPENAI_API_KEY is sent only to OpenAI, or to the host in OPENAI_BASE_URL. Name the variable "
    "that holds this server's key with --key-variable (in Python, key_variable=)."
)
_ADVICE = {
    401: "The key is missing or wrong.",
    402: "The account has no credit.",
    403: "The key may not use this model.",
    404: "Check the model's name, and the address, which usually ends in /v1.",
}

_USUAL_VARIABLE = "OPENAI_API_KEY"
_SHORTEST_SECRET = 8
_MASK = "[key]"

Request = dict[str, Any]

UNTRUNCATED = {"top_p": 1.0, "top_k": -1, "min_p": 0.0}
"""llama.cpp's defaults are 0.95, 40 and 0.05, under which a rare "Yes" is never drawn."""
_FEWER_ALTERNATIVES = 5
_UNKNOWN_FIELD = re.compile(r"(?:unknown|unrecogni[sz]ed|extra|unsupported) (?:field|param|in|req)")


@dataclass(frozen=True)
class Dialect:
    """The ways in which a model's requests differ from the usual."""

    omitted: frozenset[str] = frozenset()
    renames_limit: bool = False
    lists_few: bool = False

    def spoken(self, request: Request) -> Request:
        """Return the request as it is sent."""
        sent = {name: value for name, value in request.items() if name not in self.omitted}
        if self.renames_limit:
            sent["max_completion_tokens"] = sent.pop("max_tokens")
        if self.lists_few and "top_logprobs" in sent:
            sent["top_logprobs"] = _FEWER_ALTERNATIVES
        return sent

    def after(self, request: Request, complaint: str) -> "Dialect":
        """Return the dialect to try after a refusal. It is this one if nothing would help."""
        sent, words = self.spoken(request), complaint.lower()
        if "max_completion_tokens" in words and not self.renames_limit:
            return replace(self, renames_limit=True)
        if re.search("log.?prob", words) and "top_logprobs" in sent and not self.lists_few:
            return replace(self, lists_few=True)
        named = {n for n in (*UNTRUNCATED, "temperature") if re.search(n.replace("_", ".?"), words)}
        if not named and _UNKNOWN_FIELD.search(words):
            named = {"top_k", "min_p"}
        if named >= {"temperature", "top_p"} and "top_p" in sent:  # One of the two may do.
            named.remove("temperature")
        return replace(self, omitted=self.omitted | (named & sent.keys()))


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
    """The key, and its mask: also a filter for the client's loggers, which quote headers."""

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


class Failure(EndpointError):
    """A request that brought no reply."""

    status = 0
    transient = False
    """The same request may yet succeed."""
    general = False
    """Any other request would have failed too."""
    billed = False
    """The server may have done the work."""
    wait: float | None = None
    said = ""
    """The server's own explanation."""


def _failure(message: str, **facts: object) -> Failure:
    failure = Failure(message)
    vars(failure).update(facts)
    return failure


def checked_url(url: object) -> str:
    """Errors do not quote the address, which may have a key in it."""
    address = url.strip() if isinstance(url, str) else ""
    try:
        parts = urlsplit(address)
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid or not address.isprintable() or " " in address:
        raise InputError("The endpoint must be an address such as http://localhost:8080/v1.")
    if "@" in parts.netloc or parts.query or parts.fragment:
        raise InputError(
            "The endpoint's address must have no password and no query. "
            "Put the key in an environment variable."
        )
    return address.rstrip("/").removesuffix("/chat/completions")


class Server:
    """The client's own retries are off: each attempt must pass through the token budget."""

    def __init__(self, url: str, key_variable: str | None, timeout: float) -> None:
        require_extra("llm", "openai")
        import openai

        home = is_home(url)
        self.url, self.key, self._timeout = url, Key(key_variable, home), timeout
        local = urlsplit(url).hostname in ("localhost", "127.0.0.1", "::1")
        self._client = openai.OpenAI(
            base_url=url,
            api_key=self.key.value or "none",
            max_retries=0,
            timeout=openai.Timeout(timeout, connect=min(timeout, _CONNECT_SECONDS)),
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,
                trust_env=not local,
                event_hooks={"request": [] if home else [self._strip]},
            ),
        )
        self.key.guard_logs()

    def _strip(self, request: Any) -> None:
        """The client adds headers from several variables, so only those that are needed go out."""
        for name in set(request.headers) - set(_TRANSPORT_HEADERS):
            del request.headers[name]
        request.headers.update(_HEADERS | {"Host": request.url.netloc.decode()})
        request.headers["User-Agent"] = self._client.user_agent
        request.headers["Authorization"] = f"Bearer {self.key.value or 'none'}"

    def close(self) -> None:
        self._client.close()
        self.key.release_logs()

    def post(self, request: Mapping[str, Any]) -> bytes:
        """Return the body of a successful reply, or raise `Failure`."""
        import openai

        try:
            return self._read(request)
        except Failure:
            raise
        except openai.APIStatusError as error:
            failure = self._refusal(error.status_code, error.response.text, error.response.headers)
        except Exception as error:  # Mid-reply, the client lets its transport's errors through.
            failure = self._breakdown(error.__cause__ or error, error)
        raise failure  # Out here it has no context, which would hold the request and its key.

    def _read(self, request: Mapping[str, Any]) -> bytes:
        deadline, body = time.monotonic() + self._timeout, bytearray()
        with self._client.chat.completions.with_streaming_response.create(
            model=request["model"], messages=request["messages"], extra_body=request
        ) as response:
            for piece in response.iter_bytes():
                body += piece
                if len(body) > _LARGEST_REPLY:
                    raise _failure("The reply is longer than 32 MiB.", billed=True)
                if time.monotonic() > deadline:  # The client's limit starts again at each byte.
                    raise TimeoutError
        return bytes(body)

    def _breakdown(self, cause: BaseException, error: Exception) -> Failure:
        kinds = f"{type(cause).__name__} {type(error).__name__}"
        if type(cause).__name__ in ("ConnectError", "ConnectTimeout", "ProxyError"):
            message = f"Cannot connect to {self.url}: {self._quote(str(cause))}"
            return _failure(message, transient=True, general=True)
        if "Timeout" in kinds:
            return _failure(f"No reply within {self._timeout:g} s.", transient=True, billed=True)
        return _failure(
            f"The call broke off: {self._quote(str(cause))}", transient=True, billed=True
        )

    def _refusal(self, status: int, body: str, headers: Mapping[str, str]) -> Failure:
        start = f"HTTP {status} from {self.url}"
        if 300 <= status < 400:
            message = f"{start}. Redirects are not followed: name the final address."
            return _failure(message, status=status, general=True)
        # An answer about a key tends to quote some of it.
        said = "." if status == 401 else f": {self._quote(_explanation(body))}"
        advice = (
            _WITHHELD if self.key.withheld and status in (401, 403) else _ADVICE.get(status, "")
        )
        message, wait = f"{start}{said} {advice}".strip(), _retry_after(headers)
        if wait is not None and wait > _LONGEST_WAIT:
            return _failure(f"{message} It asks for a wait of {wait:,.0f} s.", general=True)
        general = status in _ADVICE or "insufficient_quota" in body
        transient = not general and (status in (408, 409, 429) or status >= 500)
        return _failure(
            message, status=status, general=general, transient=transient, wait=wait, said=said
        )

    def _quote(self, text: str) -> str:
        safe = " ".join(self.key.out_of_message(text[:2000]).split())[:300]
        return (safe.rstrip(".") or "no reason given") + "."


def _explanation(body: str) -> str:
    with suppress(ValueError, LookupError, TypeError, RecursionError):
        error = json.loads(body)["error"]
        return str(error["message"] if isinstance(error, dict) else error)
    return body


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in ("retry-after-ms", 0.001), ("retry-after", 1.0):
        with suppress(KeyError, ValueError):
            if 0 <= (seconds := float(headers[name]) * unit) < math.inf:
                return seconds
    with suppress(KeyError, ValueError, OverflowError):
        return max(parsedate_to_datetime(headers["retry-after"]).timestamp() - time.time(), 0.0)
    return None
