# What the recipes share. A recipe sets SRC, TGT and SPLIT, then sources this file.
#
#   bash recipes/RECIPE.sh [--paper] [DATA_DIR] [-- MORE FAIRSEQ-TRAIN OPTIONS]
#
# OUT=DIR          where the results go (default: runs/RECIPE/DATA_DIR's name)
# MINUTES=N        bounds the training of each row, except under --paper
# BEST=yes         adds a row for `lowres train --system best`
# LOWRES_SETUP=no  uses the commands on PATH instead of setting up .venv
set -euo pipefail

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)

fail() {
  echo "error: $*" >&2
  exit 2
}

PAPER='' DATA='' MORE=''
while [ $# -gt 0 ]; do
  case $1 in
    --paper) PAPER=yes ;;
    --) shift; MORE=$*; break ;;
    -h | --help) sed -n 's/^# \{0,1\}//p; /^$/q' "$0" | tail -n +2; sed -n '3,8s/^# \{0,1\}//p' "${BASH_SOURCE[0]}"; exit ;;
    -*) fail "unknown option $1 (see bash $0 --help)" ;;
    *) [ -z "$DATA" ] || fail "give one DATA_DIR, not both $DATA and $1"; DATA=$1 ;;
  esac
  shift
done
[ -z "$DATA" ] || [ -f "$DATA/train.$SRC" ] || fail "$DATA/train.$SRC does not exist"
[ -z "$PAPER" ] || [ -z "${MINUTES:-}" ] || fail "--paper trains for the paper's own length; unset MINUTES"

if [ "${LOWRES_SETUP:-}" != no ]; then
  bash "$ROOT/tools/setup.sh"
  PATH=$ROOT/.venv/bin:$PATH
  unset PYTHONPATH  # another fairseq there would hide ours
fi

name=sample
[ -z "$DATA" ] || name=$(basename "$(cd "$DATA" && pwd)")
OUT=${OUT:-runs/$(basename "$0" .sh)/$name${REVERSE:+-reverse}${PAPER:+-paper}}
mkdir -p "$OUT/translations"

# A run goes on where it stopped, so it must not take up another run's files.
settings="$(basename "$0") ${PAPER:+--paper} ${MINUTES:+MINUTES=$MINUTES} $MORE"
if compgen -G "$OUT/*/checkpoints/checkpoint*.pt" >/dev/null; then
  [ "$(cat "$OUT/settings")" = "$settings" ] || fail "$OUT was made with other settings; set OUT to a new folder"
else
  rm -f "$OUT"/*/plan "$OUT/updates" "$OUT"/sizes.*
  echo "$settings" >"$OUT/settings"
fi

SAMPLE=''
if [ -z "$DATA" ]; then
  SAMPLE=yes DATA=$OUT/sample
  python "$ROOT/recipes/samples/generate.py" "$SRC" "$TGT" "$DATA"
fi

if [ -n "${REVERSE:-}" ]; then
  read -r SRC TGT <<<"$TGT $SRC"
fi

# The papers do not look for misaligned pairs.
CORPUS=(-s "$SRC" -t "$TGT" --train "$DATA/train" --split "$SPLIT" ${PAPER:+--no-clean})
for split in valid test; do
  [ ! -e "$DATA/$split.$SRC" ] || CORPUS+=("--$split" "$DATA/$split")
done

PLUGIN=(--user-dir "$ROOT/fairseq_lowres" --task factored_translation)

# With several machines, this is rank 0 and tells join.sh on the others what to run.
if [[ $MORE == *--distributed-init-method* ]]; then
  publish() {
    printf '%s\0' "$@" >"$OUT/call.partial"
    mv "$OUT/call.partial" "$OUT/call"
  }
  fairseq-train() {
    publish "$$ $DIR" "$@"
    command fairseq-train "$@"
  }
  trap 'publish "$$ end"' EXIT
  publish "$$ start"
  echo "From this folder on a shared disk, start each other rank with: bash $ROOT/recipes/join.sh $(printf %q "$OUT") RANK" >&2
fi

# Sets TAGS to the options that give the source its factor, and FACTOR to its name.
find_tags() {
  FACTOR=pos TAGS=(--factors pos)
  if [ -n "${TREEBANK:-}" ]; then
    lowres tag train "$TREEBANK" --out "$OUT/tagger"
    TAGS=(--tagger "$OUT/tagger")
  elif [[ -n ${REVERSE:-} || ! -e $DATA/train.pos ]] && ! is_tagged_inline "$DATA/train.$SRC"; then
    echo "The source has no tags, so induced word classes stand in for them." >&2
    FACTOR=classes TAGS=(--factors classes)
  fi
}

is_tagged_inline() {
  awk '{ for (i = 1; i <= NF; i++) bars += $i ~ /.[|]./ ? 1 : -1 } END { exit bars <= 0 }' "$1"
}

# The papers' recurrent sizes are for corpora of 100,000 pairs and a GPU.
SMALL_RNN="--encoder-layers 1 --encoder-embed-dim 256 --encoder-hidden-size 256 --dropout 0.1 --lr 2e-3"
SMALL_TRANSFORMER=''
if [ -n "$SAMPLE" ]; then
  # A sample needs only a fraction of the model and of the training.
  brief="--encoder-embed-dim 96 --max-tokens 512 --max-update 300"
  SMALL_RNN="$SMALL_RNN --encoder-hidden-size 96 --lr 6e-3 $brief"
  SMALL_TRANSFORMER="--encoder-layers 2 --decoder-layers 1 --encoder-ffn-embed-dim 192 $brief"
fi

if [ -n "$PAPER" ]; then  # `lowres plan` decides all this for the other runs
  # fairseq would take every GPU and give each a whole batch, and on several it could not resume.
  HARDWARE="--distributed-world-size 1 --split-batches --load-checkpoint-on-all-dp-ranks"
  [[ " $MORE " =~ \ --(cpu|amp|bf16)\  ]] ||
    HARDWARE+=$(python -c 'import torch; print(" --fp16" * torch.cuda.is_available())')
fi

# plan BIN ARCH [OPTION...]: the default options for this row, kept for a resume.
# The first row fixes the number of updates for all, so the slowest row should come first.
# It also fixes the sizes for the later rows of its architecture.
plan() {
  if [ ! -e "$DIR/plan" ]; then
    local budget=${MINUTES:+--minutes $MINUTES} updates=''
    [ ! -e "$OUT/updates" ] || budget='' updates=$(cat "$OUT/updates")
    touch "$OUT/sizes.$2"
    lowres plan "$1" --arch "$2" $budget -- $(cat "$OUT/sizes.$2") "${@:3}" $MORE $updates >"$DIR/plan.partial" || exit
    grep -oE -e '--((en|de)coder-[a-z-]+|(subword-)?dropout|rdrop|max-tokens|lr) [0-9.e-]+' "$DIR/plan.partial" >"$OUT/sizes.$2"
    grep -oE -e '--max-update [0-9]+' "$DIR/plan.partial" | tail -n 1 >"$OUT/updates"
    mv "$DIR/plan.partial" "$DIR/plan"
  fi
  cat "$DIR/plan"
}

# begin_row NAME: sets DIR, and fails if that row is finished already.
begin_row() {
  ROW=$1 DIR=$OUT/${1//\//-} row_start=$SECONDS
  mkdir -p "$DIR" "$(dirname "$OUT/translations/$ROW")"
  [ ! -e "$OUT/translations/$ROW" ] && echo "== $ROW" >&2
}

# fairseq's whole log goes to a file, and its validation scores to the terminal.
keep_log() {
  tee -a "$DIR/train.log" | while IFS= read -r line; do
    [[ $line != *"| valid |"* ]] || grep -oE '\b(num_updates|loss|accuracy|bleu|chrf) [0-9.]+' <<<"$line" | xargs echo valid: >&2
  done
}

hide_log() {
  grep -vE '^(INFO|DEBUG):' >&2 || true
}

# end_row BIN: leaves the row's model folder and its translation of the test set.
end_row() {
  lowres pack "$1" "$DIR/checkpoints/checkpoint_best.pt" --out "$DIR/model"
  lowres collect "$1" "$DIR/generate.txt" >"$DIR/translation.partial"
  keep_translation
}

keep_translation() {
  mv "$DIR/translation.partial" "$OUT/translations/$ROW"
  echo "$ROW took $((SECONDS - row_start)) s" | tee -a "$OUT/times" >&2
}

# system_row NAME BIN [OPTION...]: a row that `lowres train` makes, on BIN's test set.
system_row() {
  begin_row "$1" || return 0
  lowres train "${CORPUS[@]}" "${@:3}" --out "$DIR/model" >/dev/null
  lowres translate "$DIR/model" -i "$2/text/test.$SRC" -o "$DIR/translation.partial"
  keep_translation
}

# other_rows BIN [OPTION...]: the systems that are not trained by fairseq-train alone.
other_rows() {
  system_row rules "$@" --system rules
  system_row smt "$@" --system smt
  [ -z "${BEST:-}" ] || system_row best "$@" --system best ${MINUTES:+--minutes $MINUTES}
}

# table TITLE BIN [SCORE OPTION...]: every row, beside a copy of the source.
table() {
  printf '\n%s\n\n' "$1"
  local by=(--by none)
  [[ " ${*:3} " != *" --by "* ]] || by=()
  lowres score --data "$2" --copy ${by[@]+"${by[@]}"} "${@:3}" -- "$OUT"/translations/*
}

# main_table BIN [SCORE OPTION...]: a paper's cleaning changes its references, so both kinds count.
main_table() {
  table "Test scores against the raw references, by sacrebleu's defaults" "$@" \
    --metrics bleu,chrf --sacrebleu-defaults
  [ -z "$PAPER" ] || table "Test scores against the paper's cleaned references" "$@" \
    --metrics bleu,chrf --sacrebleu-defaults --ref "$1/text/test.cleaned.$TGT"
}

# report BIN [REPORT OPTION...]
report() {
  lowres report --data "$@" --logs "$OUT"/*/train.log --out "$OUT/report.html" -- "$OUT"/translations/*
}

closing_note() {
  printf '\nModels, translations and report.html are in %s.\n' "$OUT"
  [ -z "$SAMPLE" ] || echo "This was a small model-written sample. It shows the pipeline, not the quality; give a DATA_DIR for that."
}
