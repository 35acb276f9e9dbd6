"""The chart."""

from __future__ import annotations

import math
from collections.abc import Iterator
from pathlib import Path

from case import PRECISIONS
from report import lines, size_title, varied_sizes
from results import Outcome, Run


def fit_outcomes(run: Run) -> Iterator[Outcome]:
    """At the sizes that have every kind of data: independent data, and the rest under one label."""
    varied = varied_sizes(run.fits)
    for fit in sorted(run.fits, key=lambda fit: (fit.variant, fit.cols, fit.rows, fit.kind != "independent")):
        if (fit.rows, fit.cols) in varied and fit.peer and fit.seconds and fit.peer_seconds:
            data = "independent" if fit.kind == "independent" else "worst other kind"
            label = f"Python fit {size_title(fit)}, {data}" + ", portable" * (fit.variant == "portable")
            yield Outcome(label, fit.kind, fit.precision, fit.peer, fit.seconds, fit.peer_seconds, fit.fault)


def draw(runs: list[Run], path: Path) -> None:
    """A panel for each device, with bars that start from a ratio of 1. A wrong result has none."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = {run.device: panel for run in runs if (panel := lines([*fit_outcomes(run), *run.outcomes]))}
    heights = [len(panel) + 1 for panel in panels.values()]
    figure = Figure(figsize=(9, 0.27 * sum(heights) + 1.2), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, sharex=True, height_ratios=heights)
    powers = [math.log2(outcome.ratio) for panel in panels.values() for line in panel for outcome in line]
    ticks = [2.0**power for power in range(math.floor(min(0, *powers)), math.ceil(max(0, *powers)) + 1)]
    for axes, (device, panel) in zip(grid[:, 0], panels.items(), strict=True):
        for precision, offset, colour in zip(PRECISIONS, (-0.19, 0.19), ("#56b4e9", "#0b4f7a"), strict=True):
            bars = [
                (row + offset, each)
                for row, line in enumerate(panel)
                for each in line
                if each.precision == precision and not each.fault
            ]
            places = [place for place, _ in bars]
            axes.barh(places, [each.ratio - 1 for _, each in bars], 0.36, left=1, color=colour, label=precision)
        axes.set_yticks(range(len(panel)), [f"{line[0].label}  /  {line[0].peer}" for line in panel], fontsize=8)
        axes.set(xscale="log", ylim=(len(panel) - 0.4, -0.6), title=device, axisbelow=True)
        axes.set_xticks(ticks, [f"{tick:g}×" for tick in ticks], fontsize=8)
        axes.minorticks_off()
        axes.axvline(1, color="black", linewidth=0.8)
        axes.grid(axis="x", color="#dddddd")
    grid[0, 0].legend(loc="upper right")
    grid[-1, 0].set_xlabel("clflow's speed over the peer's; left of 1× is slower")
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "clflow"}):
        figure.savefig(path, metadata={"Date": None} if path.suffix == ".svg" else None)
