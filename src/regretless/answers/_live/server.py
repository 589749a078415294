"""One request through the official client, and what its failure means."""

import json
import math
import time
from collections.abc import Mapping
from contextlib import suppress
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import urlsplit

from regretless._core.errors import InputError, require_extra
from regretless.answers._failures import EndpointError
from regretless.answers._live.key import Key, is_home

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
