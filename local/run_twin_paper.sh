#!/usr/bin/env bash
# Every experiment of the twin paper: the recipe with the paper's settings, then the analysis, in EXP/paper.
# It takes run.sh's options, such as --corpus libri, and resumes as run.sh does.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
options=(--config "$root/conf/twin_paper.conf" --exp "$root/exp/twin_paper" "$@")
"$root/run.sh" "${options[@]}"
exec "$root/local/analyse_twin_paper.py" "${options[@]}"
