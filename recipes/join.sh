#!/usr/bin/env bash
# Joins a recipe that was given --distributed-init-method, and trains each of its rows with it.
#   bash recipes/join.sh OUT RANK
set -euo pipefail
[ $# = 2 ] && [ -f "$1/call" ] || { echo "error: give the OUT of a running recipe, and a RANK" >&2; exit 2; }
[ "${LOWRES_SETUP:-}" = no ] || PATH=$(dirname "$0")/../.venv/bin:$PATH

finished=''
while sleep 1; do
  # A name for the call, then the arguments of fairseq-train.
  call=()
  while IFS= read -r -d '' word; do call+=("$word"); done <"$1/call"
  [[ ${call[0]} != *" end" ]] || exit 0
  if [ ${#call[@]} -gt 1 ] && [ "${call[0]}" != "$finished" ]; then
    fairseq-train "${call[@]:1}" --distributed-rank "$2"
    finished=${call[0]}
  fi
done
