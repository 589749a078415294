"""The one shape of every error, and which status each failure gets."""

import json
import logging
from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from regretless._core.errors import InputError
from regretless.experiments._engine import (
    ConflictingRewardError,
    StoreError,
    UnknownUnitError,
)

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
