#!/usr/bin/env python3
"""Checks the correctors against their targets, or prints the table of docs/correctors.md.

Exits with 1 if a target is missed. Use a release build: the check makes 80 runs.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

# The most that history's mean error may be, as a share of the better of blend's and forecast's.
ERROR_SHARES = {"balls": 0.35, "debris": 0.5, "cubes": 0.8}
# The same against forecast in the better of its two gravity modes.
BEST_MODE_SHARES = {"balls": 0.6, "debris": 0.72, "cubes": 0.68}
SETTLING_SCENES = ("stack", "cubes")
SETTLED_ERROR_M = 0.05
CORRECTORS = ("blend", "forecast", "history", "interpolate")
TABLE_LATENCIES_MS = (25, 50, 100, 200)


@dataclass(frozen=True)
class Link:
    latency_ms: int = 50
    jitter_ms: int = 10
    loss_percent: int = 5


@dataclass(frozen=True)
class Figures:
    error_m: float
    step_error_m: float
    settled_error_m: float
    awake: int


def simulate(binary: Path, scene: str, seed: int, link: Link, corrector: str = "all") -> dict[str, Figures]:
    """Runs a corrector, or all of them. The packets are the same for each."""
    command = [str(binary.absolute()), "simulate", "--json", f"--corrector={corrector}"]
    command += ["--format=binary", "--rate=20", f"--scene={scene}", f"--seed={seed}"]
    command += [f"--latency={link.latency_ms}", f"--jitter={link.jitter_ms}"]
    command += [f"--loss={link.loss_percent}"]
    output = subprocess.run(command, check=True, stdout=subprocess.PIPE).stdout
    runs = json.loads(output) if corrector == "all" else {corrector: json.loads(output)}
    return {
        name: Figures(
            runs[name]["error_m"]["mean"],
            runs[name]["step_error_m"]["mean"],
            runs[name]["settled"]["max_error_m"],
            runs[name]["settled"]["awake"],
        )
        for name in runs
    }


def verdict(met: bool, text: str) -> bool:
    print("ok  " if met else "MISS", text, flush=True)
    return met


def check_accuracy(binary: Path, scene: str, seed: int) -> bool:
    runs = simulate(binary, scene, seed, Link())
    history, rivals = runs["history"], (runs["blend"], runs["forecast"])
    share = history.error_m / min(rival.error_m for rival in rivals)
    step_share = history.step_error_m / min(rival.step_error_m for rival in rivals)
    always = simulate(binary, scene, seed, Link(), "forecast-always")["forecast-always"]
    best_share = history.error_m / min(runs["forecast"].error_m, always.error_m)
    return verdict(
        share <= ERROR_SHARES[scene] and best_share <= BEST_MODE_SHARES[scene] and step_share <= 1,
        f"{scene}, seed {seed}: history is {history.error_m * 100:.2f} cm off, "
        f"{share:.3f} of the better rival (at most {ERROR_SHARES[scene]}); "
        f"{best_share:.3f} of the better forecast mode (at most {BEST_MODE_SHARES[scene]}); "
        f"step error {step_share:.3f} (at most 1)",
    )


def check_settling(binary: Path, scene: str, seed: int) -> bool:
    runs = simulate(binary, scene, seed, Link(100, 30, 20))
    return verdict(
        all(run.awake == 0 and run.settled_error_m <= SETTLED_ERROR_M for run in runs.values()),
        f"{scene}, seed {seed}, settled: "
        + ", ".join(
            f"{name} {run.settled_error_m * 100:.1f} cm with {run.awake} awake" for name, run in runs.items()
        ),
    )


def print_table(binary: Path, seeds: range) -> None:
    print("| Scene | One way |", " | ".join(CORRECTORS), "|")
    print("|---" * (2 + len(CORRECTORS)) + "|")
    for scene in ERROR_SHARES:
        for latency in TABLE_LATENCIES_MS:
            runs = [simulate(binary, scene, seed, Link(latency)) for seed in seeds]
            cells = (
                f"{fmean(run[name].error_m for run in runs) * 100:.1f} "
                f"({fmean(run[name].step_error_m for run in runs) * 100:.2f})"
                for name in CORRECTORS
            )
            print(f"| `{scene}` | {latency} ms |", " | ".join(cells), "|", flush=True)


def print_gravity_table(binary: Path, seeds: range) -> None:
    print("| Scene | `Auto` | `Always` | History over `Always`: mean, worst seed |\n|---|---|---|---|")
    for scene in ERROR_SHARES:
        auto, always, history = (
            [simulate(binary, scene, seed, Link(), name)[name].error_m for seed in seeds]
            for name in ("forecast", "forecast-always", "history")
        )
        shares = [ours / theirs for ours, theirs in zip(history, always, strict=True)]
        errors = f"{fmean(auto) * 100:.1f} cm | {fmean(always) * 100:.1f} cm"
        print(f"| `{scene}` | {errors} | {fmean(shares):.2f}, {max(shares):.2f} |", flush=True)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapwire", type=Path, help="the snapwire binary")
    parser.add_argument("--seeds", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--first-seed", type=int, default=1, help="(default: 1)")
    parser.add_argument("--table", action="store_true", help="print the table instead")
    parser.add_argument("--gravity", action="store_true", help="compare forecast's gravity modes instead")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    binary: Path = arguments.snapwire
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    try:
        if arguments.table or arguments.gravity:
            (print_table if arguments.table else print_gravity_table)(binary, seeds)
            return 0
        met = [check_accuracy(binary, s, seed) for s in ERROR_SHARES for seed in seeds]
        met += [check_settling(binary, s, n) for s in SETTLING_SCENES for n in seeds]
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"could not run {binary}: {error}", file=sys.stderr)
        return 2
    print(f"{sum(met)} of {len(met)} met")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
