#!/usr/bin/env python3
"""Checks four players' car soccer against its targets, and prints the table of docs/simulate.md.

Exits with 1 if a seed misses a target. Use a release build: each seed plays a minute in five worlds.
"""

import argparse
import json
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

FLAGS = "--scene cars --rate 30 --latency 60 --jitter 10 --loss 5 --seconds 60"


@dataclass(frozen=True)
class Target:
    """A bound on the figure at a path in the command's JSON."""

    path: str
    bound: float
    is_floor: bool = False

    def read(self, output: str) -> float | None:
        figure = json.loads(output)
        for key in self.path.split("."):
            figure = figure[key]
        return None if figure is None else float(figure)

    def is_met(self, figure: float | None) -> bool:
        return figure is not None and (figure >= self.bound if self.is_floor else figure <= self.bound)

    def __str__(self) -> str:
        return f"at {'least' if self.is_floor else 'most'} {self.bound:g}"


TARGETS = (
    Target("players.input_lag_ms", 0),
    Target("players.own_error_m", 0.01),
    Target("players.hit_error_m", 0.03),
    Target("players.missed_commands", 0.005),
    Target("players.messages_lost", 0),
    Target("players.up_packets_per_second", 62),
    Target("players.up_bytes_per_second", 1500),
    Target("players.down_packets_per_second", 32),
    # A match in which little happens would meet the others too easily.
    Target("game.hits", 10, is_floor=True),
    Target("game.goals", 1, is_floor=True),
    Target("game.speed_m_per_s.mean", 12, is_floor=True),
    Target("game.messages", 1000, is_floor=True),
)


def simulate(binary: Path, seed: int) -> str:
    command = [str(binary.absolute()), "simulate", "--json", f"--seed={seed}", *FLAGS.split()]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout


def print_table(outputs: list[str]) -> None:
    print("| Figure | Target | Worst seed | Mean |\n|---|---|--:|--:|")
    for target in TARGETS:
        figures = [figure for figure in map(target.read, outputs) if figure is not None]
        cells = "null | null"
        if figures:
            worst = min(figures) if target.is_floor else max(figures)
            cells = f"{worst:.4g} | {sum(figures) / len(figures):.4g}"
        print(f"| `{target.path}` | {target} | {cells} |")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapwire", type=Path, help="the snapwire binary")
    parser.add_argument("--seeds", type=int, default=10, help="how many (default: 10)")
    parser.add_argument("--first-seed", type=int, default=1, help="(default: 1)")
    arguments = parser.parse_args()
    if arguments.seeds < 1:
        parser.error("--seeds must be at least 1")
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)

    try:
        outputs = [simulate(arguments.snapwire, seed) for seed in seeds]
    except (OSError, subprocess.CalledProcessError) as error:
        print(f"could not run {arguments.snapwire}: {error}", file=sys.stderr)
        return 2
    print_table(outputs)
    misses = [
        f"MISS seed {seed}: {target.path} is {target.read(output)}, and must be {target}"
        for seed, output in zip(seeds, outputs, strict=True)
        for target in TARGETS
        if not target.is_met(target.read(output))
    ]
    print("\n".join(misses) or f"All targets are met on {len(seeds)} seeds.")
    return 1 if misses else 0


if __name__ == "__main__":
    sys.exit(main())
