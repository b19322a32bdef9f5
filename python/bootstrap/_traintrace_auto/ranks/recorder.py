"""PyTorch's flight recorder."""

from __future__ import annotations

from typing import Any


class Recorder:
    def has_moved(self) -> bool:
        return False

    def groups(self) -> list[dict[str, Any]]:
        return []
