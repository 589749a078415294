"""The command itself: real sockets, real signals."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http.client import HTTPConnection
from itertools import count

import httpx
import pytest
from server.harness import SECRET, serving

from regretless.experiments import Experiment


@pytest.fixture
def store(tmp_path):
    Experiment.create(tmp_path / "test.db", ["A", "B"], goal="decide").close()
    return tmp_path / "test.db"


def client(url, **options):
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60, **options)


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL], ids=lambda stop: stop.name)
def test_whatever_was_acknowledged_survives_a_stop_under_load(store, stop):
    arms, rewarded, units, busy = {}, [], count(), threading.Event()

    def work(url):
        with client(url) as http, suppress(httpx.TransportError):
            while (unit := next(units)) < 5000:
                body = {"unit": f"u{unit}"}
                arms[body["unit"]] = http.post("/v1/assign", json=body).json()["arm"]
                http.post("/v1/record", json=body | {"reward_id": f"r{unit}"}).raise_for_status()
                rewarded.append(unit)
                if len(rewarded) > 60:
                    busy.set()

    with serving(store) as (process, url), ThreadPoolExecutor(6) as pool:
        workers = [pool.submit(work, url) for _ in range(6)]
        assert busy.wait(60)
        process.send_signal(stop)
        _, errors = process.communicate(timeout=60)
        assert [worker.result() for worker in workers] == [None] * 6
    assert (process.returncode, errors) == (-stop if stop == signal.SIGKILL else 0, "")
    with closing(Experiment.open(store)) as experiment:
        again = experiment.assign_many(list(arms))
        assert [(one.arm, one.new) for one in again] == [(arm, False) for arm in arms.values()]
        assert not any(experiment.record(f"u{n}", reward_id=f"r{n}").new for n in rewarded)


def test_sigterm_finishes_the_request_in_hand_and_the_token_is_never_printed(store):
    bearer = {"Authorization": f"Bearer {SECRET}", "Content-Type": "application/json"}
    with serving(store, "--max-body", "100", token=SECRET) as (process, url), client(url) as http:
        assert http.get(f"/v1/status?token={SECRET}").status_code == 401
        chunks = iter([b" " * 60] * 5000)
        assert http.post("/v1/assign", content=chunks, headers=bearer).status_code == 413
        with closing(HTTPConnection(url.removeprefix("http://"), timeout=60)) as slow:
            slow.request("POST", "/v1/assign", b'{"unit"', bearer | {"Content-Length": "13"})
            assert http.get("/health").status_code == 200
            process.terminate()
            with pytest.raises(httpx.TransportError):  # noqa: PT012 (until it stops listening)
                for _ in range(10_000):
                    http.get("/health")
            slow.send(b': "u"}')
            assert slow.getresponse().status == 200
        assert process.communicate(timeout=60) == ("", "")
    assert process.returncode == 0
    assert [path.name for path in store.parent.iterdir()] == [store.name]


def test_a_port_in_use_and_a_missing_store_are_plain_errors(cli, store):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        code, _, errors = cli("serve", store, "--port", port)
        assert code == 2
        assert f"Cannot listen on 127.0.0.1, port {port}" in errors
        code, _, errors = cli("serve", store.with_name("none.db"), "--port", port)
        assert code == 2
        assert "none.db" in errors
    assert not store.with_name("none.db").exists()
