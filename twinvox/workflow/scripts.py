"""Run one of the recipe's scripts inside this Python, which has its libraries loaded already."""

import runpy
import sys
from collections.abc import Sequence
from pathlib import Path


def run_script(script: Path, words: Sequence[str]) -> None:
    """As its command line would. Only a script that fails ends this process."""
    sys.argv[1:] = words
    sys.path.insert(0, str(script.parent))
    try:
        runpy.run_path(str(script), run_name="__main__")
    except SystemExit as end:
        if end.code:
            raise
    finally:
        sys.path.remove(str(script.parent))
