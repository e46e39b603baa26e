#!/usr/bin/env bash
# Trains a network once for each change to its training, and compares them on the valid set.
#   bash tools/ablation.sh DATA_DIR SRC TGT UPDATES [FAIRSEQ-TRAIN OPTIONS FOR ALL]
# Each variant does the same work, so R-Drop, which runs each batch twice, gets half the updates.
set -euo pipefail
[ $# -ge 4 ] || { echo "usage: bash $0 DATA_DIR SRC TGT UPDATES [OPTION...]" >&2; exit 2; }
DATA=$1 SRC=$2 TGT=$3 UPDATES=$4 OUT=${OUT:-runs/ablation/$2-$3}
shared=("${@:5}")
mkdir -p "$OUT/valid"

# variant NAME [OPTION...]
variant() {
  lowres train -s "$SRC" -t "$TGT" --train "$DATA/train" --valid "$DATA/valid" --system neural \
    --out "$OUT/$1" -- --max-update "$UPDATES" ${shared[@]+"${shared[@]}"} "${@:2}"
  lowres translate "$OUT/$1" -i "$DATA/valid.$SRC" -o "$OUT/valid/$1"
}

variant base --dropout 0.2
variant dropout-0.1 --dropout 0.1
variant no-dropout --dropout 0 --subword-dropout 0
variant r-drop --dropout 0.2 --rdrop 2.5 --max-update $((UPDATES / 2))
variant no-splicing --dropout 0.2 --splice-ratio 0

lowres score --lang "$TGT" --ref "$DATA/valid.$TGT" --metrics bleu,chrf --sacrebleu-defaults \
  --baseline base -- "$OUT"/valid/*
