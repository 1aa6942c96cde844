#!/usr/bin/env python3
"""Draws the chart of docs/performance.md from what `padless_bench --compare ... --csv` wrote."""

import argparse
import csv
from collections import defaultdict
from pathlib import Path

import matplotlib.pyplot as plt

COLOURS = {"Winograd": "#0072b2", "direct": "#999999", "depthwise": "#d55e00", "pool": "#009e73"}


def kind_of(row: dict[str, str]) -> str:
    return next(kind for kind in COLOURS if row["algorithm"].startswith(kind.lower()))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    arguments = parser.parse_args()
    with arguments.table.open(newline="") as table:
        rows = [row for row in csv.DictReader(table) if row.get("peer_us")]
    if not rows:
        parser.error(f"{arguments.table} has no peer_us; run the benchmark with --compare")

    networks = list(dict.fromkeys(row["network"] for row in rows))
    points: dict[str, list[tuple[float, float]]] = defaultdict(list)
    for index, row in enumerate(rows):
        height = networks.index(row["network"]) + (index % 7 - 3) / 12  # Spread, not to overlap.
        points[kind_of(row)].append((float(row["peer_us"]) / float(row["padless_us"]), height))

    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(8, 4.5), layout="constrained")
    axes.axvline(1, color="black", linewidth=0.8)
    for kind, members in points.items():
        ratios, heights = zip(*members, strict=True)
        axes.scatter(ratios, heights, s=16, color=COLOURS[kind], label=kind)
    axes.set_xscale("log")
    axes.minorticks_off()
    ticks = [0.5, 0.7, 1, 1.5, 2, 3, 4]
    axes.set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    axes.set_yticks(range(len(networks)), networks)
    axes.invert_yaxis()
    axes.set_xlabel(
        "the peer's time over padless's, one dot a layer; right of 1, padless is faster"
    )
    figure.legend(loc="outside upper center", ncols=len(points), frameon=False)
    figure.savefig(arguments.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
