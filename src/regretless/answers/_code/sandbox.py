"""`pass_matrix`: run generated programs against generated tests, inside bubblewrap."""

import json
import os
import platform
import re
import shutil
import signal
import struct
import subprocess
import sys
import sysconfig
import tempfile
import threading
import warnings
from collections import Counter
from collections.abc import Iterable, Mapping
from concurrent.futures import CancelledError, Executor
from contextlib import closing, suppress
from functools import cache, partial
from importlib.util import find_spec
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from regretless._core.clock import POLL_SECONDS
from regretless._core.errors import InputError, number, whole
from regretless._io.options import flag
from regretless._numerics.arrays import Flags
from regretless._numerics.parallel import ordered_map
from regretless.answers._code.model import Outcomes, checked_rows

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

_ARCHITECTURES = {"x86_64": (0, 0xC000003E), "aarch64": (1, 0xC00000B7)}
"""The column in the tables below, and the kernel's AUDIT_ARCH."""

# fmt: off
_ALLOWED = {
    "read": (0, 63), "write": (1, 64), "readv": (19, 65), "writev": (20, 66), "pread": (17, 67),
    "open": (2, None), "openat": (257, 56), "close": (3, 57), "lseek": (8, 62),
    "stat": (4, None), "fstat": (5, 80), "lstat": (6, None), "newfstatat": (262, 79),
    "statx": (332, 291), "access": (21, None), "faccessat": (269, 48), "getdents64": (217, 61),
    "readlink": (89, None), "readlinkat": (267, 78), "getcwd": (79, 17), "dup": (32, 23),
    "dup2": (33, None), "dup3": (292, 24), "mmap": (9, 222), "mprotect": (10, 226),
    "munmap": (11, 215), "mremap": (25, 216), "brk": (12, 214), "rt_sigaction": (13, 134),
    "rt_sigprocmask": (14, 135), "rt_sigreturn": (15, 139), "sigaltstack": (131, 132),
    "alarm": (37, None), "setitimer": (38, 103), "restart_syscall": (219, 128),
    "futex": (202, 98), "sched_yield": (24, 124), "sched_getaffinity": (204, 123),
    "nanosleep": (35, 101), "clock_nanosleep": (230, 115), "clock_gettime": (228, 113),
    "clock_getres": (229, 114), "gettimeofday": (96, 169), "time": (201, None),
    "times": (100, 153), "getrusage": (98, 165), "getrandom": (318, 278), "uname": (63, 160),
    "getpid": (39, 172), "getppid": (110, 173), "gettid": (186, 178), "getuid": (102, 174),
    "geteuid": (107, 175), "getgid": (104, 176), "getegid": (108, 177), "exit": (60, 93),
    "exit_group": (231, 94), "poll": (7, None), "ppoll": (271, 73), "select": (23, None),
    "pselect6": (270, 72),
    # An event loop of asyncio needs these.
    "epoll_create1": (291, 20), "epoll_ctl": (233, 21), "epoll_wait": (232, None),
    "epoll_pwait": (281, 22), "socketpair": (53, 199), "getsockname": (51, 204),
}
_FATAL = {
    "clone": (56, 220), "fork": (57, None), "vfork": (58, None), "clone3": (435, 435),
    "execve": (59, 221), "execveat": (322, 281),
}
# fmt: on
_ALLOWED_COMMANDS = {
    (72, 25): (0, 1, 2, 3, 4, 1030),  # fcntl: copies and flags, but no locks and no signals.
    (16, 29): (0x5421, 0x5450, 0x5451),  # ioctl: FIONBIO, FIONCLEX and FIOCLEX.
}

_LOAD, _IF_EQUAL, _RETURN = 0x20, 0x15, 0x06
_NUMBER, _ARCHITECTURE, _SECOND_ARGUMENT = 0, 4, 24
_KILL, _REFUSE, _ALLOW = 0x80000000, 0x00050001, 0x7FFF0000

Step = tuple[int, int, int, int]

SECONDS, MEGABYTES = 1.0, 512
_DEFINED = re.compile(r"^(?:async )?def (?!test|main\b)(\w+)", re.M)
_PAIRS_PER_INTERPRETER = 500
"""Enough for its start to count for little, and few enough to share a task among workers."""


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


class Stop(threading.Event):
    """Tells work under way in this process to end. Another process gets one that is never set."""

    def __reduce__(self) -> tuple[Any, ...]:
        return Stop, ()


def pass_matrix(
    programs: Iterable[str],
    tests: Iterable[str],
    *,
    prefix: str = "",
    entry_point: str | None = None,
    max_test_seconds: float = SECONDS,
    max_test_megabytes: int = MEGABYTES,
    allow_unsandboxed: bool = False,
    executor: Executor | None = None,
) -> Flags:
    """Run every program against every test in a sandbox, and return which passed.

    Each pair gets a process of its own, with the standard library, NumPy, SciPy and SymPy, no
    network, none of your files or environment and nowhere to write. It passes if the test's checks
    run and hold within the limits. A pair that cannot be judged, as for want of a package, is False
    and is named in a warning. The sandbox needs Linux and bubblewrap.

    Parameters
    ----------
    programs, tests
        Python source, such as "def double(x): return 2 * x" and "assert double(2) == 4". Either
        may be in a Markdown fence, and a test may be written for unittest or pytest.
    prefix
        Text to put directly before each program, such as the prompt that it completes.
    entry_point
        The function to hand to a test such as `def check(candidate)`, if there are several.
    max_test_seconds, max_test_megabytes
        The wall-clock time and the address space for one program on one test.
    allow_unsandboxed
        Go on if the sandbox does not work. The programs can then read and overwrite your files.
    executor
        Shares out the programs. Threads suffice, since the work is done in other processes.

    Returns
    -------
    A boolean array of programs by tests, for `best_program`.
    """
    limits, stop = checked_limits(max_test_seconds, max_test_megabytes, allow_unsandboxed), Stop()
    try:
        found = built_rows(programs, tests, prefix, entry_point, limits, executor, stop)
    finally:
        stop.set()
    if notes := found.notes():
        warnings.warn(" ".join(notes), stacklevel=2)
    rows = found.rows
    return np.frombuffer(bytearray().join(rows), bool).reshape(len(rows), len(rows[0]))


def checked_limits(seconds: float, megabytes: int, allow_unsandboxed: bool) -> Limits:
    """Validate the limits, and refuse to go on without a sandbox unless that is allowed."""
    seconds = number(flag("max-test-seconds"), seconds, 0.001, 86_400)
    megabytes = whole(flag("max-test-megabytes"), megabytes, 64, 1 << 30)
    if not hasattr(os, "fork"):
        raise InputError("Running programs needs Linux or macOS. On Windows, use WSL.")
    fault = sandbox_fault()
    if fault is not None and allow_unsandboxed is not True:
        raise InputError(
            f"Nothing was run, because there is no working sandbox: {fault}. To run the programs "
            f"anyway, with access to your files, pass {flag('allow-unsandboxed')}."
        )
    return Limits(seconds, megabytes, fault is None)


def built_rows(
    programs: Any,
    tests: Any,
    prefix: Any,
    entry_point: Any,
    limits: Limits,
    executor: Executor | None,
    stop: Stop,
) -> Outcomes:
    """Run each distinct program against each distinct test once."""
    if not isinstance(prefix, str):
        raise InputError(f"prefix must be Python source as a string, not {prefix!r:.60}.")
    if not isinstance(entry_point, str | None):
        raise InputError(f"entry_point must be a function's name, not {entry_point!r:.60}.")
    programs, tests = _sources("programs", programs), _sources("tests", tests)
    if not programs:
        raise InputError("programs is empty. Give at least one.")
    if not tests:
        return Outcomes([b""] * len(programs))
    distinct = list(dict.fromkeys(programs))
    columns = {test: column for column, test in enumerate(dict.fromkeys(tests))}
    step = max(1, _PAIRS_PER_INTERPRETER // len(columns))
    shares = (distinct[i : i + step] for i in range(0, len(distinct), step))
    preload = slow_imports("\n".join([prefix, *distinct, *columns]))
    suite = Suite(list(columns), prefix, entry_point or _entry_point(prefix, distinct), preload)
    run = partial(run_rows, suite=suite, limits=limits, stop=stop)
    with closing(ordered_map(run, shares, executor)) as results:
        found = dict(zip(distinct, chain.from_iterable(results), strict=True))
    return _judged([[found[p][columns[t]] for t in tests] for p in programs])


def _entry_point(prefix: str, programs: list[str]) -> str | None:
    """The function that the prompt ends in, or else the only one that most programs define."""
    if prompted := _DEFINED.findall(prefix):
        return str(prompted[-1])
    counts = Counter(name for program in programs for name in set(_DEFINED.findall(program)))
    common = [name for name, count in counts.items() if 2 * count > len(programs)]
    return common[0] if len(common) == 1 else None


def _judged(table: list[list[str]]) -> Outcomes:
    programs, tests = {}, {}
    for program, row in enumerate(table):
        for test, cell in enumerate(row):
            party, _, reason = cell.partition(" ")
            if party == "program":
                programs[program] = reason
            elif party == "test" and all(other[test] != "1" for other in table):
                tests[test] = reason
    rows = checked_rows([[cell == "1" for cell in row] for row in table])
    return Outcomes(rows, programs, dict(sorted(tests.items())))


def _sources(name: str, given: Any) -> list[str]:
    if isinstance(given, str | Mapping | set) or not isinstance(given, Iterable):
        raise InputError(f"{name} must be a list of strings of Python source, not {given!r:.60}.")
    sources = list(given)
    for place, source in enumerate(sources):
        if not isinstance(source, str):
            raise InputError(f"{name}[{place}] must be a string of Python, not {source!r:.60}.")
    return sources


def slow_imports(source: str) -> tuple[str, ...]:
    """Name the modules to load beforehand, since that would take up a test's time."""
    found = set(_IMPORTED.findall(source))
    for names in _FROM_SCIPY.findall(source):
        found |= {f"scipy.{name}" for name in re.findall("[a-z]+", names)}
    if any(name.startswith(("numpy", "scipy")) for name in found):
        found.add("numpy.random")
    return tuple(sorted(found))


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


def seccomp_filter() -> bytes:
    """Return the BPF program for this machine, or nothing if there is none.

    RLIMIT_NPROC does not bind root, and RLIMIT_AS misses memory held in files and queues. With
    everything unlisted refused, a test can neither multiply nor leave anything for the next.
    """
    known = _ARCHITECTURES.get(platform.machine())
    if sys.platform != "linux" or known is None or sys.maxsize < 2**32:
        return b""
    column, architecture = known
    steps = [(_LOAD, 0, 0, _ARCHITECTURE), (_IF_EQUAL, 1, 0, architecture), (_RETURN, 0, 0, _KILL)]
    steps.append((_LOAD, 0, 0, _NUMBER))
    steps += _if_among([numbers[column] for numbers in _ALLOWED.values()], _ALLOW)
    steps += _if_among([numbers[column] for numbers in _FATAL.values()], _KILL)
    for call, commands in _ALLOWED_COMMANDS.items():
        inner = [(_LOAD, 0, 0, _SECOND_ARGUMENT), *_if_among(list(commands), _ALLOW)]
        steps += [(_IF_EQUAL, 0, len(inner) + 1, call[column]), *inner, (_RETURN, 0, 0, _REFUSE)]
    steps.append((_RETURN, 0, 0, _REFUSE))
    return b"".join(struct.pack("HBBI", *step) for step in steps)


def _if_among(values: list[int | None], verdict: int) -> list[Step]:
    *others, last = (value for value in values if value is not None)
    jumps = [(_IF_EQUAL, len(others) - i, 0, value) for i, value in enumerate(others)]
    return [*jumps, (_IF_EQUAL, 0, 1, last), (_RETURN, 0, 0, verdict)]
