"""The exit codes, which scripts rely on."""

from enum import IntEnum


class Exit(IntEnum):
    """Why a command ended. The last two follow the shell's convention for signals."""

    ANSWERED = 0
    FOUND_WANTING = 1
    BAD_INPUT = 2
    LIMIT = 3
    INTERRUPTED = 130
    BROKEN_PIPE = 141
