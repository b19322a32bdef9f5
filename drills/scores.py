"""The outcome of each drill, kept in a file so that a run can be resumed, and their table."""

import json
import threading
from dataclasses import asdict, dataclass
from pathlib import Path
from statistics import median

from drills.catalogue import KINDS
from drills.truth import Figure


@dataclass(frozen=True)
class Score:
    job: str
    drill: str
    figure: Figure | None = None
    wrong: str = ""

    @property
    def passed(self) -> bool:
        return self.figure is not None and self.figure.is_on_target

    def __str__(self) -> str:
        if not self.figure:
            return f"{self.job}: WRONG: {self.wrong}"
        verdict = "right" if self.passed else "right, but OFF TARGET"
        return (
            f"{self.job}: {verdict}, {self.figure.value:.1f} {self.figure.unit} {self.figure.note}"
        )


class Ledger:
    """By job. A later score replaces an earlier one."""

    def __init__(self, path: Path) -> None:
        self._path, self._writing = path, threading.Lock()
        self.scores: dict[str, Score] = {}
        for fields in map(json.loads, path.read_text().splitlines() if path.exists() else []):
            figure = fields["figure"] and Figure(**fields["figure"])
            self.scores[fields["job"]] = Score(**fields | {"figure": figure})

    def add(self, score: Score) -> None:
        with self._writing, self._path.open("a") as file:
            print(json.dumps(asdict(score)), file=file)
            self.scores[score.job] = score


def table(scores: list[Score]) -> str:
    rows = [["Drill", "Right", "On target", "Median", "Range"], ["---"] * 5]
    for kind, drills in KINDS.items():
        of_kind = [score for score in scores if score.drill in drills]
        groups = {name: [score for score in of_kind if score.drill == name] for name in drills}
        if len(drills) > 1:
            groups[f"**{kind}**"] = of_kind
        rows += [_row(name, group) for name, group in groups.items() if group]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _row(name: str, scores: list[Score]) -> list[str]:
    figures = [score.figure for score in scores if score.figure]
    passed = sum(score.passed for score in scores)
    counts = [name, f"{len(figures)} of {len(scores)}", f"{passed} of {len(scores)}"]
    if len({figure.unit for figure in figures}) != 1:
        return [*counts, "", ""]
    values = [figure.value for figure in figures]
    spread = f"{min(values):.1f} to {max(values):.1f}"
    return [*counts, f"{median(values):.1f} {figures[0].unit}", spread]
