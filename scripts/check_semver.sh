#!/usr/bin/env bash
# Checks that the public API has all that the first release's had. `.ci/run` leaves this out, as the tool takes long to build.
source "$(dirname "$0")/env.sh"

has cargo-semver-checks || cargo install cargo-semver-checks --locked --debug
baseline=$(mktemp -d)
trap 'rm -r "$baseline"' EXIT
unpack_first_release "$baseline"
cargo semver-checks --baseline-root "$baseline" --release-type minor --features bitcode,rapier2d,rapier3d --only-explicit-features
