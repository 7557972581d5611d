#!/usr/bin/env python3
"""Fail if a version of the binary format has grown by more than 2% on a built-in scene."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

TABLE = Path(__file__).with_name("sizes.json")
ALLOWED_GROWTH = 0.02
SCENES = ["balls", "cubes", "debris", "derby", "pit2d", "platforms", "ragdolls", "stack", "walkers"]
VERSIONS = ["v1", "v2"]
PROFILES = {
    "default": {"position": 0.001, "rotation": 0.001, "linear_velocity": 0.01, "angular_velocity": 0.01},
    "half": {"position": 0.001, "rotation": 0.001, "linear_velocity": "f16", "angular_velocity": "f16"},
    "pose": {"position": 0.002, "rotation": 0.005, "linear_velocity": None, "angular_velocity": None},
}


def measure(snapwire: str, folder: Path) -> dict[str, float]:
    """Bytes per update, headers included, by scene, profile and version."""
    trace, profile, recording = folder / "trace.jsonl", folder / "profile.json", folder / "recording"
    sizes = {}
    for scene in SCENES:
        subprocess.run([snapwire, "record", "--scene", scene, str(trace)], check=True)
        for name, steps in PROFILES.items():
            profile.write_text(json.dumps(steps))
            for version in VERSIONS:
                options = ["--profile", str(profile), "--format", version, "--json"]
                output = subprocess.check_output([snapwire, "encode", trace, "-o", recording, *options])
                totals = json.loads(output)
                sizes[f"{scene}/{name}/{version}"] = round(totals["bytes"] / totals["updates"], 3)
    return sizes


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("snapwire", help="the built command")
    parser.add_argument("--rewrite", action="store_true", help=f"store today's sizes in {TABLE.name}")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        sizes = measure(arguments.snapwire, Path(folder))
    if arguments.rewrite:
        TABLE.write_text(json.dumps(sizes, indent=2) + "\n")

    stored = json.loads(TABLE.read_text())
    if stored.keys() != sizes.keys():
        sys.exit(f"{TABLE.name} lists other scenes, profiles or versions; run this with --rewrite")
    growth = {case: size / stored[case] - 1 for case, size in sizes.items()}
    for case, size in sizes.items():
        print(f"{case:22}{size:7.3f} bytes per update, {growth[case]:+.1%}")
    grown = [case for case in sizes if growth[case] > ALLOWED_GROWTH]
    if grown:
        print(
            f"Grown by more than {ALLOWED_GROWTH:.0%}: {', '.join(grown)}. If that is meant, use --rewrite."
        )
    return 1 if grown else 0


if __name__ == "__main__":
    sys.exit(main())
