"""The program that `steps.py` measures: two DDP ranks, whose hooks change every few steps.

Steps of one process are compared, because two runs differ by more than the hooks cost.
"""

import json
import operator
import os
import time
from pathlib import Path
from statistics import mean, median
from typing import Any, NamedTuple

import torch
import torch.distributed as dist
from torch.optim import optimizer as optimizers
from torch.utils.data import dataloader

# Every hook that a step of this program passes through.
WRAPPED = (
    (torch.autograd, "backward"),
    (dataloader._BaseDataLoaderIter, "__next__"),
    (dist.Work, "wait"),
    (dist, "_broadcast_coalesced"),
)
REGISTRIES = (optimizers._global_optimizer_pre_hooks, optimizers._global_optimizer_post_hooks)
QUEUE_CALLBACK = torch.autograd.Variable._execution_engine.queue_callback
# The steps that each set of hooks has in turn, and how many of them it takes to warm the caches.
TURN, SETTLING = 4, 1
# Freeing a model just after its backward pass can deadlock with gloo's thread.
models: list[Any] = []


class Hooks(NamedTuple):
    functions: list[Any]  # one for each of WRAPPED
    registered: list[dict[int, Any]]  # one for each of REGISTRIES

    def install(self) -> None:
        for (owner, name), function in zip(WRAPPED, self.functions, strict=True):
            setattr(owner, name, function)
        for registry, hooks in zip(REGISTRIES, self.registered, strict=True):
            registry.clear()
            registry.update(hooks)


def floor(originals: list[Any]) -> Hooks:
    """What PyTorch charges for the same knowledge, with hooks that do nothing with it."""

    def passing_on(original: Any) -> Any:
        return lambda *args, **kwargs: original(*args, **kwargs)

    def backward(loss: Any, *args: Any, **kwargs: Any) -> None:
        loss.item()
        handle = loss.grad_fn.register_prehook(lambda _: QUEUE_CALLBACK(lambda: None))
        originals[0](loss, *args, **kwargs)
        handle.remove()

    return Hooks([backward, *map(passing_on, originals[1:])], [{}, {0: lambda *_: None}])


OURS = Hooks([getattr(*each) for each in WRAPPED], [dict(each) for each in REGISTRIES])
NONE = Hooks([wrapper.__wrapped__ for wrapper in OURS.functions], [{}, {}])
FLOOR = floor(NONE.functions)


def train(turns: list[Hooks], pause: float) -> list[float]:
    """The microseconds of this thread's CPU that each step took."""
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(8, 1))
    models.append(model)
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    batches, costs = iter(dataloader.DataLoader(torch.ones(len(turns), 8))), []
    for hooks in turns:
        hooks.install()
        if pause:
            time.sleep(pause)
        start = time.thread_time_ns()
        model(next(batches)).sum().backward()
        optimizer.step()
        costs.append((time.thread_time_ns() - start) / 1e3)
        optimizer.zero_grad()
    return costs


def compare(name: str, rounds: int, pause: float) -> dict[str, float]:
    turns = [hooks for hooks in (NONE, FLOOR, OURS) for _ in range(TURN)]
    steps = train(turns * rounds, pause)
    costs = [mean(steps[at + SETTLING : at + TURN]) for at in range(0, len(steps), TURN)]
    bare = costs[::3]
    least, ours = (median(map(operator.sub, costs[at::3], bare)) for at in (1, 2))
    return {f"{name} step": median(bare), f"{name} floor": least, name: ours}


def background_seconds(pid: int) -> float:
    """CPU of a process's threads, but for gloo's and the training thread."""
    tasks = Path(f"/proc/{pid}/task").iterdir()
    others = (it for it in tasks if int(it.name) != os.getpid())
    ours = (it for it in others if "gloo" not in (it / "comm").read_text())
    return sum(int((it / "schedstat").read_text().split()[0]) for it in ours) / 1e9


def main(rank: int) -> None:
    dist.init_process_group("gloo", f"file://{os.getcwd()}/store", rank=rank, world_size=2)
    figures = compare("hot", 600, 0) | compare("cold", 150, 0.05)
    pids = {"threads": os.getpid(), "reporter": 1}
    start, before = time.monotonic(), {name: background_seconds(pids[name]) for name in pids}
    train([OURS] * 400, 0.05)
    for name, pid in pids.items():
        figures[name] = (background_seconds(pid) - before[name]) / (time.monotonic() - start)
    Path(f"{rank}.json").write_text(json.dumps(figures))


if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
