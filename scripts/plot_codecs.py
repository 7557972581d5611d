#!/usr/bin/env python3
"""Draws the size of each codec against its time, from one `compare` run.

Usage: snapwire compare --json | plot_codecs.py PICTURE
"""

import json
import sys

from matplotlib.figure import Figure
from matplotlib.ticker import ScalarFormatter


def main(picture: str) -> None:
    codecs: dict[str, dict[str, float]] = json.load(sys.stdin)["codecs"]
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xscale="log", yscale="log")
    for name, score in codecs.items():
        point = (score["encode_ns"] + score["decode_ns"], score["bytes_per_update"])
        axes.scatter(*point, color="tab:orange" if name.startswith("binary") else "tab:blue", zorder=2)
        # The two versions lie close together.
        offset, side = ((-6, 5), "right") if name == "binary-v2" else ((6, 5), "left")
        axes.annotate(name, point, xytext=offset, textcoords="offset points", horizontalalignment=side)
    axes.set_xlabel("ns per update, encoding and decoding")
    axes.set_ylabel("bytes per update")
    axes.set_title("Lower and further left is better")
    axes.margins(0.2)
    axes.grid(alpha=0.3, which="both")
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(ScalarFormatter())
    figure.savefig(picture, dpi=110)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(sys.argv[1])
