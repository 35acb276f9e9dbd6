"""The table and the chart."""

from __future__ import annotations

import math
from collections.abc import Iterable
from pathlib import Path

from measure import Outcome

PRECISIONS = ("f32", "f64")


def lines(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """For each label and peer, the worst outcome in each precision."""
    worst: dict[tuple[str, str], dict[str, Outcome]] = {}
    for outcome in outcomes:
        line = worst.setdefault((outcome.label, outcome.peer), {})
        line[outcome.precision] = min(line.get(outcome.precision, outcome), outcome, key=lambda each: each.ratio)
    return [[line[precision] for precision in PRECISIONS if precision in line] for line in worst.values()]


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f}" if seconds >= 0.1 else f"{1e3 * seconds:#.3g}".rstrip(".")


def ratio(outcome: Outcome) -> str:
    return f"{outcome.ratio:.2f}" if outcome.ratio >= outcome.target else f"**{outcome.ratio:.2f} missed**"


def table(outcomes: Iterable[Outcome]) -> str:
    rows = ["| Work | Peer | clflow, ms | Peer, ms | Ratio | Target |", "|---|---|--:|--:|--:|--:|"]
    for line in lines(outcomes):
        figures = (
            [milliseconds(outcome.seconds) for outcome in line],
            [milliseconds(outcome.peer_seconds) for outcome in line],
            [ratio(outcome) for outcome in line],
            dict.fromkeys(f"{round(outcome.target, 2):g}" for outcome in line),
        )
        rows.append(f"| {' | '.join([line[0].label, line[0].peer, *map(' / '.join, figures)])} |")
    return "\n".join(rows)


def draw(runs: dict[str, list[Outcome]], path: Path) -> None:
    """A panel for each device, with bars that start from a ratio of 1."""
    import matplotlib
    from matplotlib.figure import Figure

    panels = {device: lines(outcomes) for device, outcomes in runs.items()}
    heights = [len(panel) + 1 for panel in panels.values()]
    figure = Figure(figsize=(9, 0.27 * sum(heights) + 1.2), layout="constrained")
    grid = figure.subplots(len(panels), squeeze=False, sharex=True, height_ratios=heights)
    powers = [math.log2(outcome.ratio) for outcomes in runs.values() for outcome in outcomes]
    ticks = [2.0**power for power in range(math.floor(min(0, *powers)), math.ceil(max(0, *powers)) + 1)]
    for axes, (device, panel) in zip(grid[:, 0], panels.items(), strict=True):
        for precision, offset, colour in zip(PRECISIONS, (-0.19, 0.19), ("#56b4e9", "#0b4f7a"), strict=True):
            bars = [
                (row + offset, each) for row, line in enumerate(panel) for each in line if each.precision == precision
            ]
            places = [place for place, _ in bars]
            axes.barh(places, [each.ratio - 1 for _, each in bars], 0.36, left=1, color=colour, label=precision)
            label = "target" if precision == PRECISIONS[-1] else None
            axes.scatter([each.target for _, each in bars], places, 45, "#d55e00", marker="|", label=label, zorder=3)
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
