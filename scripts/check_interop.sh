#!/usr/bin/env bash
# Shows that peers of the first release and today's understand each other.
source "$(dirname "$0")/env.sh"

first_release=9436460
if ! git cat-file -e "$first_release^{commit}" 2>/dev/null; then
    echo "Skipped: the first release, commit $first_release, is not in this clone."
    exit
fi

out=$CARGO_TARGET_DIR/interop
mkdir -p "$out/first-release"
git archive "$first_release" | tar -x -C "$out/first-release"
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
