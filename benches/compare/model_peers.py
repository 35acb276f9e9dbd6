"""The peers of models.py. Each takes a `Sample`, and gives a call that returns the figures to be checked."""

from __future__ import annotations

import importlib
import subprocess
import tempfile
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from case import Array

Call = Callable[[], Any]
MOST_STEPS = 5000


@dataclass(frozen=True)
class Sample:
    work: str
    x: Array
    y: Array
    weights: Array | None = None
    labels: list[Array] = field(default_factory=list)
    """The factors to absorb, of which the first gives the clusters; or the clusters alone."""


@dataclass(frozen=True)
class Timed:
    """Figures from another process, and how long they took there."""

    figures: Any
    seconds: float


def tolerance_of(x: Array) -> float:
    """That at which clflow's Newton steps stop."""
    return 1e-8 if x.itemsize == 8 else 4e-6


def torch_sums(values: Array, codes: Array) -> Array:
    return values.new_zeros((int(codes.max()) + 1, values.shape[1])).index_add_(0, codes, values)


def torch_sandwich(sample: Sample) -> Call:
    import torch

    def call() -> Array:
        (rows, cols), x, y = sample.x.shape, sample.x - sample.x.mean(0), sample.y - sample.y.mean()
        bread = torch.cholesky_inverse(torch.linalg.cholesky(x.T @ x))
        scores, factor = x * (y - x @ (bread @ (x.T @ y)))[:, None], rows / (rows - cols - 1)
        for codes in sample.labels:
            scores = torch_sums(scores, codes)
            factor *= (rows - 1) / rows * len(scores) / (len(scores) - 1)
        return (factor * bread @ (scores.T @ scores) @ bread).diagonal().sqrt().cpu()

    return call


def torch_absorbing(sample: Sample) -> Call:
    """Conjugate gradients on the effects, preconditioned by the levels' counts."""
    import torch

    def call() -> Array:
        left = torch.column_stack([sample.x, sample.y])
        counts = [torch.bincount(codes).clamp(min=1)[:, None] for codes in sample.labels]
        direction, before, first = torch.zeros_like(left), 1.0, None
        for _ in range(MOST_STEPS):
            means = [torch_sums(left, codes) / count for codes, count in zip(sample.labels, counts, strict=True)]
            size: Array = sum((mean**2 * count).sum(0) for mean, count in zip(means, counts, strict=True))
            first = size if first is None else first
            if (size / first).max() < tolerance_of(left) ** 2:
                break
            direction = (
                sum(mean[codes] for mean, codes in zip(means, sample.labels, strict=True)) + size / before * direction
            )
            left, before = left - size / (direction**2).sum(0) * direction, size
        x, y = left[:, :-1], left[:, -1]
        torch_sandwich(Sample(sample.work, x, y, labels=sample.labels[:1]))()
        return torch.linalg.solve(x.T @ x, x.T @ y).cpu()

    return call


def torch_newton(sample: Sample) -> Call:
    """From the model with no features, until a step is within the tolerance. It gives no standard errors."""
    import torch

    x, y, is_logistic = torch.column_stack([sample.x, torch.ones_like(sample.y)]), sample.y, sample.work == "Logistic"

    def call() -> Array:
        terms = x.new_zeros(x.shape[1])
        terms[-1] = y.mean().logit() if is_logistic else y.mean().log()
        for _ in range(20):
            means = (x @ terms).sigmoid() if is_logistic else (x @ terms).exp()
            weights, residuals = means * (1 - means) if is_logistic else means, y - means
            if sample.weights is not None:
                weights, residuals = weights * sample.weights, residuals * sample.weights
            factor = torch.linalg.cholesky((x * weights[:, None]).T @ x)
            terms += (step := torch.cholesky_solve((x.T @ residuals)[:, None], factor)[:, 0])
            if step.abs().max() <= tolerance_of(x):
                break
        return terms[:-1].cpu()

    return call


def statsmodels(sample: Sample) -> Call:
    api = importlib.import_module("statsmodels.api")
    x, clusters = api.add_constant(sample.x), [{"cov_kwds": {"groups": codes}} for codes in sample.labels]
    options = clusters[0] | {"cov_type": "cluster"} if clusters else {"cov_type": "HC1"}
    return lambda: api.OLS(sample.y, x).fit(**options).bse[1:]


def formula(sample: Sample) -> tuple[str, list[str]]:
    features, factors = [f"x{j}" for j in range(sample.x.shape[1])], [f"f{j}" for j in range(len(sample.labels))]
    return f"y ~ {' + '.join(features)} | {' + '.join(factors)}", ["y", *features, *factors]


def pyfixest(sample: Sample) -> Call:
    feols, (text, names) = importlib.import_module("pyfixest").feols, formula(sample)
    columns = dict(zip(names, [sample.y, *sample.x.T, *sample.labels], strict=True))
    frame = importlib.import_module("pandas").DataFrame(columns)
    return lambda: feols(text, frame, vcov={"CRV1": "f0"}, copy_data=False, store_data=False).coef().to_numpy()


def fixest(sample: Sample, options: str = "") -> Call:
    text, names = formula(sample)
    script = f"""
        values <- readBin("rows", "double", {len(sample.y) * len(names)})
        d <- as.data.frame(matrix(values, ncol = {len(names)}, byrow = TRUE))
        names(d) <- c({", ".join(map(repr, names))})
        d[grep("^f", names(d))] <- lapply(d[grep("^f", names(d))], as.integer)
        fixest::setFixest_nthreads(as.integer(system("nproc", intern = TRUE)))
        once <- function() system.time(fit <<- fixest::feols({text}, d, ~f0, notes = FALSE{options}))[["elapsed"]]
        cat(format(c(min(once(), once()), coef(fit)), digits = 17))
    """

    def call() -> Timed:
        with tempfile.TemporaryDirectory() as folder:
            np.column_stack([sample.y, sample.x, *sample.labels]).astype(float).tofile(Path(folder, "rows"))
            Path(folder, "fit.R").write_text(script)
            seconds, *figures = map(float, subprocess.check_output(["Rscript", "fit.R"], cwd=folder).split())
        return Timed(figures, seconds)

    return call


def newton_cholesky(sample: Sample) -> Call:
    models = importlib.import_module("sklearn.linear_model")
    options = {"solver": "newton-cholesky", "tol": tolerance_of(sample.x)}
    model = (
        models.LogisticRegression(C=np.inf, **options)
        if sample.work == "Logistic"
        else models.PoissonRegressor(alpha=0, **options)
    )
    return lambda: model.fit(sample.x, sample.y, sample.weights).coef_.ravel()


def glum(sample: Sample) -> Call:
    family, make = (
        "binomial" if sample.work == "Logistic" else "poisson",
        importlib.import_module("glum").GeneralizedLinearRegressor,
    )
    return lambda: (
        make(family=family, alpha=0, gradient_tol=tolerance_of(sample.x)).fit(sample.x, sample.y, sample.weights).coef_
    )


def lasso_cv(sample: Sample) -> Call:
    x, y = (a if isinstance(a, np.ndarray) else a.cpu().numpy() for a in (sample.x, sample.y))
    warnings.filterwarnings("ignore", "Objective did not converge")
    model = importlib.import_module("sklearn.linear_model").LassoCV()
    return lambda: model.fit(x, y).mse_path_.mean(axis=1)


def peers(work: str, is_gpu: bool) -> dict[str, Callable[[Sample], Call]]:
    match work:
        case "LassoCV":
            return {"scikit-learn": lasso_cv}
        case "Logistic" | "Poisson":
            return {"PyTorch": torch_newton} if is_gpu else {"scikit-learn": newton_cholesky, "glum": glum}
        case "Absorbed":
            return {"PyTorch": torch_absorbing} if is_gpu else {"pyfixest": pyfixest, "fixest": fixest}
    return {"PyTorch": torch_sandwich} if is_gpu else {"statsmodels": statsmodels}


def stricter(sample: Sample, is_gpu: bool) -> Any:
    """The reference, where the first peer's float64 result is too rough to be it."""
    is_rough = sample.work == "Absorbed" and not is_gpu
    return np.array(fixest(sample, ", fixef.tol = 1e-9")().figures) if is_rough else None
