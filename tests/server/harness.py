"""A real `regretless serve` in a process of its own, on a free port of loopback."""

import os
import re
import subprocess
import sys
from contextlib import contextmanager

SECRET = "correct-horse-battery"


@contextmanager
def serving(store, *flags, token=None, prelude=None):
    """Give the process and its URL. `prelude` is code to run in it first."""
    environment = {key: value for key, value in os.environ.items() if key != "REGRETLESS_TOKEN"}
    if token:
        environment["REGRETLESS_TOKEN"] = token
    start = ["-m", "regretless"]
    if prelude:
        start = ["-c", f"{prelude}; import runpy; runpy.run_module('regretless', None, '__main__')"]
    command = [sys.executable, *start, "serve", store, "--port", "0", *flags]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, text=True, **pipes) as process:
        try:
            found = re.search(r"http://127\.0\.0\.1:\d+", process.stdout.readline())
            assert found, process.communicate(timeout=30)
            yield process, found[0]
        finally:
            process.kill()
