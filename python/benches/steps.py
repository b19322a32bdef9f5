"""What watching costs a training step. Exits with 1 if a figure is over its budget.

The container is traced and sends heartbeats. Its steps sleep where a GPU would compute.
"""

import json
import sys
from pathlib import Path
from statistics import mean

from reporter import pod

PROGRAM = Path(__file__).with_name("stepping.py")
STEP_MICROSECONDS, HEARTBEAT_SECONDS = 50_000, 2


def main() -> int:
    with pod(PROGRAM.read_text(), True, GLOO_SOCKET_IFNAME="lo") as (container, operator):
        operator.reply = {"intervalSeconds": HEARTBEAT_SECONDS}
        program = container.start("python", "train.py")
        program.process.wait()
        assert program.finish().warnings == []
        assert [rank["step"] > 0 for rank in operator.heartbeats[-1]["ranks"]] == [True, True]
        ranks = [json.loads((container.volume.parent / f"{n}.json").read_text()) for n in (0, 1)]
    cost = {name: mean(rank[name] for rank in ranks) for name in ranks[0]}
    figures = (
        ("training thread, steps back to back", cost["hot"], "µs", 50),
        ("training thread, 50 ms steps", cost["cold"], "µs", 50),
        ("the same, of the step", 100 * cost["cold"] / STEP_MICROSECONDS, "%", 0.5),
        ("a rank's other threads, of a core", 100 * cost["threads"], "%", None),
        ("the reporter, of a core", 100 * cost["reporter"], "%", None),
    )
    for name, figure, unit, budget in figures:
        print(f"{name:38}{figure:7.2f} {unit:2}" + (f"   budget {budget} {unit}" if budget else ""))
    return any(budget and figure >= budget for _, figure, _, budget in figures)


if __name__ == "__main__":
    sys.exit(main())
