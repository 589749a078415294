"""The script inside the sandbox. It reads a job as JSON and prints each program's row.

It runs no generated code itself, not even through the compiler, so every fork of it starts clean.
Only the standard library is in reach.
"""

import ast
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
import textwrap
from contextlib import suppress
from types import CodeType, ModuleType
from typing import Any

_PRELOADED = "bisect", "collections", "copy", "functools", "heapq", "re", "string", "typing"
_OPEN_FILES = 32
_TOKEN_BYTES = 16
_SET_DUMPABLE, _SET_SECCOMP, _SET_NO_NEW_PRIVS, _FILTER_MODE = 4, 22, 38, 2


class _Filter(ctypes.Structure):
    _fields_ = (("length", ctypes.c_ushort), ("steps", ctypes.c_char_p))


class Supervisor:
    """Runs one program against one test at a time, each pair in a process of its own."""

    def __init__(self, job: dict[str, Any]) -> None:
        self.seconds: float = job["seconds"]
        self.child = 0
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

    def passes(self, program: str, test: str) -> bool:
        """A pass is a fresh token in shared memory, which no exit code or descriptor can give."""
        token = os.urandom(_TOKEN_BYTES)
        with mmap.mmap(-1, _TOKEN_BYTES) as verdict:
            self.child = os.fork()
            if not self.child:
                leave = os._exit
                try:
                    self._confine()
                    _run(program, test)
                    verdict[:] = token
                    leave(0)
                finally:
                    leave(1)
            signal.setitimer(signal.ITIMER_REAL, self.seconds)
            _, status = os.waitpid(self.child, 0)
            self.child = 0
            signal.setitimer(signal.ITIMER_REAL, 0)
            return status == 0 and verdict[:] == token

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


def _nameless_file() -> int:
    if hasattr(os, "memfd_create"):
        return os.memfd_create("output")
    create = getattr(ctypes.CDLL(None), "memfd_create", None)  # Conda's Python leaves it out.
    if create is not None and (descriptor := create(b"output", 0)) >= 0:
        return int(descriptor)
    import tempfile

    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


def _run(program: str, test: str) -> None:
    # All is looked up and compiled first, since the program may replace any built-in.
    execute, flush, module = exec, sys.stdout.flush, ModuleType("program")
    sys.modules[module.__name__] = module
    scope = vars(module)
    for code in compile(program, "<program>", "exec"), _compiled_test(test):
        execute(code, scope)
    flush()


def _compiled_test(source: str) -> CodeType:
    """Left as they are, `f(1) == 2` and `def test_f(): ...` would pass whatever `f` does."""
    tree = ast.parse(textwrap.dedent(source), "<test>")
    named = {
        node.id
        for top in tree.body
        if not isinstance(top, ast.Assert)
        for node in ast.walk(top)
        if isinstance(node, ast.Name)
    }
    for place, top in enumerate(list(tree.body)):
        if isinstance(top, ast.Expr) and isinstance(top.value, ast.Compare):
            tree.body[place] = ast.copy_location(ast.Assert(top.value, None), top)
        elif isinstance(top, ast.FunctionDef) and top.name[:4] == "test" and top.name not in named:
            tree.body += ast.parse(f"{top.name}()").body
    return compile(tree, "<test>", "exec")


def main() -> None:
    """Answer the job on standard input."""
    job = json.loads(sys.stdin.buffer.read())
    nothing = os.open(os.devnull, os.O_RDONLY)
    os.dup2(nothing, 0)
    os.close(nothing)
    os.environ.clear()
    for name in _PRELOADED:
        __import__(name)
    _compiled_test("assert True")  # The first use builds the syntax tree's types.
    supervisor = Supervisor(job)
    gc.freeze()
    for program in job["programs"]:
        # A program that hangs while it loads costs one time limit, not one for every test.
        loads = supervisor.passes(program, "")
        row = ("01"[loads and supervisor.passes(program, test)] for test in job["tests"])
        sys.stdout.write("".join(row) + "\n")
        sys.stdout.flush()


if __name__ == "__main__":
    main()
