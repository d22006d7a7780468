"""Timing whole processes. Linux and macOS."""

import os
import resource
import subprocess
import sys
import tempfile
import threading
import time
from contextlib import suppress
from typing import NamedTuple

import psutil

CURATE = (sys.executable, "-m", "curate")


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    megabytes: float
    """The peak of the process and its children together; pages that they share count for each."""

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def measure(*words, exit_codes=(0,)):
    """Run a command to its end, and say what it cost."""
    peak, ended = [0], threading.Event()

    def watch(pid):
        while not ended.wait(0.1):
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                peak[0] = max(peak[0], sum(member.memory_info().rss for member in family))

    with tempfile.TemporaryFile() as log:
        started = time.perf_counter()
        process = subprocess.Popen(list(map(str, words)), stdout=log, stderr=log)
        threading.Thread(target=watch, args=(process.pid,), daemon=True).start()
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - started
        ended.set()
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode not in exit_codes:
            log.seek(0)
            sys.exit(f"{words} failed:\n{log.read().decode(errors='replace')[-3000:]}")
    # A child's own figure starts from that of this process, so it counts only where it is greater.
    inherited = usage.ru_maxrss <= resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    own = 0 if inherited else usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(seconds, usage.ru_utime + usage.ru_stime, max(own, peak[0]) / 2**20)


def print_row(*cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def print_header(*cells):
    print_row(*cells)
    print("|" + "---|" * len(cells))
