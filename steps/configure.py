#!/bin/sh
"""exec" "$(dirname "$0")/../utils/python" "$0" "$@"

Check run.sh's options, and print as shell assignments the few that run.sh itself needs.
"""

import shlex
import sys
from pathlib import Path

from twinvox.errors import run_command
from twinvox.network import extra
from twinvox.recipe.configuration import option_help, resolve
from twinvox.recipe.layout import RESERVED
from twinvox.recipe.plan import plan_of
from twinvox.workflow.experiment import Experiment

ROOT = Path(__file__).resolve().parents[1]
USAGE = """usage: ./run.sh                                       a demo on synthetic voices
       ./run.sh --corpus libri [--corpus-dir DIR]     real speech
       ./run.sh --train DIR --enroll DIR --test DIR --trials FILE [--local-train DIR]
       ./run.sh --local-train DIR                     calls with no speaker labels
       ./run.sh ... --extractor campplus              a pretrained network in place of i-vectors
       ./run.sh --vectors NAME --enroll DIR --test DIR --trials FILE [--train DIR]
       ./run.sh --model DIR --enroll DIR --test DIR --trials FILE
       ./run.sh --stage N [--stop-stage M] --exp DIR

Options, as --name value or --name=value; the defaults in brackets are those of conf/:"""


def main() -> None:
    if {"-h", "--help"} & set(sys.argv):
        print(USAGE, option_help(ROOT), sep="\n")
        return
    settings, _ = resolve(sys.argv[1:], ROOT)
    exp = Experiment(settings.exp)
    exp.create(RESERVED)
    plan = plan_of(settings, exp)
    values = {"exp": exp.folder, "stop_stage": settings.stop_stage, "planned": " ".join(plan.steps)}
    values["missing_extra"] = "neural" if plan.extraction.runs_a_network and not extra.is_installed() else ""
    for name, value in values.items():
        print(f"{name}={shlex.quote(str(value))}")


if __name__ == "__main__":
    run_command(main)
