"""Measure a job at its usual size and at ten times that. Needs Linux."""

import ctypes
import gc
import multiprocessing
import re
import time
from pathlib import Path

from timing import duration, heading, row


def growth_heading():
    heading("Job", "Sizes", "CPU time", "Growth", "Memory taken", "Growth", "The job needs")


def tenfold(job, prepare, size, unit, needs):
    """Print a row. `prepare(size)` builds the input and returns the call to be measured.

    `needs` says in words how time and memory must grow for any method of this kind.
    """
    (time1, memory1), (time10, memory10) = (_in_a_child(prepare, size, n) for n in (1, 10))
    row(
        job,
        f"{size:,} and {10 * size:,} {unit}",
        f"{duration(time1)}, {duration(time10)}",
        f"{time10 / time1:.1f}x",
        f"{memory1:,.0f}, {memory10:,.0f} MB",
        f"{memory10 / memory1:.1f}x" if memory1 >= 1 else "",
        needs,
    )


def _in_a_child(prepare, size, factor):
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(_measure(prepare, size, factor)))
    child.start()
    sender.close()
    measured = receiver.recv()
    child.join()
    return measured


def _measure(prepare, size, factor):
    prepare(size)()  # Imports and compilation are not the job.
    call = prepare(size * factor)
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # The peak starts again from here.
    before, started = _megabytes("VmRSS"), time.process_time()
    call()
    times, memory = [time.process_time() - started], max(_megabytes("VmHWM") - before, 0)
    for _ in range(2):
        started = time.process_time()
        call()
        times.append(time.process_time() - started)
    return min(times), memory


def _megabytes(name):
    return int(re.search(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) / 1000
