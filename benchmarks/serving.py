"""Throughput and latency of `regretless serve` on loopback, on SQLite in a temporary folder.

Each client keeps one connection, and sends its next request when the last is answered.
"""

import asyncio
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from timing import duration, heading, row, run_sections

from regretless.experiments import Experiment

SECONDS = 3
SERVE = "from regretless._cli import main; main()"
UNGROUPED = "from regretless._server import service; service._LARGEST_GROUP = 1; " + SERVE
UNITS = count()


@contextmanager
def server(program):
    with tempfile.TemporaryDirectory() as folder:
        store = Path(folder, "bench.db")
        Experiment.create(store, list("ABCDE"), goal="decide").close()
        command = [sys.executable, "-c", program, "serve", store, "--port", "0"]
        environment = {k: v for k, v in os.environ.items() if k != "REGRETLESS_TOKEN"}
        with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment) as process:
            try:
                yield int(re.search(rb"127\.0\.0\.1:(\d+)", process.stdout.readline())[1])
            finally:
                process.terminate()


def pair(batch):
    """Return the two requests that assign new units and record their rewards."""
    units = [f"u{next(UNITS)}" for _ in range(batch)]
    if batch == 1:
        return ("/v1/assign", {"unit": units[0]}), ("/v1/record", {"unit": units[0]})
    rewards = [{"unit": unit} for unit in units]
    return ("/v1/assign/batch", {"units": units}), ("/v1/record/batch", {"rewards": rewards})


async def client(port, batch, until):
    """Speak HTTP by hand, because a client library would take more time than the server."""
    reader, writer = await asyncio.open_connection("127.0.0.1", port)
    waits = []
    while time.perf_counter() < until:
        for path, body in pair(batch):
            text, started = json.dumps(body), time.perf_counter()
            writer.write(
                f"POST {path} HTTP/1.1\r\nHost: localhost\r\nContent-Type: application/json\r\n"
                f"Content-Length: {len(text)}\r\n\r\n{text}".encode()
            )
            head = await reader.readuntil(b"\r\n\r\n")
            answer = await reader.readexactly(int(re.search(rb"content-length: (\d+)", head)[1]))
            if not head.startswith(b"HTTP/1.1 200"):
                sys.exit(answer.decode())
            waits.append(time.perf_counter() - started)
    writer.close()
    return waits


async def load(port, clients, batch, seconds):
    started = time.perf_counter()
    each = await asyncio.gather(*(client(port, batch, started + seconds) for _ in range(clients)))
    waits = [wait for own in each for wait in own]
    return waits, len(waits) / (time.perf_counter() - started)


def throughput():
    heading("Clients", "Units a request", "Group commit", "Requests/s", "Pairs/s", "Median", "p99")
    for program, loads in (SERVE, [(1, 1), (32, 1), (4, 100)]), (UNGROUPED, [(32, 1)]):
        with server(program) as port:
            asyncio.run(load(port, 1, 1, 0.5))
            for clients, batch in loads:
                waits, rate = asyncio.run(load(port, clients, batch, SECONDS))
                cuts = statistics.quantiles(waits, n=100, method="inclusive")
                rates = f"{rate:,.0f}", f"{rate * batch / 2:,.0f}"
                grouped = "on" if program == SERVE else "off"
                row(clients, batch, grouped, *rates, duration(cuts[49]), duration(cuts[98]))


if __name__ == "__main__":
    run_sections(throughput)
