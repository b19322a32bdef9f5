"""Follows a job with `kubectl traintrace explain`, and passes on what is new."""

import json
import re
import time
from collections.abc import Iterator
from typing import Any

from harness.process import SetupError
from harness.release import Release

PATIENCE_SECONDS = 1200  # A real cluster may first have to pull several gigabytes.
DURATION = re.compile(r"<?(\d[\d.]* ?[hms])+\b")


class Verdicts:
    def __init__(self, release: Release, name: str) -> None:
        self.latest: dict[str, Any] = {}
        self.name, self._release = name, release
        self._told: set[str] = set()
        self._recoveries: dict[str, str] = {}
        self._deadline = time.monotonic() + PATIENCE_SECONDS

    @property
    def is_final(self) -> bool:
        return self.latest.get("state") in ("Complete", "Failed")

    def news(self) -> Iterator[str]:
        """A line that differs from an earlier one only in its durations is not news."""
        self.latest = json.loads(self._release.plugin("explain", self.name, "--output=json"))
        if time.monotonic() > self._deadline and not self.is_final:
            raise SetupError(f"gave up on TrainJob {self.name}: {self.latest['verdict']}")
        for recovery in self.latest.get("recoveries") or []:
            # Its message grows by a sentence when the job takes its next step.
            told = self._recoveries.get(recovery["time"], "")
            self._recoveries[recovery["time"]] = recovery["message"]
            if added := recovery["message"].removeprefix(told).strip():
                yield added
        lines = [self.latest["verdict"]]
        if self.is_final:
            lines += self.latest.get("sequel") or []
        for line in lines:
            if (gist := DURATION.sub("", line)) not in self._told:
                self._told.add(gist)
                yield line
