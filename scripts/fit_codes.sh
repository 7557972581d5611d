#!/usr/bin/env bash
# Prints the prefix codes of version 2, fitted to the built-in scenes.
#
#   scripts/fit_codes.sh > FILE            schema/codes-v2.txt, exactly, from the commit below
#   scripts/fit_codes.sh SNAPWIRE > FILE   a new fit, to that command's scenes and this checkout's sender
#
# A fit depends on the scenes, the physics engine and the sender's choices, which are all free to change,
# whereas the codes are frozen. So the first form builds a commit that is known to give them.
#
# Nothing reproduces schema/code-lengths.txt, the codes of version 1. They were fitted in commit 7b4c97a,
# and the first release's fitter already gave other ones, as its encoder had changed since.
set -euo pipefail
frozen_at=1a6dd1c
checkout=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -r "$scratch"' EXIT

if (($# == 0)); then
    if ! git -C "$checkout" cat-file -e "$frozen_at^{commit}" 2>/dev/null; then
        echo "This needs commit $frozen_at, which is not in this clone." >&2
        exit 1
    fi
    git -C "$checkout" archive "$frozen_at" | tar -x -C "$scratch"
    export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$checkout/target}/frozen-codes
    cargo build --quiet --locked --release --features cli --manifest-path "$scratch/Cargo.toml"
    "$scratch/scripts/fit_codes.sh" "$CARGO_TARGET_DIR/release/snapwire"
    exit
fi

snapwire=$1
record() { "$snapwire" record --scene "$1" --rate "$2" --seed 7 "${@:3}" "$scratch/$1-$2.jsonl"; }
for run in balls:60 debris:60 debris:30 cubes:60 cubes:30 ragdolls:60 walkers:60 platforms:60 pit2d:60; do
    record "${run%:*}" "${run#*:}"
done
for rate in 30 60; do
    record derby "$rate" --seconds 120
done
cargo run --quiet --release --manifest-path "$checkout/tools/fit/Cargo.toml" -- "$scratch"
