# shellcheck shell=bash
# Sourced by the other scripts: goes to the top of the checkout, and says where tools and builds are.

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

export CARGO_TARGET_DIR=${CARGO_TARGET_DIR:-$PWD/target}
tools=${XDG_CACHE_HOME:-$HOME/.cache}/snapwire
oldest_rust=$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml).0

has() { command -v "$1" >/dev/null; }

# Ends a check that cannot run here, with the status that .ci/run reports as "skipped".
skipped_status=77
skip() {
    echo "Skipped: $1"
    exit $skipped_status
}

# Replaces a folder with the files of the first release.
unpack_first_release() {
    local commit=9436460
    git cat-file -e "$commit^{commit}" 2>/dev/null || skip "the first release, commit $commit, is not in this clone."
    rm -rf "$1"
    mkdir -p "$1"
    git archive "$commit" | tar -x -C "$1"
}

rustup_has_oldest() { [[ $(rustup toolchain list 2>/dev/null) == *"$oldest_rust-"* ]]; }

# The minimum Rust version, with the targets that the checks and the npm package build for.
install_oldest_rust() {
    [[ -x $tools/rust-$oldest_rust/bin/cargo ]] || rustup_has_oldest && return
    local targets=(wasm32-unknown-unknown aarch64-unknown-linux-gnu)
    if has micromamba; then
        local packages=(rust "${targets[@]/#/rust-std-}")
        micromamba create -qy -p "$tools/rust-$oldest_rust" -c conda-forge "${packages[@]/%/=$oldest_rust}"
    else
        rustup toolchain install "$oldest_rust" --profile minimal "${targets[@]/#/--target=}"
    fi
}

# Cargo of the minimum Rust version, from rustup or else as install_oldest_rust set it up.
oldest_cargo() {
    if rustup_has_oldest; then
        rustup run "$oldest_rust" cargo "$@"
    else
        PATH=$tools/rust-$oldest_rust/bin:$PATH "$tools/rust-$oldest_rust/bin/cargo" "$@"
    fi
}
