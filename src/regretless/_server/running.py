"""The listening socket, and the server's life from the first request to the last."""

import logging
import os
import socket
from collections.abc import Callable
from types import FrameType

import uvicorn
from starlette.types import ASGIApp

from regretless._core.errors import InputError

_GRACE_SECONDS = 8  # Docker kills a process 10 seconds after asking it to stop.
_IDLE_SECONDS = 75  # Longer than the 60 for which proxies commonly keep a connection.


def listen(address: str, port: int) -> socket.socket:
    """Bind now, so that a port in use is one plain line and port 0 can be reported."""
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    # asyncio turns off Nagle's delay, 40 ms a request, only if the protocol is named.
    listener = socket.socket(family, socket.SOCK_STREAM, socket.IPPROTO_TCP)
    try:
        if os.name == "posix":  # On Windows this would let two servers share a port.
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        listener.bind((address, port))
        listener.listen()
    except (OSError, TypeError) as failure:
        listener.close()
        raise InputError(
            f"Cannot listen on {address}, port {port}: "
            f"{getattr(failure, 'strerror', None) or failure}. Choose another --port or --host."
        ) from None
    return listener


def url_of(listener: socket.socket) -> str:
    """Return the address at which a socket listens."""
    address, port = listener.getsockname()[:2]
    return f"http://[{address}]:{port}" if ":" in address else f"http://{address}:{port}"


class Server(uvicorn.Server):
    """Serves until SIGTERM or Ctrl-C, finishes the requests in hand, and returns."""

    def __init__(self, app: ASGIApp, on_ready: Callable[[], None]) -> None:
        config = uvicorn.Config(
            app,
            lifespan="off",
            ws="none",
            log_config=None,
            log_level=logging.WARNING,
            access_log=False,  # A caller may put the token in a URL by mistake.
            proxy_headers=False,
            server_header=False,
            timeout_keep_alive=_IDLE_SECONDS,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        super().__init__(config)
        self._on_ready = on_ready

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        """Report readiness only once signals are handled."""
        await super().startup(sockets)
        self._on_ready()

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """Unlike uvicorn, do not raise the signal again: the store has yet to be closed."""
        self.force_exit = self.should_exit
        self.should_exit = True
