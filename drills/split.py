"""Where the time went, against a stopwatch that the script keeps for itself."""

import json
from collections import defaultdict

from drills import habits
from drills.ground import Ground, Job
from drills.plan import Plan
from drills.truth import Figure
from harness.kubelet import seconds

STOPWATCH = """
import collections, json
laps, last_lap = collections.defaultdict(float), 0

def lap(part):
    global last_lap
    laps[part] += time.time() - last_lap
    last_lap = time.time()
"""


def drill(ground: Ground, plan: Plan) -> Figure:
    script, draw = plan.script, plan.random.uniform
    script.steps, script.step_seconds = 160, round(draw(0.1, 0.2), 3)
    script.plant("top", STOPWATCH)
    script.plant("functions", "lap('startup')")
    script.plant("sample", f"time.sleep({draw(0.02, 0.06):.3f} / BATCH)")
    script.plant("batch", "lap('data')")
    # Each rank in turn is late, and the others wait for it.
    script.plant("forward", f"time.sleep({draw(0.05, 0.15):.3f} * (step % WORLD == RANK))")
    script.plant("backward", "lap('compute')")
    script.plant("update", "lap('collectives')")
    script.plant("step", "lap('compute')")
    for part, habit, step in [
        ("compile", habits.compiles, 30),
        ("checkpoint", habits.saves, 60),
        ("other", habits.evaluates, 90),
    ]:
        habit(script, f"step == {step}", round(draw(4, 8), 1))
        script.plant("step", f"lap('{part}')")
    # `torch.compile` has just loaded the compiler.
    script.plant("functions", "lap('compile')")
    script.plant("setup", "lap('startup')")
    script.plant("step", f"time.sleep({draw(12, 16):.1f} * (step == 120))\nlap('stalled')")
    script.plant("end", "pathlib.Path(f'laps-{RANK}').write_text(json.dumps(laps))")

    with ground.run(plan) as job:
        answer = job.finish(seconds=400)
        assert answer.get("training"), "no time split"
        assert answer["progress"]["step"] == script.steps, f"progress is {answer['progress']}"
        told, planted = _shares(answer["training"]), _shares(_laps(job))
    errors = {part: abs(told[part] - share) for part, share in planted.items()}
    worst = max(errors, key=errors.__getitem__)
    return Figure(errors[worst], "points", most=3, note=f"in {worst}")


def _laps(job: Job) -> dict[str, float]:
    """The mean over the ranks. The first lap is counted from the epoch, and exiting is `other`."""
    total: dict[str, float] = defaultdict(float)
    files = list(job.workspace.glob("laps-*"))
    for file in files:
        for part, lap in json.loads(file.read_text()).items():
            total[part] += lap / len(files)
    states = [pod["status"]["containerStatuses"][0]["state"] for pod in job.pods()]
    # The pods hold their nodes until the kubelet has torn them down, which takes it seconds.
    ended = max(seconds(it["status"]["completionTime"]) for it in job.batch_jobs())
    total["other"] += ended - sum(total.values())
    total["startup"] -= max(seconds(it["terminated"]["startedAt"]) for it in states)
    return total


def _shares(parts: dict[str, float]) -> dict[str, float]:
    return {part: 100 * value / sum(parts.values()) for part, value in parts.items()}
