"""`regretless serve`: an experiment over HTTP."""

import logging
import os
import sys
import threading
from contextlib import ExitStack, closing
from pathlib import Path

from regretless._cli.exits import Exit
from regretless._cli.terminal import say
from regretless._core.errors import require_extra, whole
from regretless._io.flags import complain
from regretless._server.access import find_token, is_loopback, permitted_address

_CLOSING_SECONDS = 1.5


def serve(
    store: str,
    /,
    *,
    name: str | None = None,
    host: str = "127.0.0.1",
    port: int = 8000,
    token_file: Path | None = None,
    max_body: int = 1_048_576,
) -> Exit:
    """Serve an experiment: a JSON API to assign and record, and a dashboard.

    Send JSON to POST /v1/assign, as {"unit": "ann"}, and to POST /v1/record, as
    {"unit": "ann", "reward": 1}. GET /v1/status has the standings, and /openapi.json every route.

    It runs until Ctrl-C or SIGTERM. If there is a token, in REGRETLESS_TOKEN or a file,
    every route but /health needs it.

    Parameters
    ----------
    store
        The SQLite file or PostgreSQL URL given to `regretless experiment new`.
    name
        The experiment, if the store holds several.
    host
        The address to listen on. The default is 127.0.0.1; any but loopback needs a token.
    port
        The default is 8000; 0 takes any free port.
    token_file
        A file that holds the token. It comes before REGRETLESS_TOKEN.
    max_body
        The largest request body in bytes. The default is 1,048,576.
    """
    whole("--port", port, 0, 65_535)
    whole("--max-body", max_body, 1)
    token = find_token(token_file)
    address = permitted_address(host, token)
    require_extra("server", "fastapi", "uvicorn", "jinja2", "matplotlib")

    from regretless._server.app import Server, application, listen, url_of
    from regretless.experiments import Experiment

    def announce() -> None:
        say(f"Serving at {url_of(listener)} (the dashboard; the API is in /openapi.json).")
        sys.stdout.flush()
        if not is_loopback(address):
            complain("HTTP does not hide the token. Put a TLS proxy in front.", "warning")

    logging.basicConfig(format="%(asctime)s %(levelname)s %(message)s")
    deadline = threading.Timer(_CLOSING_SECONDS, _leave)
    with (
        ExitStack() as last,
        closing(Experiment.open(store, name=name)) as experiment,
        listen(address, port) as listener,
        application(experiment, token=token, max_body=max_body) as app,
    ):
        Server(app, announce).run([listener])
        last.callback(deadline.cancel)
        deadline.start()
    return Exit.ANSWERED


def _leave() -> None:
    """End without the threads that wait for the store. What they had not committed is undone."""
    complain("The store does not answer, so it was not closed. No answered write is lost.", "note")
    sys.stderr.flush()
    os._exit(Exit.ANSWERED)
