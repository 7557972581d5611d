#!/usr/bin/env bash
# Runs the first release's tests, examples and manual against today's library and command.
source "$(dirname "$0")/env.sh"

out=$CARGO_TARGET_DIR/first-release-tests
unpack_first_release "$out"
rm -r "$out/src"
cp -rp src Cargo.lock "$out"
# A version of its own keeps this build apart from the checkout's.
sed 's/^version = .*/version = "0.0.2"/' Cargo.toml >"$out/Cargo.toml"
# Today's library includes files that are new. Those that the first release had stay as they were.
git ls-files docs examples schema | while read -r file; do
    [[ -e $out/$file ]] || cp -p --parents "$file" "$out"
done

# These asserted a fault that has been mended, or that version 2 is unknown.
outdated=(
    compare::the_table_has_a_row_for_each_codec_even_for_one_tick # It now has a row for version 2 as well.
)

cd "$out"
cargo test --features cli --no-fail-fast --test '*' -- --exact "${outdated[@]/#/--skip=}"
cargo test --features cli --doc -- .md
