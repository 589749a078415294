"""Start the supervisor inside bubblewrap, and see to it that it ends."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from regretless._core.clock import POLL_SECONDS
from regretless._core.errors import InputError
from regretless.answers._code.syscalls import seccomp_filter

_OUTPUT_BYTES = 1 << 20
_LIBRARIES = "/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache"
_PACKAGES = "numpy", "scipy", "sympy", "mpmath"
"""Regretless needs these itself, so the outcome does not depend on what else is installed."""
_IMPORTED = re.compile(rf"\b(?:(?:{'|'.join(_PACKAGES)})(?:\.[a-z]+\b)?|unittest|asyncio)\b")
_FROM_SCIPY = re.compile(r"from scipy import ([a-z, ]+)")
_PACKAGE_MEGABYTES = 512
"""Address space for their shared libraries and buffers, on top of what a program is allowed."""
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "PYTHONUTF8": "1"} | dict.fromkeys(
    ("OPENBLAS_NUM_THREADS", "OMP_NUM_THREADS", "MKL_NUM_THREADS"), "1"
)
_PROBES = {"assert True": "1", "assert False": "0", "import os\nos.fork() or os._exit(0)": "0"}


class Limits(NamedTuple):
    """What one program may use on one test."""

    seconds: float
    megabytes: int
    sandboxed: bool = True


class Suite(NamedTuple):
    """What all programs of a task are run with."""

    tests: list[str]
    prefix: str = ""
    entry_point: str | None = None
    preload: tuple[str, ...] = ()


def slow_imports(source: str) -> tuple[str, ...]:
    """Name the modules to load beforehand, since that would take up a test's time."""
    found = set(_IMPORTED.findall(source))
    for names in _FROM_SCIPY.findall(source):
        found |= {f"scipy.{name}" for name in re.findall("[a-z]+", names)}
    if any(name.startswith(("numpy", "scipy")) for name in found):
        found.add("numpy.random")
    return tuple(sorted(found))


class Stop(threading.Event):
    """Tells work under way in this process to end. Another process gets one that is never set."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


def run_rows(programs: list[str], suite: Suite, limits: Limits, stop: Stop) -> list[list[str]]:
    """Return each program's outcomes, as `Supervisor.outcome` gives them, from one interpreter."""
    packages = _packages() if any(name.startswith(_PACKAGES) for name in suite.preload) else []
    job = suite._asdict() | {
        "programs": programs,
        "harness": Path(__file__).with_name("harness.py").read_text("utf-8"),
        "path": sorted({str(folder.parent) for folder in packages}),
        "seconds": limits.seconds,
        "memory": (limits.megabytes + _PACKAGE_MEGABYTES * bool(packages)) << 20,
        "output": _OUTPUT_BYTES,
        "filter": seccomp_filter().hex(),
    }
    python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
    script = Path(__file__).with_name("supervisor.py").read_text("utf-8")
    walls = _walls(python, packages) if limits.sandboxed else []
    command = [*walls, str(python), "-SsPBc", script]
    try:
        done = _finished(command, json.dumps(job).encode(), stop)
    except OSError as error:
        raise InputError(f"The programs could not be started: {error}.") from None
    rows = [] if done.returncode else list(map(json.loads, done.stdout.splitlines()))
    if list(map(len, rows)) != [len(suite.tests)] * len(programs):
        said = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
        raise InputError(f"The programs' runner failed: {said or f'exit code {done.returncode}'}")
    return rows


def sandbox_fault() -> str | None:
    """Say why the sandbox cannot be used, or return None once it has been seen to work."""
    if not seccomp_filter():
        return "it needs Linux on x86-64 or ARM64"
    if (path := shutil.which("bwrap")) is None:
        return "bubblewrap is not installed (apt install bubblewrap, or dnf install bubblewrap)"
    try:
        _probe(path)
    except InputError as error:
        return str(error).rstrip(".")
    return None


@cache
def _probe(bwrap: str) -> None:
    if run_rows([""], Suite(list(_PROBES)), Limits(30, 256), Stop()) != [list(_PROBES.values())]:
        raise InputError(f"A trial in {bwrap} gave wrong outcomes; the kernel may lack seccomp")


@cache
def _packages() -> list[Path]:
    """Each package's folder, and the one in which its wheel keeps shared libraries."""
    specs = filter(None, map(find_spec, _PACKAGES))
    folders = [Path(spec.origin).parent for spec in specs if spec.origin]
    return [*folders, *(folder.with_suffix(".libs") for folder in folders)]


def _walls(python: Path, packages: list[Path]) -> list[str]:
    """Show the interpreter, shared libraries and `packages`, and nothing that can be written to."""
    base = {"base": sys.base_prefix, "platbase": sys.base_exec_prefix}
    standard = Path(sysconfig.get_path("stdlib", vars=base)).resolve()
    own = Path(sys.base_prefix, "lib").resolve()
    words = [shutil.which("bwrap") or "bwrap", "--unshare-all", "--die-with-parent", "--as-pid-1"]
    words += ["--cap-drop", "ALL", "--hostname", "sandbox", "--chdir", "/"]
    for path in dict.fromkeys(map(str, (*_LIBRARIES, own, standard, python))):
        words += ["--ro-bind-try", path, path]
    installed = standard / "site-packages"
    hidden = [str(installed)] if installed.is_dir() and not installed.is_symlink() else []
    words += [word for folder in hidden for word in ("--tmpfs", folder)]
    for path in map(str, packages):
        words += ["--ro-bind-try", path, path]
    words += [word for folder in hidden for word in ("--remount-ro", folder)]
    for device in "/dev/null", "/dev/urandom":
        words += ["--dev-bind", device, device]
    # A real /proc would open the supervisor's memory, but the loader finds $ORIGIN by this link.
    return [*words, "--symlink", str(python), "/proc/self/exe", "--remount-ro", "/"]


def _finished(command: list[str], job: bytes, stop: Stop) -> subprocess.CompletedProcess[bytes]:
    with tempfile.TemporaryFile() as given, tempfile.TemporaryDirectory() as folder:
        given.write(job)
        given.seek(0)
        with subprocess.Popen(
            command,
            stdin=given,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=_ENVIRONMENT,
            start_new_session=True,  # No terminal to type into, and one group to end.
        ) as process:
            try:
                while not stop.is_set():
                    with suppress(subprocess.TimeoutExpired):
                        streams = process.communicate(timeout=POLL_SECONDS)
                        return subprocess.CompletedProcess(command, process.returncode, *streams)
                raise CancelledError
            finally:
                if process.returncode != 0:
                    with suppress(ProcessLookupError, PermissionError):
                        os.killpg(process.pid, signal.SIGKILL)
                    process.wait()
