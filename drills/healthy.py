"""Nothing is wrong with the job. There must be no warning, no restart and no finding that stays."""

from collections.abc import Callable

from drills import habits
from drills.ground import PATIENCE, Ground, Job
from drills.plan import Plan
from drills.truth import Figure

# Longer than it takes for a hang to be shown, and than the shortest timeout.
PAUSE = 20
OUTAGE = 40
ENDED_FOR_A_HANG = {"no-progress-timeout": "15s", "stuck-after": "15s"}
NOW_AND_THEN = "step % 200 == 50"
OPERATOR = "app.kubernetes.io/component=operator"


def evaluation(plan: Plan) -> None:
    habits.evaluates(plan.script, f"RANK == 0 and {NOW_AND_THEN}", PAUSE)


def checkpoint(plan: Plan) -> None:
    habits.saves(plan.script, f"RANK == 0 and {NOW_AND_THEN}", PAUSE)


def compiling(plan: Plan) -> None:
    habits.compiles(plan.script, f"RANK == {plan.rank} and {NOW_AND_THEN}", PAUSE)


def accumulation(plan: Plan) -> None:
    """Each optimizer step, and each collective, is further apart than a hang takes to show."""
    code = """
        if step % 120 != 119:
            with model.no_sync():
                compute_loss(model, batch, step).backward()
            continue
    """
    plan.script.plant("batch", code)
    # The sum of so many gradients would make the loss diverge, and that is rightly a finding.
    plan.script.plant("setup", "optimizer.param_groups[0]['lr'] /= 120")


def scaler(plan: Plan) -> None:
    """The scale starts far too high and keeps growing back, so steps are skipped throughout."""
    scaler = "scaler = torch.amp.GradScaler('cpu', init_scale=2.0**127, growth_interval=5)"
    plan.script.plant("setup", scaler)
    code = """
        scaler.scale(compute_loss(model, batch, step)).backward()
        scaler.step(optimizer)
        scaler.update()
        optimizer.zero_grad()
        continue
    """
    plan.script.plant("batch", code)


def uneven(plan: Plan) -> None:
    plan.script.plant("top", f"import random\nlengths = random.Random({plan.step} + RANK)")
    plan.script.plant("forward", "time.sleep(lengths.expovariate(10) + 3 * (step % 97 == 96))")


def drill(habit: Callable[[Plan], None], ground: Ground, plan: Plan) -> Figure:
    _last(plan, ground.healthy_seconds)
    habit(plan)
    with ground.run(plan) as job:
        return _left_in_peace(job, ground.healthy_seconds)


def kill_the_operator(ground: Ground, job: Job) -> None:
    for pod in ground.system.items("Pod", OPERATOR):
        container = pod["status"]["containerStatuses"][0]["containerID"].partition("//")[2]
        ground.on_node("ctr", "--namespace=k8s.io", "tasks", "kill", "--signal=KILL", container)


def cut_the_operator_off(ground: Ground, job: Job) -> None:
    """As a NetworkPolicy would, in the node's own network namespace."""
    rule = ("FORWARD", "--protocol", "tcp", "--dport", "10443", "--jump", "DROP")
    ground.on_node("iptables", "--insert", *rule)
    try:
        # What was heard before may yet be written.
        job.follow(lambda: False, OUTAGE / 2)
        heard = _step(job)
        job.follow(lambda: False, OUTAGE / 2)
        assert _step(job) == heard, "the operator was not cut off"
    finally:
        ground.on_node("iptables", "--delete", *rule)


def through(outage: Callable[[Ground, Job], None], ground: Ground, plan: Plan) -> Figure:
    """The job asks to be ended for a hang, so silence that we took for one would end it."""
    seconds = 2 * OUTAGE
    _last(plan, seconds)
    plan.settings |= ENDED_FOR_A_HANG
    with ground.run(plan) as job:
        job.wait(lambda: _step(job) > 0, "progress")
        outage(ground, job)
        reached = len(job.steps())
        job.wait(lambda: _step(job) > reached, "progress after the outage")
        figure = _left_in_peace(job, seconds)
        found = [finding for _, answer in job.answers for finding in answer["findings"]]
        assert not found, f"said meanwhile: {found[0]['message']}"
    return figure


def slow_exit(ground: Ground, plan: Plan) -> Figure:
    """The ranks wait for one of them at the last barrier, and then take long to shut down."""
    lingering = f"""
        class Lingering:
            def __del__(self, sleep=time.sleep):
                sleep({PAUSE + 10})

        globals()["lingering"] = Lingering()
    """
    plan.script.steps = 20
    plan.script.plant("end", lingering)
    # Long enough for the stacks to be asked for, and well short of the timeout.
    plan.script.plant("end", f"time.sleep(8 * (RANK == {plan.rank}))")
    plan.settings |= ENDED_FOR_A_HANG
    with ground.run(plan) as job:
        return _left_in_peace(job, PAUSE)


def _step(job: Job) -> int:
    return int((job.answers[-1][1].get("progress") or {}).get("step", 0))


def _last(plan: Plan, seconds: int) -> None:
    """All ranks stop at the same step, once that long has passed."""
    plan.script.plant("setup", "began = time.time()")
    code = f"""
        if step % 120 == 0:
            over = torch.tensor(float(time.time() - began > {seconds}))
            dist.all_reduce(over)
            if over:
                break
    """
    plan.script.plant("batch", code)


def _left_in_peace(job: Job, seconds: int) -> Figure:
    answer = job.finish(seconds + PATIENCE)
    assert answer.get("progress"), "the job was not watched"
    assert not job.warnings(), f"warned: {job.warnings()[0]}"
    assert not answer["findings"], f"a finding stayed: {answer['findings'][0]['message']}"
    assert not answer.get("recoveries"), f"it was restarted: {answer['recoveries']}"
    return Figure(sum(answer["training"].values()) - answer["training"]["startup"], "s watched")


HABITS = {
    "evaluation": evaluation,
    "checkpoint": checkpoint,
    "compile": compiling,
    "accumulation": accumulation,
    "scaler": scaler,
    "uneven": uneven,
}
OUTAGES = {"operator-killed": kill_the_operator, "operator-cut-off": cut_the_operator_off}
