"""Two processes against one. Run as a script, this file is one of the two."""

import os
import subprocess
import sys
from datetime import timedelta
from functools import partial

import torch
from torch import distributed, nn

from regretless.training import LAMB, LARS, TVLARS

MAKERS = (
    partial(LARS, lr=0.5),
    partial(TVLARS, lr=0.5, total_steps=6),
    partial(TVLARS, lr=0.5, preset="released"),
    partial(LAMB, lr=0.05),
)


def train(make, rows, wrap=lambda model: model):
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)
        model = nn.Sequential(nn.Linear(5, 8), nn.LayerNorm(8), nn.Tanh(), nn.Linear(8, 3)).double()
        inputs, labels = torch.randn(6, 16, 5).double(), torch.randint(3, (6, 16))
    wrapped, optimizer = wrap(model), make(model.parameters())
    for x, y in zip(inputs, labels, strict=True):
        optimizer.zero_grad()
        nn.functional.cross_entropy(wrapped(x[rows]), y[rows]).backward()
        optimizer.step()
    return model.state_dict()


def work(rank, folder):
    torch.set_num_threads(1)
    store = distributed.FileStore(f"{folder}/store", 2)
    distributed.init_process_group(
        "gloo", store=store, rank=rank, world_size=2, timeout=timedelta(seconds=120)
    )
    wrap = partial(nn.parallel.DistributedDataParallel, gradient_as_bucket_view=True)
    torch.save([train(make, slice(rank, None, 2), wrap) for make in MAKERS], f"{folder}/{rank}.pt")
    distributed.barrier()
    distributed.destroy_process_group()


def test_two_processes_match_one_on_the_joined_batch(tmp_path):
    loopback = os.environ | {"GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo"}
    workers = [
        subprocess.Popen([sys.executable, __file__, rank, tmp_path], env=loopback) for rank in "01"
    ]
    try:
        joined = [train(make, slice(None)) for make in MAKERS]
        assert [worker.wait(180) for worker in workers] == [0, 0]
    finally:
        for worker in workers:
            worker.kill()
            worker.wait()
    first, second = (torch.load(tmp_path / f"{rank}.pt", weights_only=True) for rank in "01")
    torch.testing.assert_close(first, second, rtol=0, atol=0)
    torch.testing.assert_close(first, joined, rtol=0, atol=1e-10)


if __name__ == "__main__":
    work(int(sys.argv[1]), sys.argv[2])
