import shutil
import sqlite3
import subprocess
import sys
import traceback
from contextlib import closing
from pathlib import Path

import pytest
from alembic.script import ScriptDirectory

from regretless import InputError
from regretless.experiments import Experiment, StoreError
from regretless.experiments._live import database

NEWER = "UPDATE regretless_version SET version_num = '999'"


def run(path, statement):
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(statement)


def in_postgres(saved, postgres, version):
    """Copy a SQLite store's rows into a database of its format."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(database, "FORMATS", (version,))
        target = database.Database(url := postgres.new_database(), create=True)
        database.prepare(target, create=True, rebuild=lambda _: None)
    with closing(sqlite3.connect(saved)) as source, closing(target), target.transaction(write=True):
        for (table,) in source.execute("SELECT name FROM sqlite_master WHERE type = 'table'"):
            if table != database.VERSION_TABLE:
                target.insert(table, source.execute(f"SELECT * FROM {table}").fetchall())
    return url


@pytest.mark.parametrize("kind", ["sqlite", "postgres"])
@pytest.mark.parametrize("version", ["1", "2"])
def test_a_saved_store_of_an_older_format(request, tmp_path, version, kind):
    """It has 250 units, and C joined after 150. Every fifth spent 20, and unit 1 spent 500."""
    store = shutil.copy(Path(__file__).with_name(f"format_{version}.sqlite"), tmp_path)
    if kind == "postgres":
        store = in_postgres(store, request.getfixturevalue("postgres"), version)
    with Experiment.open(store) as experiment:
        arms, totals = experiment.status().solution.arms, experiment.totals()
        assert [arm.name for arm in arms] == ["A", "B", "C"]
        assert sum(arm.n * arm.mean for arm in arms) == pytest.approx(50 * 20 + 100)
        assert (totals.n_units, totals.n_rewards, totals.n_late, totals.n_capped) == (250, 52, 1, 1)
        assert not experiment.assign(0).new
        assert not experiment.record(5, 20, reward_id="order 5").new
        assert experiment.assign(250, context={"age": 31}).new
        assert experiment.features == {"age": "number"}
        assert experiment.rebuild()
        assert [arm.mean for arm in experiment.status().solution.arms] == [a.mean for a in arms]


def test_the_listed_formats_are_the_migrations():
    scripts = ScriptDirectory(Path(database.__file__).with_name("migrations"))
    assert tuple(script.revision for script in scripts.walk_revisions())[::-1] == database.FORMATS


def test_a_migration_that_fails_leaves_nothing(store, monkeypatch):
    from alembic import op

    with monkeypatch.context() as patch:
        patch.setattr(op, "create_index", None)
        with pytest.raises(TypeError):
            Experiment.create(store, ["A", "B"])
    with Experiment.create(store, ["A", "B"]) as experiment:
        assert experiment.assign(1).new


@pytest.mark.parametrize("kind", ["newer", "other database", "text"])
def test_what_is_not_ours_is_refused_untouched(tmp_path, kind):
    path = tmp_path / "a.db"
    if kind == "newer":
        Experiment.create(path, ["A", "B"]).close()
        run(path, NEWER)
    elif kind == "text":
        path.write_text("unit,arm\n1,A\n")
    else:
        run(path, "CREATE TABLE customers (name)")
    before = path.read_bytes()
    for call in (Experiment.open, lambda path: Experiment.create(path, ["A", "B"], name="x")):
        with pytest.raises(InputError, match="newer version" if kind == "newer" else "not a store"):
            call(path)
    assert path.read_bytes() == before
    assert list(tmp_path.iterdir()) == [path]


def test_a_database_upgraded_under_a_running_writer_is_refused(postgres, create):
    experiment = create(store := postgres.new_database())
    postgres.run(NEWER, store)
    for call in (lambda: experiment.assign(1), lambda: Experiment.open(store)):
        with pytest.raises(InputError, match="newer version"):
            call()
    assert postgres.run("SELECT count(*) FROM regretless_decisions", store) == [(0,)]


def test_passwords_are_never_shown(postgres, create):
    secret, host = postgres.password, f"host={postgres.folder}"
    assert secret not in repr(create(postgres.new_database()))
    for store in [
        postgres.url("missing"),
        postgres.url("postgres"),
        postgres.url("postgres", password=f"wrong{secret}"),
        postgres.url("postgres", password=f"a@{secret}"),
        f"postgresql://tester@/missing?{host}&password={secret}",
        f"postgresql://tester:{secret}@:port/missing?{host}",
        f"mysql://tester:{secret}@/missing?{host}",
        Path(postgres.url("postgres")),
        f"{host} password={secret}",
    ]:
        with pytest.raises((InputError, StoreError)) as caught:
            Experiment.open(store)
        assert secret not in "".join(traceback.format_exception(caught.value))


def test_imports_wait_until_they_are_needed(tmp_path):
    Experiment.create(tmp_path / "a.db", ["A", "B"], goal="earn").close()
    program = (
        "import sys; from regretless.experiments import Experiment\n"
        "assert 'sqlalchemy' not in sys.modules\n"
        "Experiment.open('a.db').assign(1)\n"
        "assert not {'alembic', 'llvmlite'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", program], cwd=tmp_path).returncode == 0
