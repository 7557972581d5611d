# shellcheck shell=bash
# Sourced by the other scripts: goes to the top of the checkout, and says where tools and builds are.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/snapwire
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0

has() { command -v "$1" >/dev/null; }

rustup_has_oldest() { [[ $(rustup toolchain list 2>/dev/null) == *"$oldest_rust-"* ]]; }

# Cargo of the minimum Rust version, from rustup or else as .ci/install set it up.
oldest_cargo() {
    if rustup_has_oldest; then
        rustup run "$oldest_rust" cargo "$@"
    else
        PATH=$tools/rust-$oldest_rust/bin:$PATH "$tools/rust-$oldest_rust/bin/cargo" "$@"
    fi
}
