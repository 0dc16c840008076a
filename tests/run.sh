#!/usr/bin/env bash
# Run all tests; arguments go to pytest. Tests that need something more skip, and say what:
#   TWINVOX_SPEECH   a folder with LibriSpeech/ and speechocean762/
#   TWINVOX_CAMPPLUS 3D-Speaker's CAM++, as an ONNX file
#   TWINVOX_SILERO   Silero's speech detector, as an ONNX file
#   TWINVOX_KALDI    the folder of Kaldi's programs
#   ffmpeg, sox, chromium with chromedriver, and, for root, Slurm with munge
set -euo pipefail

CDPATH='' cd "$(dirname "$0")/.."
. ./path.sh
if ! "$twinvox_python" -c 'import hypothesis, kaldi_native_fbank, llreval, onnx, pyannote.metrics, pytest, selenium, sklearn, xdist' 2>/dev/null; then
  echo "Installing the tests' packages." >&2
  twinvox_pip '.[dev]'
fi
# Each worker runs whole recipes, so each gets one thread.
OPENBLAS_NUM_THREADS=1 OMP_NUM_THREADS=1 exec "$twinvox_python" -m pytest -n auto --maxprocesses 4 --dist worksteal "$@"
