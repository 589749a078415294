"""The script inside the sandbox. It reads a job as JSON and prints each program's outcomes.

It runs no generated code itself, not even through the compiler, so every fork of it starts clean.
The job brings the source of `harness`, which each fork uses to run its pair.
"""

import ctypes
import gc
import json
import math
import mmap
import os
import random
import resource
import signal
import sys
from contextlib import suppress
from types import ModuleType
from typing import Any

_PRELOADED = "bisect", "collections", "copy", "functools", "heapq", "re", "string", "typing"
_OPEN_FILES = 32
_TOKEN_BYTES, _REASON_BYTES = 16, 120
_SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS, _FILTER_MODE = 4, 22, 38, 2


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))


class Supervisor:
    """Runs one program against one test at a time, each pair in a process of its own."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.seconds: float = job["seconds"]
        self.child, self.job = 0, job
        self.harness = ModuleType("harness")
        exec(job["harness"], vars(self.harness))
        self.harness.run("", "", "assert True", None)  # The first use builds the syntax's types.
        steps = bytes.fromhex(job["filter"])
        self.filter = _Filter(len(steps) // 8, steps) if steps else None
        self.limits = {
            resource.RLIMIT_FSIZE: job["output"],
            resource.RLIMIT_CPU: math.ceil(self.seconds) + 1,
            resource.RLIMIT_CORE: 0,
            resource.RLIMIT_NPROC: 0,
            resource.RLIMIT_NOFILE: _OPEN_FILES,
        }
        if sys.platform == "linux":
            self.limits[resource.RLIMIT_AS] = job["memory"]
            self.libc = ctypes.CDLL(None)
            self.libc.prctl.argtypes = [ctypes.c_int, *[ctypes.c_ulong] * 4]
            self._prctl(_SET_DUMPABLE, 0)  # A crash reporter would ignore RLIMIT_CORE.
            self._prctl(_SET_NO_NEW_PRIVS, 1)
        signal.signal(signal.SIGALRM, self._end_child)

    def outcome(self, program: str, test: str | None) -> str:
        """Return "1" for a pass, "0" for a failure, or whose fault it is that there is neither.

        A pass is a fresh token in shared memory, which no exit code or descriptor can give.
        """
        token = os.urandom(_TOKEN_BYTES)
        with mmap.mmap(-1, _TOKEN_BYTES) as verdict, mmap.mmap(-1, _REASON_BYTES) as reason:
            self.child = os.fork()
            if not self.child:
                leave = os._exit
                try:
                    self._confine()
                    self.harness.run(self.job["prefix"], program, test, self.job["entry_point"])
                    verdict[:] = token
                    leave(0)
                except self.harness.Unjudged as why:
                    reason.write(" ".join(why.args).encode()[:_REASON_BYTES])
                finally:
                    leave(1)
            signal.setitimer(signal.ITIMER_REAL, self.seconds)
            _, status = os.waitpid(self.child, 0)
            self.child = 0
            signal.setitimer(signal.ITIMER_REAL, 0)
            if status == 0 and verdict[:] == token:
                return "1"
            return reason[:].rstrip(b"\0").decode(errors="replace").lstrip("1") or "0"

    def _end_child(self, *_: object) -> None:
        if self.child:
            with suppress(ProcessLookupError):
                os.kill(self.child, signal.SIGKILL)

    def _prctl(self, option: int, first: int, second: int = 0) -> None:
        if self.libc.prctl(option, first, second, 0, 0):
            raise OSError(f"The kernel refused prctl({option}).")

    def _confine(self) -> None:
        sink = _nameless_file()  # In a file, output is subject to RLIMIT_FSIZE.
        os.dup2(sink, 1)
        os.dup2(sink, 2)
        os.close(sink)
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.signal(signal.SIGXFSZ, signal.SIG_DFL)
        for kind, wanted in self.limits.items():
            hard = resource.getrlimit(kind)[1]
            most = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
            resource.setrlimit(kind, (most, most))
        if self.filter is not None:
            self._prctl(_SET_SECCOMP, _FILTER_MODE, ctypes.addressof(self.filter))
        random.seed(0)
        if "numpy.random" in sys.modules:
            sys.modules["numpy.random"].seed(0)


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("output")
    create = getattr(ctypes.CDLL(None), "memfd_create", None)  # Conda's Python leaves it out.
    if create is not None and (descriptor := create(b"output", 0)) >= 0:
        return int(descriptor)
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def main() -> None:
    """Answer the job on standard input."""
    job = json.loads(sys.stdin.buffer.read())
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    sys.path += job["path"]
    for name in (*_PRELOADED, *job["preload"]):
        with suppress(ImportError):
            __import__(name)
    os.environ.clear()
    supervisor = Supervisor(job)
    gc.freeze()
    for program in job["programs"]:
        # A program that hangs while it loads costs one time limit, not one for every test.
        loading = supervisor.outcome(program, None)
        row = [supervisor.outcome(program, t) if loading == "1" else loading for t in job["tests"]]
        sys.stdout.write(json.dumps(row) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
