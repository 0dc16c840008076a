"""Progress of long work."""

import sys
import threading
from collections.abc import Iterable, Iterator, Sized
from typing import Any, TypeVar

from tqdm import tqdm

Item = TypeVar("Item")


class _Bar(tqdm):
    """tqdm's own lock is one between processes, for which Python starts a helper process on macOS and from 3.14."""


_Bar.set_lock(threading.RLock())


def progress_bar(description: str, total: int | None = None, **style: Any) -> tqdm:
    """On a terminal it is redrawn in place; elsewhere only long work prints, twice a minute."""
    quiet = {"delay": 1} if sys.stderr.isatty() else {"delay": 30, "mininterval": 30, "maxinterval": 30}
    return _Bar(desc=f"  {description}", total=total, leave=False, **quiet, **style)


def counted(items: Iterable[Item], description: str) -> Iterator[Item]:
    with progress_bar(description, len(items) if isinstance(items, Sized) else None) as bar:
        for item in items:
            yield item
            bar.update()
