#!/usr/bin/env bash
# Prints the prefix codes of version 2, fitted to the built-in scenes: schema/codes-v2.txt, exactly.
# Usage: scripts/fit_codes.sh SNAPWIRE > FILE
set -euo pipefail
snapwire=${1:?give the path of the snapwire command}
traces=$(mktemp -d)
trap 'rm -r "$traces"' EXIT

record() { "$snapwire" record --scene "$1" --rate "$2" --seed 7 "${@:3}" "$traces/$1-$2.jsonl"; }
for run in balls:60 debris:60 debris:30 cubes:60 cubes:30 ragdolls:60 walkers:60 platforms:60 pit2d:60; do
    record "${run%:*}" "${run#*:}"
done
for rate in 30 60; do
    record derby "$rate" --seconds 120
done
cargo run --quiet --release --manifest-path "$(dirname "$0")/../tools/fit/Cargo.toml" -- "$traces"
