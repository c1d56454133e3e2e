#!/usr/bin/env bash
# Tunes examples/spirals with the gpuherd in the given build folder. Leaves no file and no process.
set -euo pipefail
build=$(readlink -f "$1")
PATH=$build/bin:$PATH
cd "$(dirname "$(readlink -f "$0")")/../examples/spirals"

GPUHERD_HOME=$(mktemp -d)
export GPUHERD_HOME

clean_up() {
  if gpuherd daemon status &>/dev/null; then
    gpuherd cancel --all &>/dev/null || true
    gpuherd daemon stop &>/dev/null
  fi
  rm -rf "$GPUHERD_HOME"
}
trap clean_up EXIT

has_usable_card() {
  gpuherd gpus --json | python3 -c '
import json, sys
sys.exit(not any(card["state"] == "ok" for card in json.load(sys.stdin)["gpus"]))'
}

if has_usable_card; then
  printf '\nUsing the GPUs of this machine.\n\n'
else
  printf '\nNo usable GPU was found, so this runs on the simulated driver, with two cards.\n\n'
  # A daemon keeps the driver that it started with.
  gpuherd daemon stop &>/dev/null
  unset CUDA_VISIBLE_DEVICES
  export GPUHERD_SIM_STATE=$GPUHERD_HOME/cards LD_LIBRARY_PATH=$build/sim${LD_LIBRARY_PATH:+:$LD_LIBRARY_PATH}
  export GPUHERD_LEDGER=$GPUHERD_HOME/ledger # Nobody else has these cards.
  gpuherd-sim init 24G 24G
fi

printf '$ gpuherd gpus\n'
gpuherd gpus
printf '\n$ gpuherd portal\n'
gpuherd portal
printf '\n$ gpuherd sweep sweep.yaml\n'
gpuherd sweep sweep.yaml

if [[ -t 0 && -t 1 ]]; then
  printf '\nThe portal is still open: %s\nPress Enter to end the demo. ' "$(gpuherd portal 2>/dev/null)"
  read -r || true
fi
