"""What every request must pass before a route sees it."""

import asyncio
from dataclasses import dataclass

from starlette.datastructures import Headers
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from regretless._server.access import Token, names_loopback
from regretless._server.errors import error

_BODY_SECONDS = 30.0
_READING = ("GET", "HEAD")
_CLOSE = {"Connection": "close"}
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
        return error(
            "token_needed",
            'Send "Authorization: Bearer TOKEN". In a browser, give the token as the password.',
            {"WWW-Authenticate": f'{"Basic" if reading else "Bearer"} realm="regretless"'},
        )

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
