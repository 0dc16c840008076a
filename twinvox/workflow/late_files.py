"""Wait for what another machine has written. An NFS client may remember for a minute that a file is not there."""

import os
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

PATIENCE_SECONDS = 90
LONGEST_PAUSE_SECONDS = 2


def _refresh(folder: Path) -> None:
    """Opening a folder makes the client ask the server whether it has changed."""
    with suppress(FileNotFoundError):
        os.listdir(folder)


def wait_for(paths: Iterable[Path], has_arrived: Callable[[Path], bool] = Path.exists) -> None:
    """Until all have arrived, or patience has run out."""
    started, awaited = time.monotonic(), list(paths)
    while awaited := [path for path in awaited if not has_arrived(path)]:
        if (waited := time.monotonic() - started) > PATIENCE_SECONDS:
            return
        for folder in sorted({folder for path in awaited for folder in path.parents[:3]}):
            _refresh(folder)
        time.sleep(min(0.05 + waited / 10, LONGEST_PAUSE_SECONDS))
