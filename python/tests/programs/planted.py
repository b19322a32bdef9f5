"""Two ranks that spend their time in known ways, and write down how much. Rank 1 is slow."""

import hashlib
import json
import os
import sys
import time
from collections import Counter
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch._dynamo.utils import compilation_time_metrics, counters

STEPS, ACCUMULATED = 24, 2
spent = Counter()


@contextmanager
def on(part):
    start = time.monotonic()
    yield
    spent[part] += time.monotonic() - start


class Batches:
    def __init__(self, count):
        self.count = count

    def __len__(self):
        return self.count

    def __getitem__(self, index):
        time.sleep(0.01)
        return torch.full([4], index / 10)


class SlowToSave:
    def __reduce__(self):
        time.sleep(0.3)
        return int, ()


class SlowBackward(torch.autograd.Function):
    @staticmethod
    def forward(_, tensor):
        return tensor.clone()

    @staticmethod
    def backward(_, gradient):
        time.sleep(0.01)
        return gradient


def whole_step(weight):
    (weight * weight).sum().backward()
    torch.save(weight.detach(), os.devnull)


def main(rank):
    torch.manual_seed(0)
    dist.init_process_group("gloo", rank=rank, world_size=2)
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(4, 1))
    optimizer = torch.optim.Adam(model.parameters())
    batches = iter(torch.utils.data.DataLoader(Batches(STEPS * ACCUMULATED)))
    for step in range(1, STEPS + 1):
        for _ in range(ACCUMULATED):
            with on("data"):
                batch = next(batches)
            with on("compute"):
                time.sleep(0.04 if rank else 0.01)
                loss = SlowBackward.apply(model(batch)).square().sum()
            with on("backward"):
                loss.backward()
        with on("compute"):
            optimizer.step()
            optimizer.zero_grad()
        if step == 10:
            with on("checkpoint"):
                torch.save({"model": model.state_dict(), "slow": SlowToSave()}, f"{rank}.pt")
        if step == 20:
            with on("other"):
                list(torch.utils.data.DataLoader(Batches(30)))
    with on("compile"):
        compiled = torch.compile(whole_step, backend="eager")
    with on("compute"):
        compiled(torch.ones(2, requires_grad=True))
    # That call both compiles and runs. The compiler has timed its own share.
    compiling = sum(compilation_time_metrics["_compile.compile_inner"])
    spent.update(compile=compiling, compute=-compiling)
    weights = b"".join(each.detach().numpy().tobytes() for each in model.parameters())
    outcome = {
        "weights": hashlib.sha256(weights).hexdigest(),
        "random": torch.rand(1).item(),
        "graph breaks": sum(counters["graph_break"].values()),
        "graphs": counters["stats"]["unique_graphs"],
        "modules": sorted(
            name
            for name in sys.modules
            if name.partition(".")[0] not in {*sys.stdlib_module_names, "_traintrace_auto"}
        ),
    }
    with open(f"{rank}.json", "w") as file:
        json.dump({"spent": spent, "outcome": outcome}, file)
    dist.destroy_process_group()


if __name__ == "__main__":
    torch.multiprocessing.start_processes(main, nprocs=2, start_method="fork")
