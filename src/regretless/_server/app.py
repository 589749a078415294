"""The routes. Their paths, operation ids and JSON keys are kept in later releases."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Any

from fastapi import FastAPI, Response
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.types import ASGIApp

from regretless import __version__
from regretless._server import bodies
from regretless._server.access import Token
from regretless._server.errors import STATUSES, explain_failures
from regretless._server.guard import Guard
from regretless._server.service import Service
from regretless.experiments._engine import Experiment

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
