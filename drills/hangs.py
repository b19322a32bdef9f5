"""A rank stops moving. The clock starts when it does."""

from collections.abc import Callable

from drills.ground import Ground
from drills.plan import Plan
from drills.script import HERE, IN_A_STEP
from drills.truth import Figure, Truth, first_told

SLEEP = f"time.sleep(3600){HERE}"
STARTUP_ALLOWANCE = 60


def _hang(plan: Plan, code: str, site: str = "") -> Truth:
    plan.script.strike(site or plan.random.choice(IN_A_STEP), plan.moment, code)
    location = plan.script.location if HERE in code else ""
    return Truth(("NoProgress",), {plan.rank}, plan.pod_prefix, location)


def asleep(plan: Plan) -> Truth:
    return _hang(plan, SLEEP)


def spinning(plan: Plan) -> Truth:
    return _hang(plan, f"while not os.path.exists('ready'): pass{HERE}")


def on_a_lock(plan: Plan) -> Truth:
    code = f"import threading\nlock = threading.Lock()\nlock.acquire()\nlock.acquire(){HERE}"
    return _hang(plan, code)


def holding_the_gil(plan: Plan) -> Truth:
    return _hang(plan, f"import ctypes\nctypes.PyDLL(None).sleep(3600){HERE}")


def in_a_worker(plan: Plan) -> Truth:
    plan.script.workers = 1
    return _hang(plan, SLEEP, "sample")


def stopped(plan: Plan) -> Truth:
    return _hang(plan, "import signal\nos.kill(os.getpid(), signal.SIGSTOP)")


def in_two_groups(plan: Plan) -> Truth:
    """One rank waits for the culprit in their pair, and the others for both in the world."""
    plan.reshape(2, 2)
    plan.script.plant("setup", "pairs = [dist.new_group([0, 2]), dist.new_group([1, 3])]")
    truth = _hang(plan, SLEEP, "batch")
    plan.script.plant("batch", "dist.all_reduce(torch.ones(4), group=pairs[RANK % 2])")
    return truth


def mismatch(plan: Plan) -> Truth:
    """With two ranks, nothing says which side is wrong."""
    plan.script.strike("batch", plan.moment, f"dist.barrier(){HERE}")
    ranks: set[int | None] = {plan.rank} if plan.pods * plan.processes > 2 else {None, plan.rank}
    words = ("barrier", "all_reduce", plan.script.location)
    return Truth(("CollectiveMismatch",), ranks, words=words)


def drill(plant: Callable[[Plan], Truth], ground: Ground, plan: Plan) -> Figure:
    truth = plant(plan)
    with ground.run(plan) as job:
        struck = job.struck()
        return Figure(first_told(job, truth, struck, patience=60) - struck, "s", most=15)


def never_joins(ground: Ground, plan: Plan) -> Figure:
    """The clock starts when the start-up allowance is over."""
    plan.settings["startup-allowance"] = f"{STARTUP_ALLOWANCE}s"
    plan.script.strike("join", f"RANK == {plan.rank}", SLEEP)
    truth = Truth(("NoProgress",), {plan.rank}, plan.pod_prefix, plan.script.location)
    with ground.run(plan) as job:
        struck = job.struck()
        told = first_told(job, truth, struck, patience=STARTUP_ALLOWANCE + 60)
    return Figure(max(0, told - struck - STARTUP_ALLOWANCE), "s", most=15)


FAULTS = {
    "asleep": asleep,
    "spinning": spinning,
    "lock": on_a_lock,
    "gil": holding_the_gil,
    "worker": in_a_worker,
    "stopped": stopped,
    "groups": in_two_groups,
    "mismatch": mismatch,
}
