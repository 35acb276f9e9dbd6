"""The version that every pickled state carries."""

from __future__ import annotations

from typing import Any

VERSION = 1


def stamped(**state: Any) -> dict[str, Any]:
    return {"clflow_format": VERSION, **state}


def opened(state: dict[str, Any]) -> dict[str, Any]:
    if (version := state["clflow_format"]) > VERSION:
        raise ValueError(f"the pickle has format {version}, but this clflow reads up to {VERSION}; upgrade clflow")
    return {key: value for key, value in state.items() if key != "clflow_format"}
