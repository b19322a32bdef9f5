"""A rank ends. The clock starts when its pod's status shows that."""

from collections.abc import Callable

from drills.ground import Ground
from drills.plan import SHARED_MEMORY, Plan
from drills.script import HERE, IN_A_STEP
from drills.truth import Figure, Truth, blames_no_victim, first_told

ERRORS = (
    ("raise ValueError('bad label 7')", ("ValueError", "bad label 7")),
    ("{'label': 1}['labels']", ("KeyError", "labels")),
    ("torch.zeros(3) @ torch.zeros(4, 4)", ("RuntimeError", "cannot be multiplied")),
    ("pathlib.Path('shard-17.bin').read_bytes()", ("FileNotFoundError", "shard-17.bin")),
)


def _strike(plan: Plan, code: str) -> None:
    plan.script.strike(plan.random.choice(IN_A_STEP), plan.moment, code)


def exception(plan: Plan) -> Truth:
    code, words = plan.random.choice(ERRORS)
    _strike(plan, code + HERE)
    return Truth(("Exception",), {plan.rank}, plan.pod_prefix, plan.script.location, words)


def segfault(plan: Plan) -> Truth:
    _strike(plan, f"import ctypes\nctypes.string_at(0){HERE}")
    return Truth(("Signal",), {plan.rank}, plan.pod_prefix, plan.script.location, ("SIGSEGV",))


def exit_code(plan: Plan) -> Truth:
    code = plan.random.randrange(2, 100)
    _strike(plan, f"import sys\n{plan.random.choice(['sys.exit', 'os._exit'])}({code})")
    return Truth(("Exit",), {plan.rank}, plan.pod_prefix, words=(f"code {code}",))


def mistyped_import(plan: Plan) -> Truth:
    """Every rank raises, so any of them may be named until the last has been seen to."""
    plan.script.strike("top", "True", f"import nunpy{HERE}")
    anyone = {None, *range(plan.pods * plan.processes)}
    return Truth(("Exception",), anyone, "", plan.script.location, ("ModuleNotFound", "nunpy"))


def out_of_memory(plan: Plan) -> Truth:
    """Under cgroup v2 the reporter dies with the rank, and only the pod can be named."""
    plan.memory_limit = "1500Mi"
    _strike(plan, "cache = [b'x' * 2**26 for _ in range(64)]")
    return Truth(("OOMKilled",), {plan.rank, None}, plan.pod_prefix)


def full_shared_memory(plan: Plan) -> Truth:
    plan.has_shared_memory, plan.script.workers = False, 1
    plan.script.strike("sample", plan.moment, "features = torch.zeros(2**23)")
    return Truth(("Exception", "Signal"), {plan.rank}, plan.pod_prefix, words=(SHARED_MEMORY,))


def drill(plant: Callable[[Plan], Truth], ground: Ground, plan: Plan) -> Figure:
    truth = plant(plan)
    with ground.run(plan) as job:
        struck = job.struck()
        shown = job.wait(lambda: job.ends.get(plan.node_rank), "the pod's status to show the end")
        told = first_told(job, truth, struck, patience=30)
        # The peers' own errors must not change the answer. One that waits to join has none.
        job.follow(lambda: len(job.ends) == plan.pods, 15)
        job.follow(lambda: False, 2)
        blames_no_victim(job, truth, struck)
        assert not (faults := truth.faults(job.explain())), f"later, {'; '.join(faults)}"
    return Figure(max(0, told - shown), "s", most=2)


FAULTS = {
    "exception": exception,
    "segfault": segfault,
    "exit": exit_code,
    "import": mistyped_import,
    "oom": out_of_memory,
    "shm": full_shared_memory,
}
