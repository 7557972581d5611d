#!/usr/bin/env bash
# Shows that this machine, WebAssembly under Node and aarch64 under qemu make the same packets from the
# same input, and decode them to the same floats. .ci/install sets up the tools.
source "$(dirname "$0")/env.sh"

out=$CARGO_TARGET_DIR/portable
mkdir -p "$out"
crate=(--quiet --release --manifest-path tools/portable/Cargo.toml)
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_LINKER=aarch64-linux-gnu-gcc
export CARGO_TARGET_AARCH64_UNKNOWN_LINUX_GNU_RUNNER="qemu-aarch64 -L /usr/aarch64-linux-gnu"

oldest_cargo run "${crate[@]}" >"$out/native.txt"
oldest_cargo run "${crate[@]}" --target aarch64-unknown-linux-gnu >"$out/aarch64.txt"
oldest_cargo build "${crate[@]}" --lib --target wasm32-unknown-unknown
node tools/portable/run.mjs "$CARGO_TARGET_DIR/wasm32-unknown-unknown/release/snapwire_portable.wasm" >"$out/wasm32.txt"

[[ -s $out/native.txt ]]
status=0
for platform in wasm32 aarch64; do
    if diff "$out/native.txt" "$out/$platform.txt" >"$out/$platform.diff"; then
        echo "$platform agrees with $(uname -m) on all $(wc -l <"$out/native.txt") ticks."
    else
        echo "$platform differs from $(uname -m). The first difference in each case:"
        awk '/^[<>]/ && !seen[$1 $2]++' "$out/$platform.diff" | sort -k2,2 -s
        status=1
    fi
done
exit $status
