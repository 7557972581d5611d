#!/usr/bin/env bash
# Checks that the default dependency tree is small, and has no engine, runtime or command-line crate.
source "$(dirname "$0")/env.sh"

most=32
unwanted='^(rapier|parry|nalgebra|bevy|avian|tokio|async-|smol|futures|mio$|rayon|quinn|clap|anyhow|indicatif|flate2|zstd|tempfile|encoding_rs)'

crates=$(cargo tree --locked --edges normal,build --prefix none | tail -n +2 | cut -d' ' -f1,2 | sort -u)
count=$(wc -l <<<"$crates")
echo "The default features need $count crates, of at most $most."
if cut -d' ' -f1 <<<"$crates" | grep -E "$unwanted"; then
    echo "These do not belong in the default features." >&2
    exit 1
fi
((count <= most))
