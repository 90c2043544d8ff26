#!/usr/bin/env python3
"""Draws the speed-ups that `compare.py --json` saved, with one mark for each run.

chart.py small.json usual.json large.json --output docs/performance.png
"""

import argparse
import json
from itertools import cycle
from pathlib import Path

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

MEASURES = {"run_ratio": "Run speed, as a multiple of the peer's", "compile_ratio": "Compile speed"}
TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("runs", type=Path, nargs="+")
    parser.add_argument("--output", type=Path, required=True)
    options = parser.parse_args()
    runs = [json.loads(path.read_text()) for path in options.runs]

    figure = Figure(figsize=(9, 1 + len(runs[0]["rows"]) / 4.5), layout="constrained")
    panels = figure.subplots(1, len(MEASURES), sharey=True, width_ratios=[3, 2])
    for panel, (measure, title) in zip(panels, MEASURES.items(), strict=True):
        for run, marker in zip(runs, cycle("<o>")):
            ratios, names = [row[measure] for row in run["rows"]], [row["name"] for row in run["rows"]]
            panel.plot(ratios, names, marker, markersize=5, label=f"scale {run['scale']:g}")
        panel.set(xscale="log", title=title)
        panel.set_xticks(TICKS, [f"{tick:g}x" for tick in TICKS])
        panel.xaxis.set_minor_formatter(NullFormatter())
        panel.axvspan(TICKS[0], 1, color="tab:red", alpha=0.1, linewidth=0)
        panel.grid(alpha=0.3)
        panel.margins(y=0.02)
        panel.set_xlim(left=TICKS[0])
    panels[0].invert_yaxis()
    panels[0].legend(loc="center right")
    figure.savefig(options.output, dpi=100)


if __name__ == "__main__":
    main()
