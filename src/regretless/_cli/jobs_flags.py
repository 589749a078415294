"""The flags that share out work. They are apart from `jobs` so that naming them loads nothing."""

import os
from typing import Annotated

from cyclopts import Parameter

from regretless._cli.options import SEARCH
from regretless._core.errors import InputError, whole

Jobs = Annotated[
    int,
    Parameter(group=SEARCH, help="Processes to share the work. The numbers do not depend on it."),
]
Scheduler = Annotated[
    str | None,
    Parameter(group=SEARCH, help="Use the Dask cluster at this address, as in tcp://HOST:8786."),
]

_MOST_JOBS = 61 if os.name == "nt" else 1024


def require_workers(jobs: int, scheduler: str | None) -> None:
    """Refuse flags that name no workers, or two sets of them."""
    if whole("--jobs", jobs, 1, _MOST_JOBS) > 1 and scheduler is not None:
        raise InputError("Give --jobs for this machine or --scheduler for a cluster, not both.")
    # Without an address, Dask would start a cluster or join one that its settings name.
    if scheduler is not None and not scheduler.strip():
        raise InputError("--scheduler is empty. Give an address, as in tcp://HOST:8786.")
