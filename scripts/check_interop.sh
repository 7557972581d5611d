#!/usr/bin/env bash
# Shows that peers of the first release and today's understand each other.
source "$(dirname "$0")/env.sh"

out=$CARGO_TARGET_DIR/interop
unpack_first_release "$out/first-release"
# Cargo refuses two packages with the same name and version.
sed -i 's/^version = .*/version = "0.0.1"/' "$out/first-release/Cargo.toml"

sed "s|path = \"|&$PWD/tools/interop/|" tools/interop/Cargo.toml >"$out/Cargo.toml"
cat >>"$out/Cargo.toml" <<END
exclude = ["first-release"]

[dependencies.first_release]
package = "snapwire"
path = "first-release"
END
cp tools/interop/Cargo.lock "$out"

cargo run --quiet --manifest-path "$out/Cargo.toml" --features first-release
