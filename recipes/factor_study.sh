#!/usr/bin/env bash
# Do tags help? Each way of giving them is trained with several seeds, for equally many updates.
# DATA_DIR is as for kn_tulu_pos.sh, and SRC=.. TGT=.. name other languages. SEEDS="1 2 3".
# On 2 cores the Kannada paper's corpus takes hours, unless MINUTES bounds each of the 18 runs.

SRC=${SRC:-kn} TGT=${TGT:-tcy} SPLIT=80/10/10
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"
[ -z "$PAPER" ] || fail "the paper has no such study; leave out --paper"

find_tags
variants=(tag-word no-tags-whole-words no-tags "$FACTOR" shuffled-tags)
[ "$FACTOR" = classes ] || variants+=(classes)
for variant in "${variants[@]}"; do
  case $variant in
    tag-word) text=("${TAGS[@]}" --whole-words --fuse-tags) ;;  # the paper's TAG|word
    no-tags-whole-words) text=(--factors none --whole-words) ;;  # what the paper compares it with
    no-tags) text=(--factors none) ;;
    pos) text=("${TAGS[@]}") ;;
    classes) text=(--factors classes) ;;
    shuffled-tags) text=("${TAGS[@]}" --shuffle-tags) ;;  # as many parameters, and no information
  esac
  data=$OUT/data/$variant
  lowres prepare "${CORPUS[@]}" "${text[@]}" --out "$data"
  for seed in ${SEEDS:-1 2 3}; do
    begin_row "$variant/seed$seed" || continue
    options=$(plan "$data" lowres_transformer $SMALL_TRANSFORMER --seed "$seed")
    fairseq-train "$data" "${PLUGIN[@]}" --arch lowres_transformer \
      --criterion lowres_label_smoothed_cross_entropy \
      $options --save-dir "$DIR/checkpoints" | keep_log
    fairseq-generate "$data" "${PLUGIN[@]}" --path "$DIR/checkpoints/checkpoint_best.pt" \
      --gen-subset test --beam 5 --max-tokens 4096 2>&1 >"$DIR/generate.txt" | hide_log
    end_row "$data"
  done
done

main_table "$OUT/data/no-tags" --all-pairs
report "$OUT/data/no-tags" --baseline no-tags
closing_note
