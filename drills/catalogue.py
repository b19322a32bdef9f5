"""Every drill by name, in its kind. A drill that is answered wrongly raises AssertionError."""

from collections.abc import Callable
from functools import partial

from drills import crashes, hangs, healthy, recovery, split, symptoms
from drills.ground import Ground
from drills.plan import Plan
from drills.truth import Figure

Drill = Callable[[Ground, Plan], Figure]

KINDS: dict[str, dict[str, Drill]] = {
    "crashes": {name: partial(crashes.drill, it) for name, it in crashes.FAULTS.items()},
    "hangs": {name: partial(hangs.drill, it) for name, it in hangs.FAULTS.items()}
    | {"never-joins": hangs.never_joins},
    "stragglers": {"straggler": symptoms.straggler},
    "symptoms": {"slow-data": symptoms.slow_data, "nan": symptoms.not_a_number},
    "time": {"split": split.drill},
    "healthy": {name: partial(healthy.drill, it) for name, it in healthy.HABITS.items()}
    | {name: partial(healthy.through, it) for name, it in healthy.OUTAGES.items()}
    | {"slow-exit": healthy.slow_exit},
    "recovery": {
        "hang-recreate": partial(recovery.after_a_hang, "Recreate"),
        "hang-in-place": partial(recovery.after_a_hang, "InPlaceRestart"),
        "kill-recreate": partial(recovery.after_a_kill, "Recreate"),
        "kill-in-place": partial(recovery.after_a_kill, "InPlaceRestart"),
        "deleted-pod": recovery.after_a_deletion,
        "fail-fast": recovery.fails_fast,
        "left-alone": recovery.left_alone,
    },
    "long": {"goodput": recovery.goodput},
}
DRILLS = {name: drill for drills in KINDS.values() for name, drill in drills.items()}
# The outages disturb every other job. Beside others that start, goodput would measure the load.
ALONE = healthy.OUTAGES.keys() | KINDS["long"].keys()
# These sleep for minutes, and so can all run at once.
LASTING = healthy.HABITS.keys()


def schedule(asked: str) -> list[tuple[str, int]]:
    """The drills of `NAME[:COUNT]`, each with its number. Those of a kind take turns."""
    name, _, count = asked.partition(":")
    if name not in KINDS | DRILLS:
        raise ValueError(f"{name} is not one of {', '.join(KINDS | DRILLS)}")
    if count and not count.isdecimal():
        raise ValueError(f"{count} is not a count")
    names = list(KINDS.get(name, [name]))
    return [(names[n % len(names)], n // len(names)) for n in range(int(count or len(names)))]
