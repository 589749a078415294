"""The routes, whose paths, operation ids and JSON keys are kept, and the server that runs them."""

import logging
import os
import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from types import FrameType
from typing import Any

import uvicorn
from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp

from regretless import __version__
from regretless._core.errors import InputError
from regretless._server import bodies
from regretless._server.access import Token
from regretless._server.guard import STATUSES, Guard, explain_failures
from regretless._server.service import Service
from regretless.experiments._live import Experiment

_REFRESH_SECONDS = 60
_DESCRIPTION = (
    "Assign units to the arms of one experiment, record their rewards and read its status. "
    "A write is answered after it is committed, and every request is safe to repeat."
)


@contextmanager
def application(experiment: Experiment, *, token: Token | None, max_body: int) -> Iterator[ASGIApp]:
    """Give the ASGI app. On leaving, its threads have finished with the experiment."""
    app = FastAPI(
        title="regretless",
        version=__version__,
        description=_DESCRIPTION,
        docs_url=None,  # Both of these pages load scripts from other hosts.
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        responses={"4XX": _failure("4"), "5XX": _failure("5")},
    )
    explain_failures(app)
    with closing(Service(experiment)) as service:
        _add_writes(app, service)
        _add_reads(app, service, protected=token is not None)
        if token is not None:
            description = app.openapi()
            schemes = {"token": {"type": "http", "scheme": "bearer"}}
            description["components"]["securitySchemes"] = schemes
            description["security"] = [{"token": []}]
        yield Guard(app, token, max_body)


def _failure(digit: str) -> dict[str, Any]:
    codes = (f"`{code}` ({status})" for code, status in STATUSES.items() if str(status)[0] == digit)
    return {"model": bodies.Error, "description": f"The code is one of {', '.join(codes)}."}


def _add_writes(app: FastAPI, service: Service) -> None:
    @app.post("/v1/assign", response_model=bodies.Assignment)
    async def assign(request: bodies.AssignRequest) -> Response:
        """Give a unit its arm. Asking again gives the same one."""
        return JSONResponse((await service.assign(request)).to_dict())

    @app.post("/v1/assign/batch", response_model=bodies.Assignments)
    async def assign_batch(request: bodies.AssignBatchRequest) -> Response:
        """Give many units their arms: all of them, or on an error none."""
        done = await service.assign_batch(request)
        return JSONResponse({"assignments": [one.to_dict() for one in done]})

    @app.post("/v1/record", response_model=bodies.Receipt)
    async def record(request: bodies.RecordRequest) -> Response:
        """Record a reward. An exact repeat changes nothing."""
        return JSONResponse((await service.record(request)).to_dict())

    @app.post("/v1/record/batch", response_model=bodies.Receipts)
    async def record_batch(request: bodies.RecordBatchRequest) -> Response:
        """Record many rewards: all of them, or on an error none."""
        done = await service.record_batch(request.rewards)
        return JSONResponse({"receipts": [one.to_dict() for one in done]})


def _add_reads(app: FastAPI, service: Service, *, protected: bool) -> None:
    @app.get("/v1/status", response_model=bodies.Status)
    async def status() -> Response:
        """Read the standings so far. Looking often does not weaken them."""
        return JSONResponse(await service.status())

    open_to_all: dict[str, Any] = {"security": []} if protected else {}

    @app.head("/health", include_in_schema=False)
    @app.get("/health", response_model=bodies.Health, openapi_extra=open_to_all)
    async def health() -> Response:
        """Check that the store can be written. This needs no token."""
        await service.probe()
        return JSONResponse({"status": "ok"})

    @app.get("/", include_in_schema=False)
    async def dashboard() -> Response:
        return HTMLResponse(await service.page(), headers={"Refresh": str(_REFRESH_SECONDS)})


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
