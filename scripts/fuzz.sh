#!/usr/bin/env bash
# Usage: fuzz.sh SECONDS [TARGET...]
# Runs each fuzz target, or those named, for this long, and prints a line for each. fuzz/README.md says more.
source "$(dirname "$0")/env.sh"

seconds=${1:?usage: fuzz.sh SECONDS [TARGET...]}
shift
mapfile -t known < <(basename --suffix=.rs fuzz/fuzz_targets/*)
(($#)) || set -- "${known[@]}"
# libFuzzer takes a time of zero to mean for ever.
[[ $seconds =~ ^[1-9][0-9]*$ ]] || { echo "The time must be a number of seconds, not $seconds" >&2; exit 2; }
for target; do
    [[ " ${known[*]} " == *" $target "* ]] || { echo "There is no target $target, only: ${known[*]}" >&2; exit 2; }
done

host=$(rustc --print host-tuple)
programs=$CARGO_TARGET_DIR/$host/release
logs=$CARGO_TARGET_DIR/fuzz-logs

# No unsafe code here touches memory, so no sanitiser is needed, and hence no nightly compiler. Only edges are
# counted: tracing comparisons would take about half of the time, and says little of packed bits.
build() {
    local flags=(-Cpasses=sancov-module -Cllvm-args=-sanitizer-coverage-{level=3,inline-8bit-counters,pc-table})
    flags+=(-Cllvm-args=-simplifycfg-branch-fold-threshold=0)
    RUSTFLAGS="${flags[*]}" RUSTC_WRAPPER=$PWD/fuzz/rustc-wrapper.sh \
        cargo build --quiet --release --manifest-path fuzz/Cargo.toml --target "$host" --bins --example seed
}

# Usage: pass TARGET SECONDS CORPUS [FLAG...]
# Runs libFuzzer once, and adds its output and its processor time to the target's log.
pass() {
    local target=$1 seconds=$2 corpus=$3 TIMEFORMAT='processor %U %S'
    shift 3
    { time "$programs/$target" "$corpus" -artifact_prefix="fuzz/artifacts/$target/" -max_total_time="$seconds" \
        -seed="${FUZZ_SEED:-0}" -max_len=4096 -timeout=10 -rss_limit_mb=512 -print_funcs=0 -entropic=0 "$@"
    } >>"$logs/$target" 2>&1
}

passes() {
    local target=$1 corpus=fuzz/corpus/$1
    if [[ -d $corpus/short ]]; then
        # Short scripts try many more cases. Long ones, which also start from the short ones, reach deeper states.
        local long=$(((seconds + 3) / 4)) short=(-max_len=48 -use_counters=0 -shrink=1)
        # Even a short script can leave a room seconds of timeouts to wait out, so the quick ones get more turns.
        [[ $target != room ]] || short+=(-entropic=1 -entropic_scale_per_exec_time=1)
        ((long == seconds)) || pass "$target" $((seconds - long)) "$corpus/short" "${short[@]}" || return
        pass "$target" "$long" "$corpus"
    else
        pass "$target" "$seconds" "$corpus" -dict=fuzz/json.dict
    fi
}

fuzz() {
    local target=$1
    mkdir -p "$logs" "fuzz/artifacts/$target"
    : >"$logs/$target"
    if ! passes "$target"; then
        printf '%s\n' "$(grep -v '^#[0-9]' "$logs/$target" | tail -n 100)" \
            "$target FAILED. Its log is $logs/$target, and \`$programs/$target FILE\` repeats an input."
        return 1
    fi
    awk -v target="$target" '
        $2 == "DONE" { last = substr($1, 2); inputs += last; edges = $4 }
        $1 == "processor" { time += $2 + $3; rates = rates sprintf(" %d", last / ($2 + $3)) }
        END {
            printf "%-15s%9d inputs%7d a second%7d edges", target, inputs, inputs / time, edges
            if (split(rates, rate) == 2) printf "   (%d a second short, %d long)", rate[1], rate[2]
            print ""
        }' "$logs/$target"
}

build
"$programs/examples/seed"
export -f pass passes fuzz
export seconds programs logs LC_ALL=C
printf '%s\n' "$@" | xargs --max-procs="${FUZZ_JOBS:-$(nproc)}" -I{} bash -c 'fuzz {}'
