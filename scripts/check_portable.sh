#!/usr/bin/env bash
# Shows that x86-64 with and without AVX2, WebAssembly under Node and aarch64 under qemu all make
# the same packets from the same input, and decode them to the same floats. .ci/install sets up the tools.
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
platforms=(wasm32 aarch64)

# The library chooses its instructions as it runs, so one program on two processors tries both paths.
if [[ $(uname -m) == x86_64 ]]; then
    qemu-x86_64 -cpu qemu64 "$CARGO_TARGET_DIR/release/snapwire-portable" >"$out/x86_64-sse2.txt"
    platforms+=(x86_64-sse2)
    if ! grep -qw avx2 /proc/cpuinfo; then
        qemu-x86_64 -cpu max "$CARGO_TARGET_DIR/release/snapwire-portable" >"$out/x86_64-avx2.txt"
        platforms+=(x86_64-avx2)
    fi
fi

[[ -s $out/native.txt ]]
status=0
for platform in "${platforms[@]}"; do
    if diff "$out/native.txt" "$out/$platform.txt" >"$out/$platform.diff"; then
        echo "$platform agrees with $(uname -m) on all $(wc -l <"$out/native.txt") ticks."
    else
        echo "$platform differs from $(uname -m). The first difference in each case:"
        awk '/^[<>]/ && !seen[$1 $2]++' "$out/$platform.diff" | sort -k2,2 -s
        status=1
    fi
done
exit $status
