#!/usr/bin/env bash
# Kaldi's side of local/benchmark_kaldi.py: Kaldi's own programs, with the settings of its sid/ scripts.
# usage: kaldi_reference.sh KALDI_BIN FOLDER JOBS GAUSSIANS RANK LDA_DIM
# FOLDER holds wav.scp, trials, and SET/segments.JOB and SET/utt2spk for each set. It gets timing.tsv and scores/.
set -euo pipefail

export PATH="$1:$PATH" OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 LC_ALL=C
CDPATH='' cd "$2"
jobs=$3 gaussians=$4 rank=$5 lda_dim=$6
tests="test_10s test_5s test_3s"
sets="long short enroll $tests"

in_jobs() {
  local job pids=''
  for job in $(seq "$jobs"); do
    "$@" "$job" &
    pids="$pids $!"
  done
  for job in $pids; do wait "$job"; done
}

timed() {
  local started=$SECONDS
  "$2"
  printf '%s\t%s\n' "$1" $((SECONDS - started)) >>timing.tsv
}

# The scripts redo the normalisation in every pass. Storing it once is faster, and so kinder to Kaldi.
features_job() {
  for set in $sets; do
    extract-segments scp:wav.scp "$set/segments.$1" ark:- |
      compute-mfcc-feats --num-ceps=20 --low-freq=20 --high-freq=-400 ark:- ark:- |
      copy-feats --compress=true ark:- "ark:$set/mfcc.$1"
    compute-vad --vad-energy-threshold=5.5 --vad-energy-mean-scale=0.5 "ark:$set/mfcc.$1" "ark:$set/vad.$1"
    add-deltas --delta-window=3 "ark:$set/mfcc.$1" ark:- |
      apply-cmvn-sliding --norm-vars=false --center=true --cmn-window=300 ark:- ark:- |
      select-voiced-frames ark:- "ark,o:$set/vad.$1" "ark:$set/feats.$1"
  done
}
features() { in_jobs features_job; }

select_job() {
  subsample-feats --n=5 "ark:short/feats.$1" "ark:fifth.$1"
  gmm-gselect --n=30 ubm "ark:fifth.$1" "ark:gselect.$1"
}
ubm_job() { gmm-global-acc-stats "--gselect=ark,o:gselect.$1" ubm "ark:fifth.$1" "ubm_acc.$1"; }
ubm() {
  gmm-global-init-from-feats --num-threads="$jobs" --num-frames=500000 --num-iters=20 --min-gaussian-weight=0.0001 \
    --num-gauss="$gaussians" --num-gauss-init=$((gaussians / 2)) "ark:cat short/feats.*|" ubm
  in_jobs select_job
  for _ in 1 2 3 4; do
    in_jobs ubm_job
    gmm-global-sum-accs - ubm_acc.* | gmm-global-est --remove-low-count-gaussians=false ubm - ubm.next
    mv ubm.next ubm
  done
}

alignment_job() {
  for set in $sets; do gmm-global-get-post --n=20 --min-post=0.025 ubm "ark:$set/feats.$1" "ark:$set/post.$1"; done
}
alignment() { in_jobs alignment_job; }

extractor_job() { ivector-extractor-acc-stats --num-threads=1 extractor "ark:short/feats.$1" "ark,o:short/post.$1" "acc.$1"; }
extractor() {
  gmm-global-to-fgmm ubm - | ivector-extractor-init --ivector-dim="$rank" --use-weights=false - extractor
  for _ in 1 2 3 4 5; do
    in_jobs extractor_job
    ivector-extractor-sum-accs acc.* summed
    ivector-extractor-est --num-threads="$jobs" extractor summed extractor.next
    mv extractor.next extractor
  done
}

extraction_job() {
  ivector-extract extractor "ark:cat */feats.$1|" "ark,o:cat */post.$1|" "ark,scp:ivectors.$1,ivectors.$1.scp"
}
extraction() {
  in_jobs extraction_job
  for set in $sets; do grep -h "^$set-" ivectors.*.scp >"$set/ivector.scp"; done
}

# prepared SET TRAINING_SET [lda]: centred, perhaps projected, and length-normalised.
prepared() {
  local project=''
  if [ $# -gt 2 ]; then project="transform-vec $2/lda ark:- ark:- |"; fi
  echo "ark:ivector-subtract-global-mean $2/mean scp:$1/ivector.scp ark:- | $project ivector-normalize-length ark:- ark:- |"
}
back_ends() {
  mkdir -p scores
  for set in long short; do
    ivector-mean "scp:$set/ivector.scp" "$set/mean"
    ivector-compute-lda --dim="$lda_dim" --total-covariance-factor=0.1 "$(prepared $set $set)" "ark:$set/utt2spk" "$set/lda"
    ivector-compute-plda "ark:$set/spk2utt" "$(prepared $set $set lda)" "$set/plda"
  done
  for test in $tests; do
    sed "s/ / $test-/; s/^/enroll-/" trials >pairs
    for set in long short; do
      ivector-plda-scoring "$set/plda" "$(prepared enroll $set lda)" "$(prepared "$test" $set lda)" pairs "scores/plda-$set.$test"
    done
    ivector-compute-dot-products pairs "$(prepared enroll long)" "$(prepared "$test" long)" "scores/cosine.$test"
    ivector-compute-dot-products pairs "$(prepared enroll long lda)" "$(prepared "$test" long lda)" "scores/lda-cosine.$test"
  done
}

printf 'group\tseconds\n' >timing.tsv
timed features features
timed ubm ubm
timed alignment alignment
timed extractor extractor
timed extraction extraction
timed rest back_ends
