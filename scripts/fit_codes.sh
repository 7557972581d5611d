#!/usr/bin/env bash
# Prints code lengths fitted to the built-in scenes, as in schema/code-lengths.txt.
# Usage: scripts/fit_codes.sh SNAPWIRE > FILE
set -euo pipefail
snapwire=${1:?give the path of the snapwire command}
traces=$(mktemp -d)
trap 'rm -r "$traces"' EXIT

for run in balls:60 debris:60 debris:30 cubes:60 cubes:30 walkers:60 pit2d:60; do
    "$snapwire" record --scene "${run%:*}" --rate "${run#*:}" --seed 7 "$traces/${run/:/-}.jsonl"
done
cargo run --quiet --release --manifest-path "$(dirname "$0")/../tools/fit/Cargo.toml" -- "$traces"/*.jsonl
