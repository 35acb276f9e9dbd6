"""Prints the correct digits of clflow and its peers on the NIST StRD linear regression sets.

    python benches/nist_digits.py DATA/nist    # needs scikit-learn-intelex and statsmodels

Each figure is the log relative error of the worst coefficient against the certified values, intercept included,
between 0 and 15.
"""

from __future__ import annotations

import argparse
import json
import subprocess
import warnings
from decimal import Decimal
from pathlib import Path
from typing import Any

import numpy as np
import statsmodels.api as sm
from sklearn.linear_model import LinearRegression
from sklearnex.linear_model import LinearRegression as OneDalRegression


def digits(computed: list[float], certified: list[str]) -> str:
    pairs = zip(map(Decimal, computed), map(Decimal, certified), strict=True)
    error = max(abs(found - wanted) / (abs(wanted) or 1) for found, wanted in pairs)
    return f"{max(0.0, min(15.0, -float(error.log10()))):.1f}"


def fit_with_clflow(path: Path, intercept: bool) -> dict[str, Any]:
    command = ["cargo", "run", "--quiet", "--", "fit", str(path.resolve()), "--target", "y", "--json"]
    command += [] if intercept else ["--no-intercept"]
    return dict(
        json.loads(subprocess.run(command, cwd=Path(__file__).parent, stdout=subprocess.PIPE, check=True).stdout)
    )


def table_row(path: Path, facts: dict[str, Any]) -> list[str]:
    intercept, data = facts["intercept"], np.loadtxt(path, delimiter=",", skiprows=1)
    x, y = data[:, 1:], data[:, 0]

    def terms(slopes: Any, constant: Any) -> list[Any]:
        return [constant, *slopes] if intercept else list(slopes)

    certified = terms(facts["coef"], facts.get("intercept_value"))
    errors = terms(facts["std_err"], facts.get("std_err_intercept"))
    fit = fit_with_clflow(path, intercept)
    ours = fit["targets"][0]
    plain, one_dal = (peer(fit_intercept=intercept).fit(x, y) for peer in (LinearRegression, OneDalRegression))
    qr = sm.OLS(y, sm.add_constant(x) if intercept else x).fit(method="qr")
    return [
        path.stem,
        f"{facts['ceiling_lre']:.1f}",
        digits(terms(ours["coefficients"], ours["intercept"]), certified),
        digits(terms(plain.coef_, plain.intercept_), certified),
        digits(list(qr.params), certified),
        digits(terms(one_dal.coef_, one_dal.intercept_), certified),
        fit["rung"],
        digits(terms(ours["std_errors"], ours["intercept_std_error"]), errors),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="holds certified.json and a CSV file for each set")
    folder = parser.parse_args().folder
    warnings.simplefilter("ignore")
    print("| Set | Ceiling | clflow | scikit-learn | statsmodels QR | oneDAL | clflow's rung | Its standard errors |")
    print("|---|--:|--:|--:|--:|--:|---|--:|")
    for name, facts in json.loads((folder / "certified.json").read_text()).items():
        print("|", " | ".join(table_row(folder / f"{name}.csv", facts)), "|")


if __name__ == "__main__":
    main()
