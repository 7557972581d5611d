#!/usr/bin/env bash
# Runs rustc for Cargo, and takes the coverage counters out of every package but snapwire and its fuzz targets.
# Counters in the allocator or in a checksum cost time, and reward inputs that reach nothing new in snapwire.

arguments=()
for argument; do
    [[ $argument == -Cpasses=sancov-module && ${CARGO_PKG_NAME:-} != snapwire* ]] || arguments+=("$argument")
done
exec "${arguments[@]}"
