"""A pytest plugin that puts clflow's estimators in scikit-learn's place, and records the tests that reach them."""

import inspect
import json
import os
import re
from pathlib import Path

import pytest
from sklearn import decomposition, linear_model

import clflow

PLACES = {linear_model: ["LinearRegression", "Ridge", "RidgeCV"], decomposition: ["PCA", "TruncatedSVD"]}
NAMED = re.compile(r"\b(LinearRegression|Ridge|RidgeCV|PCA|TruncatedSVD)\b")
calls, failures = [], {}


def noting(method):
    def noted(*arguments, **options):
        calls.append(method)
        return method(*arguments, **options)

    return noted


def pytest_configure():
    for module, names in PLACES.items():
        for name in names:
            ours = getattr(clflow, name)
            ours.__new__, ours._take = noting(lambda cls, *_, **__: object.__new__(cls)), noting(ours._take)
            setattr(module, name, ours)


def can_reach_us(item):
    """Whether it names one of them, or something in its module that does. The others would only take time."""
    source, given = inspect.getsource(item.function), getattr(getattr(item, "callspec", None), "params", {})
    used = [getattr(item.module, word, None) for word in set(re.findall(r"\w+", source))]
    helpers = [it for it in [*used, *given.values()] if inspect.isfunction(it) and inspect.getmodule(it) is item.module]
    return NAMED.search(source + "".join(map(inspect.getsource, helpers)))


def pytest_collection_modifyitems(items):
    items[:] = filter(can_reach_us, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item, call):
    report = yield
    if call.when == "call" and calls and not report.skipped:
        failures[item.name] = f"{call.excinfo.typename}: {call.excinfo.value}" if report.failed else None
    if call.when == "teardown":
        calls.clear()
    return report


def pytest_sessionfinish():
    Path(os.environ["CLFLOW_TEST_OUTCOMES"]).write_text(json.dumps(failures))
