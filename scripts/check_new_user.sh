#!/usr/bin/env bash
# Uses the crate from outside the checkout, by a git URL (the last commit) and as `cargo package` makes it:
# runs the README's example in a new project, installs the command, and runs that.
source "$(dirname "$0")/env.sh"

checkout=$PWD
commit=$(git rev-parse HEAD)
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT

version=$(sed -n 's/^version = "\(.*\)"/\1/p' Cargo.toml)
cargo package --locked --no-verify --allow-dirty
tar -xzf "$CARGO_TARGET_DIR/package/snapwire-$version.crate" -C "$home"
package=$home/snapwire-$version

awk '/^```/ && inside { exit } inside { print } /^```rust/ { inside = 1 }' "$package/README.md" >"$home/example.rs"
grep -q 'fn main' "$home/example.rs" || { echo "The README's first Rust block is not a program." >&2; exit 1; }

# Takes a name, and where the crate comes from as cargo's options.
try() {
    local name=$1
    shift
    echo "As a new user, from $name"
    cargo new --quiet --vcs none "$home/game-$name"
    cd "$home/game-$name"
    cp "$home/example.rs" src/main.rs
    # The same versions as in the checkout, so that what is built there is used again.
    cp "$checkout/Cargo.lock" .
    cargo add --quiet snapwire "$@"
    cargo run --quiet

    cargo install --quiet --locked --features cli --root "$home/$name" "$@" snapwire
    cd "$(mktemp -d -p "$home")"
    "$home/$name/bin/snapwire" compare | tee table.txt
    grep -q binary table.txt
}

try git --git "file://$checkout" --rev "$commit"
try package --path "$package"
