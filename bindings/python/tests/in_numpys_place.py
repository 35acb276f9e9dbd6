"""A pytest plugin that puts clflow.linalg's functions in numpy.linalg's place, for real arguments."""

from collections import Counter

import numpy as np

import clflow

NAMES = [
    "solve",
    "inv",
    "det",
    "slogdet",
    "lstsq",
    "pinv",
    "qr",
    "svd",
    "svdvals",
    "eigh",
    "eigvalsh",
    "cholesky",
    "matrix_rank",
    "cond",
    "matmul",
]
calls = Counter()


def replacement(name):
    theirs, ours = getattr(np.linalg, name), getattr(clflow.linalg, name)

    def function(*arguments, **options):
        is_real = not any(np.iscomplexobj(each) for each in arguments)
        calls[name] += is_real
        return (ours if is_real else theirs)(*arguments, **options)

    return function


def pytest_configure():
    for name in NAMES:
        setattr(np.linalg, name, replacement(name))


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(f"unused: {[name for name in NAMES if not calls[name]]}")
