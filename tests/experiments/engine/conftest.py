import os
import shutil
import subprocess
import tempfile
from itertools import count
from pathlib import Path

import pytest

from regretless.experiments import Experiment

PASSWORD = "hunter2-xyzzy"
_DATABASES = count()


class Clock:
    now = 1_700_000_000.0

    def __call__(self):
        return self.now


class Server:
    """A PostgreSQL server that listens only on a socket in a private folder."""

    password = PASSWORD

    def __init__(self, folder):
        self.folder = folder

    def url(self, database, password=PASSWORD):
        return f"postgresql://tester:{password}@/{database}?host={self.folder}"

    def run(self, statement, url=None):
        import psycopg

        with psycopg.connect(url or self.url("postgres"), autocommit=True) as connection:
            cursor = connection.execute(statement)
            return cursor.fetchall() if cursor.description else None

    def new_database(self):
        name = f"test_{next(_DATABASES)}"
        self.run(f"CREATE DATABASE {name}")
        return self.url(name)


@pytest.fixture(scope="session")
def postgres():
    pytest.importorskip("psycopg")
    found = [*Path("/usr/lib/postgresql").glob("*/bin/initdb"), shutil.which("initdb")]
    if found[0] is None:
        pytest.skip("install PostgreSQL")
    programs = Path(found[0]).parent
    with tempfile.TemporaryDirectory(prefix="pg") as folder:
        user = "nobody" if os.geteuid() == 0 else None  # It refuses to run as root.
        if user:
            shutil.chown(folder, user)
        Path(folder, "password").write_text(PASSWORD)
        Path(folder, "password").chmod(0o644)

        def call(program, *arguments):
            command = [programs / program, "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "-Utester", "-Apassword", "--pwfile=password", "-EUTF8", "--no-sync")
        options = f"-k {folder} -c listen_addresses= -c fsync=off"
        call("pg_ctl", "start", "--wait", "--log=log", "-o", options)
        try:
            yield Server(folder)
        finally:
            call("pg_ctl", "stop", "--wait", "--mode=immediate")


@pytest.fixture(params=["sqlite", "postgres"])
def store(request, tmp_path):
    if request.param == "sqlite":
        return str(tmp_path / "trial #1?.db")
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def create(clock):
    """Start experiments on the test's clock, and close them afterwards."""
    made = []

    def call(store, arms="AB", **settings):
        settings = {"window": 60, "rng": 0, "clock": clock, **settings}
        made.append(Experiment.create(store, list(arms), **settings))
        return made[-1]

    yield call
    for experiment in made:
        experiment.close()
