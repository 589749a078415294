"""Poolers, frozen servers, full disks, other encodings, and addresses that are not files."""

import os
import resource
import shutil
import signal
import sqlite3
import subprocess
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import httpx
import pytest
from server.harness import serving

from regretless import InputError
from regretless.experiments import Experiment, StoreError

_POOLER = """
[databases]
* = host={folder}
[pgbouncer]
unix_socket_dir = {folder}
listen_port = 6432
auth_type = plain
auth_file = {folder}/users
pool_mode = transaction
default_pool_size = 1
"""


@pytest.fixture
def pooled(postgres):
    """A new database behind PgBouncer, whose clients all share one session, and its own URL."""
    program = shutil.which("pgbouncer", path=f"{os.environ['PATH']}{os.pathsep}/usr/sbin")
    if program is None:
        pytest.skip("install PgBouncer")
    folder, direct = Path(postgres.folder), postgres.new_database()
    (folder / "users").write_text(f'"tester" "{postgres.password}"\n')
    (folder / "pooler.ini").write_text(_POOLER.format(folder=folder))
    options = {"user": "nobody" if os.geteuid() == 0 else None, "stderr": subprocess.PIPE}
    with subprocess.Popen([program, folder / "pooler.ini"], text=True, **options) as process:
        try:
            assert any("process up" in line for line in process.stderr)
            yield f"{direct}&port=6432", direct
        finally:
            process.kill()
            process.wait()
            for left in folder.glob(".s.PGSQL.6432*"):
                left.unlink()


@contextmanager
def frozen(postgres, url):
    """Stop the processes of our own server that serve this database."""
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    found = postgres.run(f"SELECT pid FROM pg_stat_activity WHERE {others}", url)
    stopped = []
    try:
        for (pid,) in found:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGSTOP)
                stopped.append(pid)
        assert stopped
        yield
    finally:
        for pid in stopped:
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGCONT)


def client(url):
    return httpx.Client(base_url=url, trust_env=False, verify=False, timeout=60)


def test_behind_pgbouncer_nothing_is_left_in_the_shared_session(postgres, pooled, create):
    store, _ = pooled
    settings = "SELECT name, setting FROM pg_settings ORDER BY name"
    before = postgres.run(settings, store)
    experiment = create(store)

    def work(first):
        with Experiment.open(store, clock=experiment._ledger._clock) as own:
            for unit in range(first, first + 12):  # psycopg would prepare from the sixth on.
                own.assign(unit)
                own.record(unit)
            own.assign_many(range(first + 12, first + 100))

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, [0, 100, 200]))
    assert (experiment.totals().n_units, experiment.totals().n_rewards) == (300, 36)
    assert experiment.rebuild()
    assert postgres.run(settings, store) == before
    assert postgres.run("SELECT name FROM pg_prepared_statements", store) == []


@pytest.mark.parametrize("route", ["direct", "pooled"])
def test_a_frozen_server_is_given_up_and_the_call_can_be_repeated(
    request, postgres, create, monkeypatch, route
):
    store, direct = (
        request.getfixturevalue("pooled") if route == "pooled" else [postgres.new_database()] * 2
    )
    experiment = create(store)
    calls = [lambda: experiment.assign("u").new]
    if route == "pooled":  # The pooler still lets new clients in.
        calls.append(lambda: Experiment.open(store).arms)
    for call in calls:
        with frozen(postgres, direct), monkeypatch.context() as patch:
            patch.setattr("regretless.experiments._live.postgres.SILENCE", 0.3)
            with pytest.raises(StoreError, match=r"has not answered .* safe to try again"):
                call()
        assert call()


def test_serve_answers_503_and_stops_while_its_server_is_frozen(postgres, create):
    create(store := postgres.new_database()).close()
    # With the long wait for the server left in place, only a prompt exit ends the test.
    prelude = (
        "import regretless._server.service as s, regretless.experiments._live.postgres as p;"
        "s.STORE_SECONDS, p.SILENCE = 0.5, 600"
    )
    with (
        serving(store, prelude=prelude) as (process, url),
        client(url) as http,
        frozen(postgres, store),
        ThreadPoolExecutor(5) as pool,
    ):
        asked = [pool.submit(http.get, path) for path in ("/health", "/v1/status", "/")]
        asked.append(pool.submit(http.post, "/v1/assign", json={"unit": 1}))
        asked.append(pool.submit(http.post, "/v1/assign/batch", json={"units": [2]}))
        assert [one.result().status_code for one in asked] == [503] * 5
        process.terminate()
        errors = process.communicate(timeout=60)[1]
    assert (process.returncode, "Traceback" in errors) == (0, False)


@pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="needs Linux")
def test_health_fails_while_the_disk_is_full(tmp_path, create):
    create(store := tmp_path / "a.db").close()
    with serving(store) as (process, url), client(url) as http:
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)

        def health(size):
            resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (size, limits[1]))
            return http.get("/health").status_code

        assert (health(1000), health(200_000)) == (503, 200)
        batch = {"units": list(range(5000))}
        assert http.post("/v1/assign/batch", json=batch).status_code == 503
        assert (health(200_000), health(limits[0])) == (503, 200)
        assert http.post("/v1/assign/batch", json=batch).status_code == 200


@pytest.mark.parametrize("encoding", ["SQL_ASCII", "LATIN1"])
def test_a_database_in_another_encoding(postgres, create, encoding):
    name = f"in_{encoding.lower()}"
    postgres.run(f"CREATE DATABASE {name} ENCODING '{encoding}' LOCALE 'C' TEMPLATE template0")
    experiment = create(postgres.url(name), ["é", "ü"], name="café")
    drawn = experiment.assign_many(["Zoë", "José"])
    with Experiment.open(postgres.url(name), name="café") as again:
        assert [again.assign(one.unit).arm for one in drawn] == [one.arm for one in drawn]
        for units in ["東京"], ["東京", "x"]:
            if encoding == "LATIN1":
                with pytest.raises(InputError, match="ENCODING 'UTF8'"):
                    again.assign_many(units)
            else:
                assert again.record(again.assign_many(units)[0].unit).unit == "東京"
        assert again.rebuild()


@pytest.mark.parametrize(
    "address",
    [
        "dbname=a user=b",
        "dbname=a",
        "sslmode=require host=a",
        "Data Source=a;Initial Catalog=b",
        "db:5432",
        "me:secret@db/shop",
        "jdbc:postgresql://db/shop",
        "postgres:shop",
    ],
)
def test_the_address_of_a_server_never_becomes_a_file(tmp_path, monkeypatch, address):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="postgresql://USER") as caught:
        Experiment.create(address, ["A", "B"])
    assert "secret" not in str(caught.value)
    assert list(tmp_path.iterdir()) == []


def test_files_with_odd_names_are_still_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "alpha=0.05.db", "run-12:30:45.db", "./dbname=a user=b":
        Experiment.create(name, ["A", "B"]).close()
        Experiment.open(name.removeprefix("./")).close()
    assert len(list(tmp_path.iterdir())) == 3


def test_only_errors_that_may_pass_invite_another_try(postgres, create, tmp_path):
    create(store := postgres.new_database()).close()
    create(file := tmp_path / "a.db").close()
    with closing(sqlite3.connect(file)) as database:
        database.execute("DROP TABLE regretless_decisions")
    read_only = f"{store}&options=-cdefault_transaction_read_only%3Don"
    for address, temporary in [
        (postgres.url("missing"), False),
        (postgres.url("postgres", password="wrong"), False),
        (f"{store}&no_such_option=1", False),
        (f"{store}&sslmode=sometimes", False),
        (read_only, False),
        (file, False),
        (f"{store}&port=1", True),  # No socket of that number lies in the server's folder.
    ]:
        with pytest.raises(StoreError) as caught, Experiment.open(address) as experiment:
            experiment.assign("u")
        assert (caught.value.temporary, "try again" in str(caught.value)) == (temporary,) * 2
