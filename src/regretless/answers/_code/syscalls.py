"""The seccomp filter that generated code runs under: a list of what it may ask of the kernel.

RLIMIT_NPROC does not bind root, and RLIMIT_AS misses memory held in files and queues. With
everything unlisted refused, a test can neither multiply nor leave anything for the next to find.
"""

import platform
import struct
import sys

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


def seccomp_filter() -> bytes:
    """Return the BPF program for this machine, or nothing if there is none."""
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
