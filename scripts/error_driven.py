#!/usr/bin/env python3
"""Measures what error-driven sending saves against a fixed rate, at equal error.

Usage: error_driven.py PATH_TO_SNAPWIRE [FLAGS FOR SIMULATE...]

For each scene and fixed rate, it prints the cheapest error-driven setting whose mean and
99th-percentile errors are both at most 5% above those of the fixed rate.
"""

import json
import subprocess
import sys
from statistics import mean
from typing import NamedTuple

SCENES = ["balls", "debris", "cubes", "stack", "walkers"]
FIXED_RATES = [20, 60]
TOLERANCES_BY_RATE = {20: [0.01], 30: [0.01, 0.02, 0.05, 0.1], 60: [0.002, 0.005, 0.02, 0.05]}
DRIVEN = [f"--rate {hz} --tolerance {m}" for hz, metres in TOLERANCES_BY_RATE.items() for m in metres]
SEEDS = [1, 2, 3]
SLACK = 1.05


class Result(NamedTuple):
    kbits: float
    mean_cm: float
    p99_cm: float

    def __str__(self) -> str:
        return f"{self.kbits:.1f} | {self.mean_cm:.2f}, {self.p99_cm:.0f}"


def measure(command: list[str], flags: str) -> Result:
    outputs = [subprocess.check_output([*command, *flags.split(), f"--seed={seed}"]) for seed in SEEDS]
    runs = [json.loads(output) for output in outputs]
    errors = (100 * mean(run["error_m"][key] for run in runs) for key in ["mean", "p99"])
    return Result(mean(run["kbits_per_second"] for run in runs), *errors)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for scene in SCENES:
        command = [sys.argv[1], "simulate", "--json", "--scene", scene, *sys.argv[2:]]
        driven = [(measure(command, flags), flags) for flags in DRIVEN]
        for rate in FIXED_RATES:
            fixed = measure(command, f"--rate {rate}")
            as_good = [
                (result, flags)
                for result, flags in driven
                if result.mean_cm <= SLACK * fixed.mean_cm and result.p99_cm <= SLACK * fixed.p99_cm
            ]
            rival = "none is as accurate | | |"
            if as_good:
                best, flags = min(as_good)
                rival = f"`{flags}` | {best} | {best.kbits / fixed.kbits:.0%}"
            print(f"| `{scene}` | {rate} Hz | {fixed} | {rival} |", flush=True)


if __name__ == "__main__":
    main()
