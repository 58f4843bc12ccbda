"""Measurements of time and memory. Those of memory need Linux."""

import math
import re
import time
from pathlib import Path


def fastest(call, seconds):
    """The result of `call` and its shortest time, over as many runs as fill `seconds`."""
    shortest, end = math.inf, time.perf_counter() + seconds
    while (start := time.perf_counter()) < end:
        result = call()
        shortest = min(shortest, time.perf_counter() - start)
    return result, shortest


def process_memory(field):
    """A field of /proc/self/status, in bytes."""
    return 1024 * int(re.search(rf"{field}:\s+(\d+)", Path("/proc/self/status").read_text())[1])


def added_peak(call):
    """The result of `call`, and how far resident memory rose while it ran."""
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = process_memory("VmRSS")
    result = call()
    return result, process_memory("VmHWM") - before


def memory_budget(rows, columns):
    """The bytes that a fit may use beyond X and the tree."""
    return rows * columns + 32 * rows + 64 * 2**20
