#!/usr/bin/env bash
# Every experiment of the local paper: the recipe with the paper's settings, then the analysis, in EXP/paper.
# It takes run.sh's options, such as --corpus libri, and resumes as run.sh does.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "$0")/.." && pwd)
options=(--config "$root/conf/local_paper.conf" --exp "$root/exp/local_paper" "$@")
"$root/run.sh" "${options[@]}"
exec "$root/local/analyse_local_paper.py" "${options[@]}"
