"""Progress of long work."""

import sys
from typing import Any

from tqdm import tqdm


def progress_bar(description: str, total: int | None = None, **style: Any) -> tqdm:
    """On a terminal it is redrawn in place; elsewhere only long work prints, once a minute."""
    quiet = {"delay": 1} if sys.stderr.isatty() else {"delay": 60, "mininterval": 60, "maxinterval": 60}
    return tqdm(desc=f"  {description}", total=total, leave=False, **quiet, **style)
