#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Run steps one after another in one Python, which saves each a third of a second.

usage: run_steps.py SCRIPT... -- OPTION...
"""

import gc
import sys
from pathlib import Path

from twinvox.errors import InputError, purpose, run_command
from twinvox.workflow.scripts import run_script


def main() -> None:
    words = sys.argv[1:]
    if "--" not in words:
        if not {"-h", "--help"} & set(words):
            raise InputError("write -- after the last script.")
        print(purpose(__doc__))
        return
    divide = words.index("--")
    for script in words[:divide]:
        run_script(Path(script).resolve(), words[divide + 1 :])
        gc.collect()  # a step's arrays must not weigh on the next


if __name__ == "__main__":
    run_command(main)
