"""Getting a device ready, and finding out whether clflow is right on it."""

from __future__ import annotations

import json
from typing import Any

from ._arrays import choose_handle
from ._handle import Handle


class _Report(dict[str, Any]):
    text: str

    def __repr__(self) -> str:
        return self.text


def check(handle: Handle | None = None) -> dict[str, Any]:
    """Runs every primitive and some fits against references on the host, and measures the device's speed.

    It takes about a minute. The result has the keys of `clflow check --json`, such as "passed", and prints as text
    for a bug report.
    """
    fields, text = choose_handle(handle)._queue.check()
    report = _Report(json.loads(fields))
    report.text = text
    return report


def precompile(handle: Handle | None = None) -> None:
    """Compiles the kernels now and stores them in the cache folder, so that no later call waits for the compiler.

    It takes a few minutes. `clflow precompile` does the same.
    """
    choose_handle(handle)._queue.precompile()
