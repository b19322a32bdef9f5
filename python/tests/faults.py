"""An unedited PyTorch program with a planted fault, for any launcher."""

# Rank 1 runs FAULT at line 9, after 5 steps.
TRAIN = """\
import ctypes, os, sys, torch, torch.distributed as dist

def train(rank):
    dist.init_process_group("gloo", rank=rank, world_size=2)
    weight = torch.nn.Parameter(torch.ones(1))
    optimizer = torch.optim.SGD([weight], lr=0.1)
    for step in range(10):
        if rank == 1 and step == 5 and os.environ.get("TORCHELASTIC_RESTART_COUNT", "0") == "0":
            FAULT
        weight.grad = torch.ones(1)
        dist.all_reduce(weight.grad)
        optimizer.step()
    dist.destroy_process_group()

if __name__ == "__main__":
    if "RANK" in os.environ:
        train(int(os.environ["RANK"]))
    else:
        torch.multiprocessing.start_processes(train, nprocs=2, start_method=sys.argv[1])
"""
RAISE, CRASH = "raise ValueError('bad label 7')", "ctypes.string_at(0)"


def cause(container, *keys):
    """The first death. Any other is rank 0's, which may notice before it is stopped."""
    assert container.deaths("rank", "lostPeer")[1:] in ([], [(0, True)])
    assert container.program.warnings == []
    return container.deaths("rank", "location", "step", *keys)[0]
