#!/usr/bin/env bash
# Every check that needs a GPU: bash tools/gpu_checks.sh DATA_DIR [OUT]
# DATA_DIR is the Kannada-Tulu corpus, as recipes/kn_tulu_pos.sh takes it.
# Run it again after an interruption: finished steps are kept, and training resumes.
set -euo pipefail

ROOT=$(cd "$(dirname "$0")/.." && pwd)
[ -f "${1:-}/train.kn" ] || { echo "error: give a DATA_DIR that holds train.kn" >&2; exit 2; }
DATA=$1 RESULTS=${2:-runs/gpu}

if [ "${LOWRES_SETUP:-}" != no ]; then
  bash "$ROOT/tools/setup.sh" dev
  PATH=$ROOT/.venv/bin:$PATH
fi
export CUDA_VISIBLE_DEVICES=${CUDA_VISIBLE_DEVICES:-0}  # the paper's batch is one card's
# Without a GPU the tests would skip, and that would look like a pass.
card=$(python -c 'import torch; print(torch.cuda.get_device_name())' 2>/dev/null) ||
  { echo "error: torch finds no GPU; these checks need one, and a CUDA build of torch" >&2; exit 2; }
mkdir -p "$RESULTS"

# step NAME COMMAND...: keeps the output of a command that succeeds.
step() {
  local result=$RESULTS/$1.txt
  echo "== $1, on $card"
  if [ -e "$result" ]; then
    cat "$result"
  else
    { echo "$card"; "${@:2}"; } | tee "$result.partial"
    mv "$result.partial" "$result"
  fi
}

# Each architecture in half precision: a finite, falling loss, then decoding on the GPU and a CPU.
step tests python -m pytest -q "$ROOT/tests/test_models.py" -k cuda

lowres prepare -s kn -t tcy --train "$DATA/train" --factors none --out "$RESULTS/data"
step speed python "$ROOT/tools/benchmarks/architectures.py" "$RESULTS/data" \
  --updates 200 --sentences 2000 --fp16

# The Kannada paper's 10,000 updates, with and without tags.
step paper env OUT="$RESULTS/paper" LOWRES_SETUP=no bash "$ROOT/recipes/kn_tulu_pos.sh" --paper "$DATA"
