"""Who wrote what, from the API server's audit log."""

import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

_WRITES = {"create", "update", "patch", "delete", "deletecollection"}


@dataclass(frozen=True)
class Write:
    user: str
    verb: str
    resource: str
    """`jobs`, or `trainjobs/status`."""
    namespace: str
    name: str
    status: int


class AuditLog:
    """Reads the requests that came after it was opened."""

    def __init__(self, path: Path) -> None:
        self._path, self._start = path, path.stat().st_size
        # A write can be read back before its line is logged.
        self._opened = datetime.now(UTC)

    def writes(self, user: str | None = None) -> list[Write]:
        """Refused ones too: they cost the API server as much."""
        with self._path.open("rb") as log:
            log.seek(self._start)
            entries = [json.loads(line) for line in log if line.endswith(b"\n")]
        return [
            Write(
                entry["user"]["username"],
                entry["verb"],
                "/".join(filter(None, (target.get("resource"), target.get("subresource")))),
                target.get("namespace", ""),
                target.get("name", ""),
                entry["responseStatus"]["code"],
            )
            for entry in entries
            if entry["stage"] == "ResponseComplete"
            and entry["verb"] in _WRITES
            and datetime.fromisoformat(entry["requestReceivedTimestamp"]) >= self._opened
            and user in (None, entry["user"].get("username"))
            and (target := entry.get("objectRef"))
        ]
