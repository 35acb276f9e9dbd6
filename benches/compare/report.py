"""The tables, and the lines that report progress."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from case import PRECISIONS
from datasets import ILL_CONDITIONED, ORDINARY
from fits import PEER_TOLERANCE
from results import APART, LINALG, MODELS, Fit, Outcome, Run, count_title, fit_name

KINDS = ORDINARY + ILL_CONDITIONED
REGION = re.compile(r"(<!-- benchmark (\w+): (.+?) -->\n).*?(<!-- end -->)", re.DOTALL)


def milliseconds(seconds: float) -> str:
    return f"{1e3 * seconds:.0f}" if seconds >= 0.1 else f"{1e3 * seconds:#.3g}".rstrip(".")


def outcome_line(outcome: Outcome) -> str:
    name = f"{outcome.label} {outcome.precision} {outcome.detail}"
    times = f"{milliseconds(outcome.seconds)} ms, {outcome.peer} {milliseconds(outcome.peer_seconds)}"
    return f"{name}: {times}: {outcome.ratio:.2f}" + (f"; WRONG: {outcome.fault}" if outcome.fault else "")


def fit_line(fit: Fit) -> str:
    parts = []
    if fit.seconds:
        parts.append(f"{milliseconds(fit.seconds)} ms")
        if fit.peer_seconds:
            parts.append(f"{fit.peer} {milliseconds(fit.peer_seconds)}: {fit.peer_seconds / fit.seconds:.2f}")
        if fit.plain_seconds:
            parts.append(f"{fit.seconds / fit.plain_seconds:.2f} plain fits of {milliseconds(fit.plain_seconds)}")
        parts.append(f"digits_ {fit.digits:.1f}, error {fit.error:.0e} ± {fit.doubt:.0e}")
    if fit.fault:
        parts.append(f"WRONG: {fit.fault}")
    return f"{fit_name(fit)}: {'; '.join(parts)}"


def markdown(names: Sequence[str], figures: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Columns of names, then of figures. It is empty if there are no rows."""
    head, *body = (f"| {' | '.join(cells)} |" for cells in [[*names, *figures], *rows])
    return "\n".join([head, "|" + "---|" * len(names) + "--:|" * len(figures), *body]) if rows else ""


def lines(outcomes: Iterable[Outcome]) -> list[list[Outcome]]:
    """For each label and peer, the worst outcome in each precision. Cases that stand apart have tables of their own."""
    worst: dict[tuple[str, str], dict[str, Outcome]] = {}
    for outcome in (each for each in outcomes if not each.label.startswith(APART)):
        line = worst.setdefault((outcome.label, outcome.peer), {})
        pair = line.get(outcome.precision, outcome), outcome
        line[outcome.precision] = min(pair, key=lambda each: (not each.fault, each.ratio))
    return [[line[precision] for precision in PRECISIONS if precision in line] for line in worst.values()]


def ratios(run: Run) -> str:
    rows = []
    for line in lines(run.outcomes):
        figures = (
            [milliseconds(outcome.seconds) for outcome in line],
            [milliseconds(outcome.peer_seconds) for outcome in line],
            ["**wrong**" if outcome.fault else f"{outcome.ratio:.2f}" for outcome in line],
        )
        rows.append([line[0].label, line[0].peer, *map(" / ".join, figures)])
    return markdown(["Work", "Peer"], ["clflow, ms", "Peer, ms", "Ratio"], rows)


def place_of(work: str) -> tuple[bool, bool, str, int]:
    """Squares, tall matrices and then stacks, each by routine and size."""
    routine, size = work.split(" ", 1)
    side = size.split(",")[0].split("×")[-1]
    return work.endswith("of them"), "×" in size, routine, int(side) if side.isdecimal() else 0


def fastest_ratios(prefix: str, run: Run) -> str:
    cases: dict[str, dict[str, list[Outcome]]] = {}
    for outcome in sorted(run.outcomes, key=lambda each: each.precision):
        if outcome.label.startswith(prefix):
            cases.setdefault(outcome.label.removeprefix(prefix), {}).setdefault(outcome.detail, []).append(outcome)
    rows, has_portable = [], any("portable" in variants for variants in cases.values())
    for work in sorted(cases, key=place_of) if prefix == LINALG else cases:
        variants = cases[work]
        line = variants["default"]
        figures = [
            list(dict.fromkeys(outcome.peer for outcome in line)),
            [milliseconds(outcome.seconds) for outcome in line],
            [milliseconds(outcome.peer_seconds) for outcome in line],
            *(["**wrong**" if it.fault else f"{it.ratio:.2f}" for it in own] for own in variants.values()),
        ]
        rows.append([work, *map(" / ".join, figures)])
    return markdown(["Work", "Fastest peer"], ["clflow, ms", "Peer, ms", "Ratio", "Portable"][: 3 + has_portable], rows)


def size_title(fit: Fit) -> str:
    return f"{count_title(fit.rows)}×{fit.cols}"


def kind_title(fit: Fit) -> str:
    return fit.kind.replace("ten-", "ten ").capitalize()


def varied_sizes(fits: Iterable[Fit]) -> set[tuple[int, int]]:
    """Those measured on more than independent data, its weights and its layouts."""
    return {(fit.rows, fit.cols) for fit in fits if fit.kind in ORDINARY[3:]}


def grid(run: Run, fits: Iterable[Fit], figure: Callable[[Fit], str], kinds_down: bool = True) -> str:
    """Kinds of data one way and sizes the other, with the variants side by side and f32 / f64 in each cell."""
    row_of, column_of = (kind_title, size_title) if kinds_down else (size_title, kind_title)
    by_kind = sorted(fits, key=lambda fit: KINDS.index(fit.kind))
    by_size = sorted(by_kind, key=lambda fit: (fit.cols, fit.rows))
    down, across = (by_kind, by_size) if kinds_down else (by_size, by_kind)
    variants = sorted({fit.variant for fit in by_kind})
    columns = [(column, variant) for column in dict.fromkeys(map(column_of, across)) for variant in variants]
    found = {(row_of(fit), column_of(fit), fit.variant, fit.precision): fit for fit in by_kind}

    def cell(*place: str) -> str:
        pair = [found.get((place[0], place[1], place[2], precision)) for precision in PRECISIONS]
        figures = ("–" if fit is None else "**wrong**" if fit.fault else figure(fit) for fit in pair)
        return " / ".join(figures) if any(pair) else ""

    def title(column: str, variant: str) -> str:
        name = "matrix units" if variant == "default" and "NVIDIA" in run.device else variant
        return column if variants == ["default"] else f"{column}<br>{name}"

    rows = [[row, *(cell(row, *column) for column in columns)] for row in dict.fromkeys(map(row_of, down))]
    return markdown(["Data" if kinds_down else "Size"], [title(*column) for column in columns], rows)


def fit_ratios(run: Run) -> str:
    """The peer's time over ours."""

    def is_rough(fit: Fit) -> bool:
        return (fit.peer_error or 0) > PEER_TOLERANCE

    def figure(fit: Fit) -> str:
        assert fit.seconds and fit.peer_seconds
        return f"{fit.peer_seconds / fit.seconds:.2f}" + "†" * is_rough(fit)

    fits, varied = [fit for fit in run.fits if fit.peer], varied_sizes(run.fits)
    parts = (
        grid(run, [fit for fit in fits if (fit.rows, fit.cols) in varied], figure),
        grid(run, [fit for fit in fits if (fit.rows, fit.cols) not in varied], figure, kinds_down=False),
        "† The peer's coefficients have fewer than two correct digits." * any(map(is_rough, fits)),
    )
    return "\n\n".join(filter(None, parts))


def fit_costs(run: Run) -> str:
    """Our time over that of our fit of independent data."""

    def figure(fit: Fit) -> str:
        assert fit.seconds and fit.plain_seconds
        return f"{fit.seconds / fit.plain_seconds:.1f}"

    return grid(run, [fit for fit in run.fits if fit.plain_seconds or (fit.fault and not fit.peer)], figure)


TABLES: dict[str, Callable[[Run], str]] = {
    "fits": fit_ratios,
    "costs": fit_costs,
    "ratios": ratios,
    "linalg": partial(fastest_ratios, LINALG),
    "models": partial(fastest_ratios, MODELS),
}


def rewrite(page: Path, runs: Sequence[Run]) -> None:
    """Replaces the lines between each "<!-- benchmark TABLE: DEVICE -->" and the next "<!-- end -->".

    TABLE is fits, costs, ratios, linalg or models, and DEVICE is part of the name of one device.
    """

    def filled(region: re.Match[str]) -> str:
        start, table, device, end = region.groups()
        matching = [run for run in runs if device in run.device]
        if table not in TABLES or len(matching) != 1:
            devices = [run.device for run in runs]
            raise SystemExit(f"{start.strip()} must name one of the tables {list(TABLES)} and one of {devices}")
        if not (text := TABLES[table](matching[0])):
            raise SystemExit(f"the runs have no cases for {start.strip()}")
        return f"{start}\n{text}\n\n{end}"

    text, count = REGION.subn(filled, page.read_text(encoding="utf-8"))
    if count == 0:
        raise SystemExit(f"{page} has no region that starts with <!-- benchmark TABLE: DEVICE -->")
    page.write_text(text, encoding="utf-8")
