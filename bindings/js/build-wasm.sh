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
$cargo build --locked --release --target $target --package snapwire-wasm
cargo run --locked --quiet --package snapwire-bindgen -- "$CARGO_TARGET_DIR/$target/release/snapwire_wasm.wasm" pkg
