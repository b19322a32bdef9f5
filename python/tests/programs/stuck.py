"""Four ranks that get stuck in each way that they are told to, until a file lets them go on."""

import ctypes
import fcntl
import itertools
import os
import threading
import time
from pathlib import Path

import torch
import torch.distributed as dist

WORLD_SIZE = 4


def hold(gate):
    while not gate.exists():
        time.sleep(0.05)  # hold


def asleep(gate):
    hold(gate)


def spinning(gate):
    while not os.access(gate, os.F_OK):  # spinning
        pass


def on_a_lock(gate):
    lock = threading.Lock()
    lock.acquire()
    threading.Thread(target=lambda: (hold(gate), lock.release())).start()
    lock.acquire()  # on_a_lock


def holding_the_gil(gate):
    with open(gate.with_suffix(".lock")) as file:
        outcome = ctypes.PyDLL(None).flock(file.fileno(), fcntl.LOCK_SH)  # holding_the_gil
    assert outcome == 0, "a signal cut the program's own call short"


class Slow:
    """A data set, and a part of a checkpoint."""

    def __init__(self, gate):
        self.gate = gate

    def __len__(self):
        return 2

    def __getitem__(self, index):
        while index == 1 and not self.gate.exists():
            time.sleep(0.05)  # in_a_worker
        return index

    def __reduce__(self):
        hold(self.gate)
        return int, ()


def in_a_worker(gate):
    for _ in torch.utils.data.DataLoader(Slow(gate), num_workers=2):  # for_a_worker
        pass


def saving(gate):
    torch.save({"state": Slow(gate)}, "checkpoint.pt")


def compiling(gate):
    def backend(graph, _):
        hold(gate)
        return graph

    torch.compiler.reset()
    torch.compile(lambda x: x + 1, backend=backend)(torch.ones(1))


def play(scene, gate, rank, pairs):
    one = torch.ones(3)
    if scene == "in_groups":  # 3 holds up 2 in their pair, and so 0 in another
        if rank == 3:
            hold(gate)
        if rank in (2, 3):
            dist.all_reduce(one, group=pairs[2, 3])
        if rank in (0, 2):
            dist.broadcast(one, 2, group=pairs[0, 2])
    elif scene == "receiving":
        if rank == 0:
            dist.irecv(one, 1).wait()  # receiving
        elif rank == 1:
            hold(gate)
            dist.send(one, 0)
    elif scene == "only_collectives":
        while one[0]:
            one.fill_(not gate.exists())
            work = dist.all_reduce(one, dist.ReduceOp.MIN, async_op=True)
            work.get_future().wait()
            time.sleep(0.1)
    elif scene == "mismatch":
        dist.barrier() if rank == 1 else dist.all_reduce(one)
    elif rank == 1:
        globals()[scene](gate)


def main(rank):
    dist.init_process_group("gloo", rank=rank, world_size=WORLD_SIZE)
    pairs = {pair: dist.new_group(pair) for pair in ((2, 3), (0, 2))}
    model = torch.nn.parallel.DistributedDataParallel(torch.nn.Linear(2, 1))
    optimizer = torch.optim.SGD(model.parameters(), lr=0.1)
    for step in itertools.count():
        hold(order := Path(f"{step}.scene"))
        loss = model(torch.ones(2)).sum()
        play(order.read_text(), order.with_suffix(".gate"), rank, pairs)
        loss.backward()  # backward
        optimizer.step()


def start(rank):
    if rank == 3:
        hold(Path("join.gate"))
    main(rank)


if __name__ == "__main__":
    import torch._dynamo  # once, and not in each rank

    torch.multiprocessing.start_processes(start, nprocs=WORLD_SIZE, start_method="fork")
