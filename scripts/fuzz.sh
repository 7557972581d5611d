#!/usr/bin/env bash
# Usage: fuzz.sh SECONDS [TARGET...]
# Runs each fuzz target, or those named, for this long. A failing input is left in fuzz/artifacts.
source "$(dirname "$0")/env.sh"

seconds=${1:?usage: fuzz.sh SECONDS [TARGET...]}
shift
(($#)) && targets=("$@") || mapfile -t targets < <(cargo fuzz list)

# No unsafe code here touches memory, so no sanitiser is needed, and hence no nightly compiler.
build=(--sanitizer none --debug-assertions --release --codegen-units 16)
cargo run --quiet --manifest-path fuzz/Cargo.toml --example seed
cargo fuzz build "${build[@]}"
for target in "${targets[@]}"; do
    echo "Fuzzing $target"
    cargo fuzz run "${build[@]}" "$target" -- \
        -max_total_time="$seconds" -seed="${FUZZ_SEED:-0}" -max_len=4096 -timeout=10 -rss_limit_mb=512 \
        -verbosity=0 -print_funcs=0 -print_final_stats=1
done
