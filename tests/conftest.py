import os
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, settings

from regretless._cli import run
from regretless._core.seeds import repeatable

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data():
    """The folder of public data with known answers."""
    folder = os.environ.get("REGRETLESS_DATA")
    if not folder:
        pytest.skip("set REGRETLESS_DATA to the folder of public data")
    return Path(folder)


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if os.environ.get("REGRETLESS_NO_SKIPS") and reporter.stats.get("skipped"):
        reporter.write_line("Tests were skipped although REGRETLESS_NO_SKIPS is set.")
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture
def fixed_entropy():
    """Make the seeds that learners draw repeatable. An empty `contextvars.Context` escapes this."""
    with repeatable(np.random.default_rng(0)):
        yield


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run a command from the repository's root; give its exit code, output and errors."""
    monkeypatch.chdir(Path(__file__).parent.parent)

    def call(*arguments):
        code = run(list(map(str, arguments)))
        return code, *capsys.readouterr()

    return call
