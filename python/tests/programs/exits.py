"""Two ranks that wait for each other once, and are then slow to exit, as on a busy node."""

import os
import time

import torch.distributed as dist


class Lingering:
    def __del__(self, sleep=time.sleep):
        sleep(3600)


dist.init_process_group("gloo")
while dist.get_rank() == 1 and not os.path.exists("gate"):
    time.sleep(0.05)
dist.barrier()
dist.destroy_process_group()
until_the_modules_are_cleared = Lingering()
