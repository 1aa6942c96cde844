#!/usr/bin/env python3
"""Draws the README's chart from the tables that onnx_race.py printed, one panel for each."""

import argparse
import csv
from pathlib import Path
from typing import Any

import matplotlib.pyplot as plt

PEERS: dict[str, dict[str, Any]] = {
    "onnxruntime": {"label": "ONNX Runtime's CPU provider", "color": "#0072b2", "s": 18},
    # Hollow, so that equal ratios both show.
    "openvino": {"label": "OpenVINO", "edgecolor": "#d55e00", "facecolor": "none", "marker": "s"},
}


def read_ratios(path: Path) -> dict[str, dict[str, float]]:
    """By model, then by each peer that ran it."""
    with path.open(newline="", encoding="utf-8-sig") as table:
        return {
            row["model"]: {peer: float(row[peer]) for peer in PEERS if row[peer]}
            for row in csv.DictReader(table)
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("one_thread", type=Path)
    parser.add_argument("two_threads", type=Path)
    parser.add_argument("chart", type=Path, help="an .svg or .png file")
    arguments = parser.parse_args()
    try:
        one, two = read_ratios(arguments.one_thread), read_ratios(arguments.two_threads)
        models = sorted(one, key=lambda model: -one[model]["onnxruntime"])
    except (OSError, KeyError, ValueError) as error:
        parser.error(f"a table is not as onnx_race.py prints it: {error!r}")

    plt.rcParams.update({"svg.fonttype": "none", "text.parse_math": False})
    figure, panels = plt.subplots(
        1, 2, figsize=(8, 6.5), sharex=True, sharey=True, layout="constrained"
    )
    for axes, table, title in zip(panels, (one, two), ("One thread", "Two threads"), strict=True):
        for peer, style in PEERS.items():
            rows = [row for row, model in enumerate(models) if peer in table.get(model, {})]
            ratios = [table[models[row]][peer] for row in rows]
            axes.scatter(ratios, rows, zorder=3, **style)
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(axis="y", color="#eeeeee")
        axes.set(title=title, xscale="log")
    ticks = [0.8, 1, 1.5, 2, 3, 4]
    panels[0].minorticks_off()
    panels[0].set_xticks(ticks, [f"{tick:g}" for tick in ticks])
    panels[0].set_yticks(range(len(models)), models)
    panels[0].invert_yaxis()
    figure.supxlabel(
        "the other side's time over padless's; left of 1, padless is slower", size="medium"
    )
    figure.legend(
        *panels[0].get_legend_handles_labels(), loc="outside upper center", ncols=2, frameon=False
    )
    figure.savefig(arguments.chart, metadata={"Date": None})


if __name__ == "__main__":
    main()
