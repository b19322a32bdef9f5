"""A script that checkpoints is disturbed, and must end with the weights of one that was not."""

import threading
from collections.abc import Callable
from itertools import pairwise
from statistics import fmean

from drills.ground import PATIENCE, Ground, Job
from drills.hangs import SLEEP
from drills.plan import Plan
from drills.script import HERE, IN_A_STEP, MARK
from drills.truth import Figure, Truth, first_told
from harness.kubelet import seconds

STEPS = 120
KILL = "os.kill(os.getpid(), 9)"
BETWEEN_FAULTS = 300
RESUME = """
    if os.path.exists("checkpoint.pt"):
        saved = torch.load("checkpoint.pt")
        layers.load_state_dict(saved["layers"])
        optimizer.load_state_dict(saved["optimizer"])
        first = saved["steps"]
"""
SAVE = """
    if RANK == 0 and step % 10 == 9:
        state = {"layers": layers.state_dict(), "optimizer": optimizer.state_dict()}
        torch.save(state | {"steps": step + 1}, "checkpoint.tmp")
        os.replace("checkpoint.tmp", "checkpoint.pt")
"""

_undisturbed: list[str] = []
_finding_undisturbed = threading.Lock()


def _resumable(plan: Plan, strategy: str = "Recreate") -> None:
    """Two ranks, since a sum of more depends on an order that a restart may change."""
    plan.reshape(2, 1)
    plan.script.steps = STEPS
    plan.script.plant("setup", RESUME)
    plan.script.plant("step", SAVE)
    plan.failure_policy = {"maxRestarts": 5, "restartStrategy": strategy}
    plan.settings |= {"recovery": "by-cause", "no-progress-timeout": "15s"}


def _weights(job: Job) -> str:
    (weights,) = {file.read_text() for file in job.workspace.glob("weights-*")}
    return weights


def _undisturbed_weights(ground: Ground) -> str:
    with _finding_undisturbed:
        if not _undisturbed:
            plan = Plan.draw("undisturbed")
            _resumable(plan)
            with ground.run(plan) as job:
                job.finish()
                _undisturbed.append(_weights(job))
    return _undisturbed[0]


def _recovers(
    ground: Ground, plan: Plan, code: str, disturb: Callable[[Job], None] | None = None
) -> Figure:
    """Measures from the decision until the next step, by the script's own log."""
    plan.script.strike(plan.random.choice(IN_A_STEP), plan.moment, code, once=MARK)
    in_place = (plan.failure_policy or {})["restartStrategy"] == "InPlaceRestart"
    with ground.run(plan) as job:
        job.struck()
        before = {pod["metadata"]["uid"] for pod in job.pods()}
        if disturb:
            disturb(job)
        recoveries = job.finish().get("recoveries") or []
        assert len(recoveries) == 1, f"expected one recovery: {recoveries}"
        kept = before & {pod["metadata"]["uid"] for pod in job.pods()}
        assert kept == (before if in_place else set()), f"{len(kept)} pods were kept"
        decided, weights = seconds(recoveries[0]["time"]), _weights(job)
        # A pod that is being deleted may take a last step after the decision.
        _, resumed = max((after - at, after) for (_, at), (_, after) in pairwise(job.steps()))
    assert weights == _undisturbed_weights(ground), "the weights differ from an undisturbed run's"
    return Figure(resumed - decided, "s to the next step")


def after_a_hang(strategy: str, ground: Ground, plan: Plan) -> Figure:
    _resumable(plan, strategy)
    return _recovers(ground, plan, SLEEP)


def after_a_kill(strategy: str, ground: Ground, plan: Plan) -> Figure:
    _resumable(plan, strategy)
    return _recovers(ground, plan, KILL)


def after_a_deletion(ground: Ground, plan: Plan) -> Figure:
    def delete(job: Job) -> None:
        names = [pod["metadata"]["name"] for pod in job.pods()]
        ground.kube.delete("Pod", next(name for name in names if name.startswith(plan.pod_prefix)))

    _resumable(plan)
    return _recovers(ground, plan, "", delete)


def fails_fast(ground: Ground, plan: Plan) -> Figure:
    """Five restarts are allowed, and a bug is worth one."""
    _resumable(plan)
    # On a busy node, the rank that raised can take longer than that to exit.
    del plan.settings["no-progress-timeout"]
    plan.script.strike("forward", plan.moment, f"raise ValueError('bad label 7'){HERE}")
    truth = Truth(("Exception",), {plan.rank}, "", plan.script.location, ("bad label 7",))
    with ground.run(plan) as job:
        job.wait(lambda: job.outcome() == "Failed", "its failure")
        assert not (faults := truth.faults(job.explain())), "; ".join(faults)
        restarts = [it for it in job.explain()["recoveries"] if it["decision"] != "Fail"]
        assert len(restarts) == 1, f"{len(restarts)} restarts"
    return Figure(len(restarts), "restart")


def left_alone(ground: Ground, plan: Plan) -> Figure:
    """The same hang, called stuck, in a job that may restart but has asked for no timeout."""
    _resumable(plan)
    plan.settings = {"stuck-after": "15s"}
    plan.script.strike("forward", plan.moment, SLEEP)
    with ground.run(plan) as job:
        truth = Truth(("NoProgress",), {plan.rank}, plan.pod_prefix, plan.script.location)
        first_told(job, truth, job.struck())
        job.wait(job.warnings, "a warning")
        job.follow(lambda: job.ends, 30)
        assert not job.ends and not job.explain().get("recoveries"), "the job was acted on"
        assert "no-progress-timeout" in job.ask("explain"), "the setting was not suggested"
    return Figure(30, "s left alone")


def goodput(ground: Ground, plan: Plan) -> Figure:
    """One fault in each five minutes of steps, at any rank, line and step: a kill and a hang."""
    _resumable(plan, "InPlaceRestart")
    script, random = plan.script, plan.random
    script.step_seconds, between = 0.5, 2 * BETWEEN_FAULTS
    script.steps = 2 * between
    # The margin keeps the two apart, so that each is a fault of a job that is under way.
    steps = [start + random.randrange(20, between - 20) for start in (0, between)]
    for step, code in zip(steps, random.sample([KILL, SLEEP], 2), strict=True):
        moment = f"RANK == {random.randrange(2)} and step == {step}"
        script.strike(random.choice(IN_A_STEP), moment, code, once=f"{MARK}-{step}")
    with ground.run(plan) as job:
        answer = job.finish(2 * BETWEEN_FAULTS + PATIENCE)
        assert len(answer["recoveries"]) == 2, f"expected two recoveries: {answer['recoveries']}"
        gaps = [after - at for (_, at), (_, after) in pairwise(job.steps())]
        kept = script.steps * fmean(gap for gap in gaps if gap < 2)
        status = job.get()
        ended = max(seconds(it["lastTransitionTime"]) for it in status["status"]["conditions"])
        measured = 100 * kept / (ended - seconds(status["metadata"]["creationTimestamp"]))
    told = 100 * answer["goodput"]
    assert abs(told - measured) <= 3, f"goodput is {measured:.1f}%, and explain says {told:.1f}%"
    return Figure(told, "%", least=90, note=f"with faults in steps {steps[0]} and {steps[1]}")
