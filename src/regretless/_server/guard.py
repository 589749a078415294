"""What every request must pass before a route sees it, and the one shape of every error."""

import asyncio
import json
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretless import _report
from regretless._core.errors import InputError
from regretless._core.view import View
from regretless._server.access import Token, names_loopback
from regretless.experiments._live.model import ConflictingRewardError, StoreError, UnknownUnitError

_BODY_SECONDS = 30.0
_READING = ("GET", "HEAD")
_CLOSE = {"Connection": "close"}
_NO_TOKEN = View(
    title="Experiment",
    headline="The token is missing or wrong",
    body=["Reload this page. When the browser asks, give any name, and the token as the password."],
    promise="The token is what the server was started with, in REGRETLESS_TOKEN or --token-file.",
)
_ON_EVERY_RESPONSE = [
    (b"cache-control", b"no-store"),
    (b"x-content-type-options", b"nosniff"),
    (b"x-frame-options", b"DENY"),
]


@dataclass(frozen=True)
class Guard:
    """ASGI middleware that checks the caller, then the body's type and size."""

    app: ASGIApp
    token: Token | None
    max_body: int

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_ON_EVERY_RESPONSE]
            await send(message)

        if scope["type"] != "http":
            return
        request = Request(scope, receive)
        try:
            found = self._refuse_caller(request) or await self._read(request)
        except ClientDisconnect:
            return
        if isinstance(found, Response):
            await found(scope, receive, send_marked)
            return
        unread = [{"type": "http.request", "body": found}]

        async def replay() -> Message:
            return unread.pop() if unread else await receive()

        await self.app(scope, replay, send_marked)

    def _refuse_caller(self, request: Request) -> Response | None:
        headers, reading = request.headers, request.method in _READING
        if _is_from_another_site(headers):
            return error("forbidden", "Other web pages may not use this server.")
        if self.token is None:
            # A page whose own name was pointed at 127.0.0.1 still sends that name.
            if names_loopback(headers.get("host", "")):
                return None
            message = "Without a token, the Host header must be localhost or a loopback address."
            return error("forbidden", message)
        if reading and request.scope["path"] == "/health":
            return None
        # Browsers resend a password unasked, so it must not be enough for a write.
        if self.token.is_in(headers.get("authorization", ""), allow_basic=reading):
            return None
        challenge = {"WWW-Authenticate": f'{"Basic" if reading else "Bearer"} realm="regretless"'}
        if reading and "text/html" in headers.get("accept", ""):
            return Response(_report.html(_NO_TOKEN), 401, challenge, "text/html")
        how = 'Send "Authorization: Bearer TOKEN". In a browser, give the token as the password.'
        return error("token_needed", how, challenge)

    async def _read(self, request: Request) -> bytes | Response:
        # A page can post forms and plain text anywhere, but JSON only where it is invited.
        kind = request.headers.get("content-type", "").partition(";")[0].strip().lower()
        if request.method == "POST" and kind != "application/json":
            return error("not_json", 'Send JSON, with "Content-Type: application/json".')
        if int(request.headers.get("content-length", 0)) > self.max_body:
            return self._too_large()
        body = bytearray()
        try:
            async with asyncio.timeout(_BODY_SECONDS):
                async for chunk in request.stream():
                    body += chunk
                    if len(body) > self.max_body:
                        return self._too_large()
        except TimeoutError:
            return error("body_too_slow", f"The body took over {_BODY_SECONDS:g} seconds.", _CLOSE)
        return bytes(body)

    def _too_large(self) -> Response:
        # The connection stays open: closing it on a client that is still sending loses the answer.
        message = f"The body is over {self.max_body:,} bytes. Split it, or raise --max-body."
        return error("body_too_large", message)


def _is_from_another_site(headers: Headers) -> bool:
    """Browsers say who asks. A link that the user follows to the dashboard is welcome."""
    foreign = headers.get("sec-fetch-site") in ("cross-site", "same-site")
    return foreign and headers.get("sec-fetch-dest") != "document"


STATUSES = {
    "malformed_request": 400,
    "token_needed": 401,
    "forbidden": 403,
    "no_such_route": 404,
    "unknown_unit": 404,
    "method_not_allowed": 405,
    "body_too_slow": 408,
    "conflicting_reward": 409,
    "body_too_large": 413,
    "not_json": 415,
    "invalid_input": 422,
    "internal_error": 500,
    "store_unavailable": 503,
}

_MOST_PROBLEMS = 5
_IN_JSON_TERMS = {
    "extra_forbidden": "There is no such key",
    "model_attributes_type": "Input should be a JSON object",
    "tuple_type": "Input should be a list",
}
_log = logging.getLogger("regretless.server")


def error(code: str, message: str, headers: Mapping[str, str] | None = None) -> Response:
    """Build an error. The JSON is ASCII, as the message may quote text that UTF-8 cannot hold."""
    body = json.dumps({"error": {"code": code, "message": message}})
    return Response(body, STATUSES[code], headers, "application/json")


def explain_failures(app: FastAPI) -> None:
    """Have the app answer every failure in that shape."""
    for kind in InputError, StoreError, RequestValidationError, HTTPException, Exception:
        app.add_exception_handler(kind, _explain)


async def _explain(request: Request, failure: Exception) -> Response:
    match failure:
        case StoreError():
            _log.error("%s", failure)  # It names the store, which callers need not learn.
            message = "The store could not be read or written; the server's log says why."
            if not failure.temporary:
                return error("store_unavailable", message)
            return error("store_unavailable", f"{message} Try again.", {"Retry-After": "1"})
        case UnknownUnitError():
            return error("unknown_unit", str(failure))
        case ConflictingRewardError():
            return error("conflicting_reward", str(failure))
        case InputError():
            return error("invalid_input", str(failure))
        case RequestValidationError():
            return _invalid(list(failure.errors()))
        case HTTPException(status_code=404):
            return error("no_such_route", "There is no such route. /openapi.json lists them.")
        case HTTPException(status_code=405):
            allowed = (failure.headers or {}).get("Allow", "another method")
            message = f"This route takes {allowed}, not {request.method}."
            return error("method_not_allowed", message, failure.headers)
        case HTTPException():
            return error("malformed_request", "The body cannot be read as JSON in UTF-8.")
    return error("internal_error", "The server failed; its log says why.")


def _invalid(problems: list[dict[str, Any]]) -> Response:
    first = problems[0]
    if first["type"] == "json_invalid":
        place = f"{first['ctx']['error']} (character {first['loc'][-1]})"
        return error("malformed_request", f"The body is not valid JSON: {place}.")
    lines = [
        f"{_path(one['loc'][1:])}: {_IN_JSON_TERMS.get(one['type'], one['msg'])}."
        for one in problems[:_MOST_PROBLEMS]
    ]
    if len(problems) > len(lines):
        lines.append(f"And {len(problems) - len(lines):,} more.")
    return error("invalid_input", " ".join(lines))


def _path(steps: tuple[str | int, ...]) -> str:
    """Name a place in the body.

    >>> _path(("rewards", 3, "unit"))
    'rewards[3].unit'
    """
    pieces = (f"[{step}]" if isinstance(step, int) else f".{step:.60}" for step in steps)
    return "".join(pieces).removeprefix(".") or "The body"
