#!/usr/bin/env bash
# Builds the wasm and its JavaScript glue into pkg/.
source "$(dirname "$0")/../../scripts/env.sh"
cd bindings/js

target=wasm32-unknown-unknown
cargo=cargo
if [[ ! -d $(rustc --print target-libdir --target $target) ]]; then
    echo "This Rust has no $target target, so Rust $oldest_rust builds the wasm." >&2
    install_oldest_rust
    cargo=oldest_cargo
fi
flags=(
    # The codecs work on several bodies at once. Every current browser has these instructions.
    -Ctarget-feature=+simd128
    # The hot loops are inlined by attribute, so these make the rest smaller and cost little time.
    -Cllvm-args=-inline-threshold=30
    -Cllvm-args=-inlinehint-threshold=75
    -Cllvm-args=-unroll-runtime=false
    # The package does not tell where it was built.
    --remap-path-prefix="${CARGO_HOME:-$HOME/.cargo}=cargo"
    --remap-path-prefix="${PWD%/bindings/js}=snapwire"
)
CARGO_ENCODED_RUSTFLAGS=$(IFS=$'\x1f'; echo "${flags[*]}") \
    $cargo build --locked --release --target $target --package snapwire-wasm
cargo run --locked --quiet --package snapwire-bindgen -- "$CARGO_TARGET_DIR/$target/release/snapwire_wasm.wasm" pkg
