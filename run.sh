#!/usr/bin/env bash
# The recipe, from audio to error rates. See ./run.sh --help.
#
# Every step gets the whole command line and does only what is missing or out of date. With --stage N, the steps
# before N just check that they are up to date, and the others are redone.
set -euo pipefail

root=$(CDPATH='' cd "$(dirname "$0")" && pwd)
. "$root/path.sh"
. "$root/cmd.sh"

case " $* " in *" --help "* | *" -h "*) exec "$root/steps/configure.py" --help ;; esac
exp='' stop_stage='' planned='' missing_extra=''
assignments=$("$root/steps/configure.py" "$@")
eval "$assignments"
[ -z "$missing_extra" ] || twinvox_install_extra "$missing_extra"
options=("$@")
exec 9>>"$exp/.twinvox/lock" # the first step locks it; it stays locked while this shell or any of its jobs lives

stop() {
  trap '' INT TERM HUP
  if [ -n "${child:-}" ]; then kill "$child" 2>/dev/null || true; fi
  wait
  command=("$0" ${options[@]+"${options[@]}"})
  echo "Stopped. Finished work is kept; to go on, run: $(printf '%q ' "${command[@]}")" >&2
  exit "$1"
}
trap 'stop 130' INT TERM HUP

# step STAGE SCRIPT: list it if this experiment's extractor and back ends call for it; twinvox/recipe/plan.py decides.
steps=()
step() {
  [ "$1" -le "$stop_stage" ] || return 0
  case " $planned " in *" $(basename "$2" .py) "*) ;; *) return 0 ;; esac
  steps+=("$root/$2")
}

# Stage 0: the network, if --extractor names one, the speech detector, and the lists.
step 0 steps/fetch_network.py
step 0 steps/fetch_detector.py
for corpus in "$root"/local/make_*.py; do step 0 "local/${corpus##*/}"; done
step 0 steps/prepare_data.py

# Stages 1 to 3: the front end.
step 1 steps/compute_mfcc.py
step 2 steps/compute_vad.py
step 3 steps/warp_features.py

# Stages 4 to 6: UBM, total variability, i-vectors.
step 4 steps/train_ubm.py
step 5 steps/align.py
step 5 steps/train_extractor.py
step 6 steps/extract_ivectors.py

# In place of stages 1 to 6: the embeddings that --vectors names, a network, or the extractor of --model.
step 0 steps/import_vectors.py
step 2 steps/find_prompts.py
step 5 steps/check_precision.py
step 6 steps/embed_audio.py

# Stage 6, with either extractor: some of the training voices again, in simulated places.
step 6 steps/simulate_places.py

# Stages 7 and 8: each system's transforms, scorer and calibration.
step 7 steps/train_transforms.py
step 8 steps/train_backends.py

# Stage 9: scores.
step 9 steps/score_trials.py

# Stage 10: the model, the error rates and the report.
step 10 steps/export_model.py
step 10 steps/compute_metrics.py
step 10 steps/make_report.py

# In the background, since bash handles signals only while it waits.
"$root/utils/run_steps.py" "${steps[@]}" -- ${options[@]+"${options[@]}"} &
child=$!
wait "$child" || stop $?
