"""What watching costs a training step. Exits with 1 if that is over its budget.

The container is traced and sends heartbeats. Its steps sleep where a GPU would compute.
"""

import json
import sys
from pathlib import Path
from statistics import mean

from reporter import pod

PROGRAM = Path(__file__).with_name("stepping.py")
STEP_MICROSECONDS, BUDGET_PERCENT, HEARTBEAT_SECONDS = 50_000, 0.5, 2


def main() -> int:
    with pod(PROGRAM.read_text(), True, GLOO_SOCKET_IFNAME="lo") as (container, operator):
        operator.reply = {"intervalSeconds": HEARTBEAT_SECONDS}
        program = container.start("python", "train.py")
        program.process.wait()
        assert program.finish().warnings == []
        assert [rank["step"] > 0 for rank in operator.heartbeats[-1]["ranks"]] == [True, True]
        ranks = [json.loads((container.volume.parent / f"{n}.json").read_text()) for n in (0, 1)]
    cost = {name: mean(rank[name] for rank in ranks) for name in ranks[0]}
    for name, key in (("steps back to back", "hot"), ("50 ms steps", "cold")):
        beside = f"floor {cost[f'{key} floor']:.0f}; the step's own CPU {cost[f'{key} step']:.0f}"
        print(f"{'training thread, ' + name:38}{cost[key]:7.0f} µs   {beside}")
    share = 100 * cost["cold"] / STEP_MICROSECONDS
    print(f"{'the same, of the step':38}{share:7.2f} %    budget {BUDGET_PERCENT} %")
    for name, key in (("a rank's other threads", "threads"), ("the reporter", "reporter")):
        print(f"{name + ', of a core':38}{100 * cost[key]:7.2f} %")
    return int(share >= BUDGET_PERCENT)


if __name__ == "__main__":
    sys.exit(main())
