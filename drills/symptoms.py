"""The job moves, but not as it should."""

from drills.ground import Ground
from drills.plan import Plan
from drills.truth import Figure, Truth, first_told


def slow_rank(plan: Plan) -> Truth:
    """From some step on, one rank takes a fifth longer: in its loader, or in its forward pass."""
    plan.script.step_seconds = plan.random.choice([0.25, 0.4])
    site, calls = plan.random.choice([("forward", "1"), ("sample", "BATCH")])
    slow = f"RANK == {plan.rank} and step >= {plan.step}"
    plan.script.strike(site, slow, f"time.sleep(STEP_SECONDS * 0.2 / {calls})")
    return Truth(("Straggler",), {plan.rank}, plan.pod_prefix)


def straggler(ground: Ground, plan: Plan) -> Figure:
    return _timed(ground, plan, slow_rank(plan))


def slow_data(ground: Ground, plan: Plan) -> Figure:
    plan.script.strike("sample", f"step >= {plan.step}", "time.sleep(2 * STEP_SECONDS / BATCH)")
    return _timed(ground, plan, Truth(("SlowData",)))


def _timed(ground: Ground, plan: Plan, truth: Truth) -> Figure:
    with ground.run(plan) as job:
        struck = job.struck()
        return Figure(first_told(job, truth, struck) - struck, "s", most=30)


def not_a_number(ground: Ground, plan: Plan) -> Figure:
    """It reaches the other ranks a step later, and stays in the verdict once the job completes."""
    plan.script.steps = plan.step + 150
    plan.script.strike("forward", plan.moment, "loss = loss * float('nan')")
    truth = Truth(("NonFiniteLoss",), {plan.rank})
    with ground.run(plan) as job:
        struck = job.struck()
        told = first_told(job, truth, struck)
        assert not (faults := truth.faults(job.finish())), f"at the end, {'; '.join(faults)}"
    return Figure(told - struck, "s", most=30)
