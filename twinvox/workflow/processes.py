"""Processes on this machine: how many can run, and how to see that none outlives its run."""

import functools
import os
import signal
import threading
import time
from contextlib import suppress

import psutil

GRACE_SECONDS = 5


def usable_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def stop_children() -> None:
    children = psutil.Process().children(recursive=True)
    for stop in (psutil.Process.terminate, psutil.Process.kill):
        for child in children:
            with suppress(psutil.NoSuchProcess):
                stop(child)
        deadline = time.monotonic() + GRACE_SECONDS
        while (children := [child for child in children if _is_alive(child)]) and time.monotonic() < deadline:
            time.sleep(0.02)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def ending(status: int) -> str:
    """For the last line of a job's log."""
    return f"killed by signal {-status}" if status < 0 else f"ended with status {status}"


@functools.cache  # one watcher serves all the steps of a process
def end_with_parent() -> None:
    """kill -9 gives a parent no chance to stop its children, so they watch for it."""
    parent = os.getppid()

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        stop_children()
        os.kill(os.getpid(), signal.SIGKILL)

    threading.Thread(target=watch, daemon=True).start()
