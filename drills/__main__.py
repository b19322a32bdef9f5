"""Plants faults in ordinary training scripts on a real node, and scores `explain` against them.

Ranks, lines, steps and the shape of each job come from the seed. A drill that has a score is not
run again, so the same command resumes a run. Exits with 1 unless all were right and on target.
"""

import argparse
import math
import shutil
import signal
import sys
import time
from multiprocessing.pool import ThreadPool

from drills.catalogue import ALONE, DRILLS, KINDS, LASTING, schedule
from drills.ground import Ground
from drills.healthy import HABITS
from drills.installation import installed
from drills.plan import Plan
from drills.scores import Ledger, Score, table
from harness.process import SetupError
from harness.tools import CACHE, say

STATE = CACHE / "drills"
OTHERS = ["symptoms", "time", "healthy", "recovery", "long"]
USUAL = ["crashes:20", "hangs:10", "stragglers:5", *OTHERS]
FULL = ["crashes:100", "hangs:50", "stragglers:20", "time:3", *OTHERS]
HOUR = 3600


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        prog="python -m drills",
        description=__doc__,
        epilog="\n".join(f"{kind}: {' '.join(drills)}" for kind, drills in KINDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    kinds = f"a kind or a drill, from below (default: {' '.join(USUAL)})"
    add("asked", nargs="*", metavar="NAME[:COUNT]", help=kinds)
    add("--full", action="store_true", help=f"{' '.join(FULL[:4])}, and a healthy hour in all")
    add("--seed", type=int, default=1, help="each has scores of its own (default: 1)")
    add("--fresh", action="store_true", help="forget this seed's scores first")
    add("--parallel", type=int, default=1, metavar="N", help="short jobs at once (default: 1)")
    add("--minutes", type=float, default=math.inf, help="start no drill after this long")
    add("--healthy-seconds", type=int, metavar="S", help="of each healthy job (default: 120)")
    add("--keep", action="store_true", help="leave the node up, for the next run to use")
    options = parser.parse_args()
    if options.parallel < 1 or options.seed < 0:
        parser.error("--parallel must be at least 1, and --seed at least 0")
    options.healthy_seconds = options.healthy_seconds or (
        HOUR // len(HABITS) if options.full else 120
    )
    names = options.asked or (FULL if options.full else USUAL)
    try:
        drills = [drill for asked in names for drill in schedule(asked)]
    except ValueError as error:
        parser.error(str(error))
    options.jobs = {f"{drill}-{options.seed}-{number}": drill for drill, number in drills}
    return options


def attempt(ground: Ground, job: str, drill: str) -> Score:
    try:
        return Score(job, drill, DRILLS[drill](ground, Plan.draw(job)))
    except AssertionError as error:
        return Score(job, drill, wrong=str(error))


def waves(jobs: dict[str, str], parallel: int) -> list[tuple[list[str], int]]:
    """Jobs, and how many of them run at once."""
    lasting = [job for job, drill in jobs.items() if drill in LASTING]
    alone = [job for job, drill in jobs.items() if drill in ALONE]
    short = [job for job in jobs if job not in {*lasting, *alone}]
    return [(short, parallel), (lasting, len(LASTING)), (alone, 1)]


def main() -> bool:
    options = arguments()
    deadline, evidence = time.monotonic() + 60 * options.minutes, STATE / f"seed-{options.seed}"
    if options.fresh:
        shutil.rmtree(evidence, ignore_errors=True)
    evidence.mkdir(parents=True, exist_ok=True)
    ledger = Ledger(evidence / "scores.jsonl")

    def take(job: str) -> None:
        if time.monotonic() < deadline:
            ledger.add(score := attempt(ground, job, options.jobs[job]))
            say(str(score))

    if due := [job for job in options.jobs if job not in ledger.scores]:
        with installed(STATE, evidence, options.keep) as ground:
            ground.healthy_seconds = options.healthy_seconds
            for jobs, at_once in waves({job: options.jobs[job] for job in due}, options.parallel):
                # Its threads are daemons, so Ctrl-C does not wait for their drills.
                with ThreadPool(at_once) as pool:
                    pool.map(take, jobs, chunksize=1)

    scores = [ledger.scores[job] for job in options.jobs if job in ledger.scores]
    print(table(scores), *(score for score in scores if not score.passed), sep="\n")
    if left := len(options.jobs) - len(scores):
        print(f"{left} drills are left: run the same command again.")
    print(f"Each job's script, answers and logs are in {evidence}")
    return not left and all(score.passed for score in scores)


if __name__ == "__main__":
    # Unwind on SIGTERM as on Ctrl-C: the node would outlive us.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        sys.exit(0 if main() else 1)
    except SetupError as error:
        sys.exit(f"error: {error}")
    except KeyboardInterrupt:
        sys.exit("\nInterrupted. The same command resumes.")
