"""What a run finds, and its JSON."""

from __future__ import annotations

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from datetime import datetime, timezone
from pathlib import Path

LINALG = "linalg."
MODELS = "model."
APART = LINALG, MODELS
"""These start the labels of the cases of linalg.py and models.py, whose detail is the variant and whose peer is the
fastest one."""


@dataclass(frozen=True)
class Outcome:
    """clflow beside one peer. Times are for one timing of a case that fixes its calls, and otherwise for one call."""

    label: str
    detail: str
    precision: str
    peer: str
    seconds: float
    peer_seconds: float
    fault: str | None = None
    """Whose result was wrong, and by how much."""

    @property
    def ratio(self) -> float:
        return self.peer_seconds / self.seconds


@dataclass
class Fit:
    """A fit through Python. Errors are relative, in the norm of the coefficients."""

    kind: str
    rows: int
    cols: int
    precision: str
    variant: str
    seconds: float | None = None
    digits: float | None = None
    """As the model claims."""
    error: float | None = None
    doubt: float | None = None
    """How much of the error may be the reference's."""
    fault: str | None = None
    peer: str | None = None
    peer_seconds: float | None = None
    peer_error: float | None = None
    plain_seconds: float | None = None
    """Of our fit of independent data, timed in turn with this one."""


def scientific(count: int) -> str:
    return f"{count:.0e}".replace("e+0", "e")


def count_title(count: int) -> str:
    digit, power = scientific(count).split("e")
    return f"{digit}·10{'⁰¹²³⁴⁵⁶⁷⁸⁹'[int(power)]}".removeprefix("1·") if count >= 10**5 else f"{count:,}"


def fit_name(fit: Fit) -> str:
    return f"Python fit {scientific(fit.rows)}x{fit.cols} {fit.precision} {fit.kind} {fit.variant}"


@dataclass
class Run:
    device: str
    started: str = field(default_factory=lambda: datetime.now(timezone.utc).isoformat(timespec="seconds"))
    outcomes: list[Outcome] = field(default_factory=list)
    fits: list[Fit] = field(default_factory=list)

    def save(self, path: Path) -> None:
        """With a line for each case. The file is replaced whole, so a run that is cut off leaves a valid one."""
        text = json.dumps(asdict(self), ensure_ascii=False).replace("[{", "[\n{").replace("}, {", "},\n{")
        path.parent.mkdir(parents=True, exist_ok=True)
        (draft := path.with_suffix(".part")).write_text(text + "\n", encoding="utf-8")
        draft.replace(path)

    @classmethod
    def load(cls, path: Path) -> Run:
        saved = json.loads(path.read_text(encoding="utf-8"))
        outcomes, fits = [Outcome(**each) for each in saved["outcomes"]], [Fit(**each) for each in saved["fits"]]
        return cls(saved["device"], saved["started"], outcomes, fits)


def merged(paths: Iterable[Path]) -> list[Run]:
    """One run for each device, in the order of the files. The latest measurement of each case counts."""
    runs = [Run.load(path) for path in paths]
    whole = []
    for device in dict.fromkeys(run.device for run in runs):
        own = sorted((run for run in runs if run.device == device), key=lambda run: run.started)
        outcomes = {
            (it.label, it.detail, it.precision, it.label.startswith(APART) or it.peer): it
            for run in own
            for it in run.outcomes
        }
        fits = {fit_name(fit): fit for run in own for fit in run.fits}
        whole.append(Run(device, own[-1].started, list(outcomes.values()), list(fits.values())))
    return whole
