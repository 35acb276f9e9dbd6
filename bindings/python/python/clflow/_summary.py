"""What an estimator remembers of its rows, so that it can take more."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np

from . import _native
from ._arrays import FLOATS
from ._handle import Handle


class Summary(NamedTuple):
    """Moments, on the device that made them, or as bytes after a pickle."""

    held: tuple[_native.Moments, Handle] | bytes
    is_wide: bool
    has_vector_target: bool = False

    @property
    def dtype(self) -> np.dtype[Any]:
        return FLOATS[self.is_wide]

    def holding(self, moments: _native.Moments, handle: Handle) -> Summary:
        return Summary((moments, handle), self.is_wide, self.has_vector_target)

    def widened(self, handle: Handle) -> Summary:
        """The same rows, ready for float64 ones."""
        if self.is_wide or not self.held:
            return self._replace(is_wide=True)
        return self._replace(held=(self.on(handle).widened(handle._queue), handle), is_wide=True)

    def to_bytes(self) -> bytes:
        return self.held if isinstance(self.held, bytes) else self.held[0].to_bytes(self.held[1]._queue)

    def on(self, handle: Handle) -> _native.Moments:
        if not isinstance(self.held, bytes) and self.held[1].context_ptr == handle.context_ptr:
            return self.held[0]
        return _native.Moments.from_bytes(handle._queue, self.to_bytes(), self.is_wide)
