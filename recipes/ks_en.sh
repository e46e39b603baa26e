#!/usr/bin/env bash
# Kashmiri to English: an LSTM, an LSTM with attention, a Transformer, rules and SMT.
# DATA_DIR holds train.ks and train.en, and valid.* and test.* if the corpus is split.
# `lowres download ks-en --out DATA_DIR` fetches an open one.
# 6,200 pairs take about 50 minutes on a CPU; MINUTES bounds that. --paper needs a GPU.

SRC=ks TGT=en SPLIT=90/5/5
source "$(dirname "${BASH_SOURCE[0]}")/common.sh"

lowres prepare "${CORPUS[@]}" ${PAPER:+--profile kashmiri-english --vocab-size 15000 10000} --out "$OUT/data"

paper="--no-share-embeddings --subword-dropout 0 --optimizer adam
  --max-epoch 50 --patience 3 --no-epoch-checkpoints"
adam="--adam-betas (0.9,0.98) --adam-eps 1e-9 --label-smoothing 0.1"

for row in lstm-attention transformer lstm; do
  begin_row $row || continue
  case $row in
    lstm)
      arch=lowres_lstm small="$SMALL_RNN --reverse-source"
      own="$adam --batch-size 64 --truncate 230 --clip-norm 1
        --lr-scheduler fixed --lr 1e-4 --force-anneal 11 --lr-shrink 0.9" ;;
    lstm-attention)
      arch=lowres_lstm_attention small=$SMALL_RNN
      own="--batch-size 32 --truncate 60 --lr-scheduler fixed --lr 1e-3 --teacher-forcing-ratio 0.5" ;;
    transformer)
      # The original Transformer's schedule, which peaks at 1 / sqrt(512 * 4000).
      arch=lowres_transformer_base small=$SMALL_TRANSFORMER
      own="$adam --post-norm --batch-size 32 --truncate 230
        --lr-scheduler inverse_sqrt --lr 0.000698771 --warmup-updates 4000 --warmup-init-lr 0" ;;
  esac
  if [ -n "$PAPER" ]; then
    options="$paper $own $HARDWARE $MORE"
  else
    arch=${arch%_base}
    options=$(plan "$OUT/data" $arch $small)  # has --fp16 if there is a GPU
  fi
  fairseq-train "$OUT/data" "${PLUGIN[@]}" --arch $arch \
    --criterion lowres_label_smoothed_cross_entropy \
    $options --save-dir "$DIR/checkpoints" | keep_log
  fairseq-generate "$OUT/data" "${PLUGIN[@]}" --path "$DIR/checkpoints/checkpoint_best.pt" \
    --gen-subset test --beam 5 --max-tokens 4096 2>&1 >"$DIR/generate.txt" | hide_log
  end_row "$OUT/data"
done

other_rows "$OUT/data" ${PAPER:+--profile kashmiri-english}

main_table "$OUT/data"
table "Table 4: all metrics" "$OUT/data" --samples 0 \
  --metrics bleu1,bleu2,bleu3,bleu4,gleu,rouge1,rouge2,chrf,chrf++
table "Table 5: paired bootstrap" "$OUT/data" --metrics bleu --all-pairs
table "Table 8: by sentence length" "$OUT/data" --metrics bleu4 --by length --samples 0
if [ -e "$OUT/data/text/test.domain" ]; then
  table "Table 9: by domain" "$OUT/data" --metrics bleu4 --by domain --samples 0
else
  printf '\nTable 9, by domain, needs train.domain or test.domain in DATA_DIR.\n'
fi
report "$OUT/data" --baseline transformer
closing_note
