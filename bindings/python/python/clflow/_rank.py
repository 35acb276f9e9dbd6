"""Warning that the data does not determine a regression."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

_SHOWN = 8
_IS_PART = ContextVar("is_part", default=False)


class RankWarning(UserWarning):
    """The features are collinear, or may be, so that some coefficients are not estimable."""


@contextmanager
def fitting_a_part() -> Iterator[None]:
    """Within this, on this thread, a fit's rank says nothing of the whole data's."""
    token = _IS_PART.set(True)
    try:
        yield
    finally:
        _IS_PART.reset(token)


def list_of(features: list[int], names: Sequence[object]) -> str:
    listed = ", ".join(repr(names[feature]) for feature in features[:_SHOWN])
    return f"{listed} and {len(features) - _SHOWN} more" if len(features) > _SHOWN else listed


def warn_of_rank(
    rank: int, dependencies: list[list[int]], is_in_doubt: bool, names: Sequence[object], absorbs: bool = False
) -> None:
    """From an estimator's `_warn`, in one of its public methods."""
    if _IS_PART.get():
        return
    listed = list_of(sorted({feature for features in dependencies for feature in features}), names)
    message = f"X has rank {rank} of {len(names)}, so the coefficients of the columns {listed} are not estimable"
    if absorbs:
        message = f"once the effects are absorbed, {message}"
    if is_in_doubt:
        message += (
            ". That rank is in doubt, so no digit is certain: a direction was dropped that may be real. Rescale the"
            " features or weights, drop a redundant column, or give all of the rows to one call of fit"
        )
    else:
        message += "; they are those of the solution of least norm"
    warnings.warn(message, RankWarning, stacklevel=4)
