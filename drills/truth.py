"""What was planted, and whether an answer of `explain` says so."""

from dataclasses import dataclass, field

from drills.ground import Job
from harness.kube import Object


@dataclass(frozen=True)
class Figure:
    """What a drill that was answered rightly measured."""

    value: float
    unit: str
    most: float | None = None
    least: float | None = None
    note: str = ""

    @property
    def is_on_target(self) -> bool:
        return (self.most is None or self.value <= self.most) and self.value >= (self.least or 0)


@dataclass(frozen=True)
class Truth:
    kinds: tuple[str, ...]
    ranks: set[int | None] = field(default_factory=lambda: {None})
    """The answers that are right. None stands for naming no rank."""
    pod: str = ""
    """How its name begins."""
    location: str = ""
    words: tuple[str, ...] = ()
    """In the message or the fix."""

    def faults(self, answer: Object) -> list[str]:
        """How the answer's first finding differs from the truth."""
        if not answer["findings"]:
            return ["no finding"]
        found = answer["findings"][0]
        said = f"{found['message']} {found.get('fix') or ''}"
        checks = {
            f"kind {' or '.join(self.kinds)}": found["kind"] in self.kinds,
            f"rank in {self.ranks}": found.get("rank") in self.ranks,
            f"pod {self.pod}": (found.get("pod") or "").startswith(self.pod),
            f"location {self.location}": (found.get("location") or "").endswith(self.location),
        } | {repr(word): word in said for word in self.words}
        missed = [what for what, holds in checks.items() if not holds]
        return [f"expected {what} of {found['kind']} {found['message']!r}" for what in missed]

    def blames_another(self, answer: Object) -> bool:
        """A consequence that is called one blames nobody."""
        named = (found.get("rank") for found in answer["findings"] if not found.get("consequence"))
        return next(named, None) not in {None, *self.ranks}


def first_told(job: Job, truth: Truth, since: float, patience: float = 90) -> float:
    """Waits for the right answer and returns its time. Any that blames a victim fails the drill."""

    def told() -> float | None:
        return next((at for at, it in job.answers if at >= since and not truth.faults(it)), None)

    job.follow(told, patience)
    blames_no_victim(job, truth, since)
    when = told()
    assert when, "; ".join(truth.faults(job.answers[-1][1]))
    return when


def blames_no_victim(job: Job, truth: Truth, since: float) -> None:
    for at, answer in job.answers:
        assert at < since or not truth.blames_another(answer), (
            f"blamed another rank than {truth.ranks}: {answer['findings'][0]['message']}"
        )
