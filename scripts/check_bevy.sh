#!/usr/bin/env bash
# Checks bindings/bevy: its format, lints and docs for each dimension, its tests and its example. Then a project
# outside the checkout depends on it by a git URL (the last commit), and runs the first program of its page.
source "$(dirname "$0")/env.sh"

checkout=$PWD
commit=$(git rev-parse HEAD)
home=$(mktemp -d)
trap 'rm -rf "$home"' EXIT
cd bindings/bevy

# The tests need Avian's joints. With the same features everywhere, Bevy and Avian are checked once and built once.
joints=avian2d/xpbd_joints,avian3d/xpbd_joints

cargo fmt --check
for features in 2d 3d 2d,3d; do
    cargo clippy --locked --no-default-features --features "$features" --all-targets -- -D warnings
done
RUSTDOCFLAGS="-D warnings" cargo doc --locked --no-deps --all-features --features "$joints"
cargo test --locked --all-features
cargo run --locked --all-features --example coop

echo "As a new user, from a git URL"
cargo new --quiet --vcs none "$home/game"
awk '/^```/ && inside { exit } inside { print } /^```rust/ { inside = 1 }' README.md >"$home/game/src/main.rs"
cp Cargo.lock "$home/game"
# The same features and profile reuse what is built. The core is a new package from git, so it is not optimised.
cat >>"$home/game/Cargo.toml" <<END
bevy_snapwire = { git = "file://$checkout", rev = "$commit", features = ["2d", "3d"] }
bevy = { version = "0.19", default-features = false }
$(sed -n '/^\[dev-dependencies\]/,/^$/{/^\[/!p}' Cargo.toml)

$(sed -n '/^\[profile/,$p' Cargo.toml | grep -v ^snapwire)
END
cd "$home/game"
cargo run
