"""TVLARS, LARS and LAMB: the time of a step, and accuracy on Fashion-MNIST at equal peak rates.

    python benchmarks/large_batches.py [speed] [accuracy]

The images come from Debian's dataset-fashion-mnist, or from the folder named by FASHION_MNIST.
"""

import gzip
import math
import os
import statistics
import sys
import time
from functools import partial
from pathlib import Path

from timing import duration, heading, ratio, row, run_sections

# isort: split
import numpy as np
import pytorch_optimizer
import torch
from torch import nn

from regretless.training import LAMB, LARS, TVLARS

FOLDER = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
IMAGES, BATCH, STEPS, WARM_UP, RUNS = 8192, 2048, 100, 20, 3


def resnet50_shapes():
    convolutions, before = [(64, 3, 7, 7)], 64
    for width, blocks in ((64, 3), (128, 4), (256, 6), (512, 3)):
        convolutions.append((4 * width, before, 1, 1))
        for _ in range(blocks):
            convolutions += [(width, before, 1, 1), (width, width, 3, 3), (4 * width, width, 1, 1)]
            before = 4 * width
    layers = [shape for each in convolutions for shape in (each, each[:1], each[:1])]
    return [*layers, (1000, 2048), (1000,)]


def step_seconds(makers, shapes, rounds):
    """Median CPU seconds. The optimisers take turns, so that all meet the same machine."""
    rng = torch.Generator().manual_seed(0)
    grads = [torch.randn(shape, generator=rng) for shape in shapes]
    models = [[nn.Parameter(torch.randn(s, generator=rng)) for s in shapes] for _ in makers]
    optimizers = [make(params) for make, params in zip(makers, models, strict=True)]
    times = [[] for _ in makers]
    for _ in range(rounds + 2):
        for optimizer, params, taken in zip(optimizers, models, times, strict=True):
            for param, grad in zip(params, grads, strict=True):
                param.grad = grad.clone()  # The peer overwrites gradients.
            started = time.process_time()
            optimizer.step()
            taken.append(time.process_time() - started)
    return [statistics.median(taken[2:]) for taken in times]


def speed():
    heading("Tensors", "Weight decay", "pytorch_optimizer", "LARS", "TVLARS", "LARS is faster by")
    for name, shapes, rounds in (
        ("300 layers of 16 x 16, with biases", [(16, 16), (16,)] * 300, 100),
        ("500 matrices of 32 x 32", [(32, 32)] * 500, 100),
        ("ResNet-50", resnet50_shapes(), 12),
    ):
        for decay in (0, 5e-4):
            kinds = (
                partial(pytorch_optimizer.LARS, foreach=True),
                partial(pytorch_optimizer.LARS, foreach=False),
                LARS,
                partial(TVLARS, total_steps=1000),
            )
            makers = [partial(kind, lr=0.1, weight_decay=decay) for kind in kinds]
            *peers, lars, tvlars = step_seconds(makers, shapes, rounds)
            peer = min(peers)
            row(name, decay, *map(duration, (peer, lars, tvlars)), ratio(peer, lars))


def fashion(part, count):
    def read(kind, header):
        packed = (FOLDER / f"{part}-{kind}-ubyte.gz").read_bytes()
        return np.frombuffer(gzip.decompress(packed), np.uint8, offset=header)

    images = torch.tensor(read("images-idx3", 16).reshape(-1, 1, 28, 28)[:count]) / 255
    pooled = nn.functional.avg_pool2d(images, 2).flatten(1)
    return (pooled - 0.286) / 0.33, torch.tensor(read("labels-idx1", 8)[:count]).long()


def constant(step):
    return 1.0


def cosine(step, warm_up=0):
    if step < warm_up:
        return step / warm_up
    share = (1 + math.cos(math.pi * (step - warm_up) / (STEPS - warm_up))) / 2
    return share + 0.001 * (1 - share)


def percent_right(make, schedule, rate, seed, train, test):
    torch.manual_seed(seed)
    model = nn.Sequential(
        *(nn.Linear(196, 64), nn.BatchNorm1d(64), nn.ReLU()),
        *(nn.Linear(64, 64), nn.BatchNorm1d(64), nn.ReLU()),
        nn.Linear(64, 10),
    )
    optimizer = make(model.parameters(), rate)
    scheduler = torch.optim.lr_scheduler.LambdaLR(optimizer, schedule)
    for _ in range(STEPS * BATCH // IMAGES):
        for chosen in torch.randperm(IMAGES).split(BATCH):
            optimizer.zero_grad()
            nn.functional.cross_entropy(model(train[0][chosen]), train[1][chosen]).backward()
            optimizer.step()
            scheduler.step()
    with torch.no_grad():
        return 100 * (model.eval()(test[0]).argmax(1) == test[1]).double().mean().item()


def compare(methods, rates, train, test):
    """Print the mean and standard deviation over runs, and return the means."""
    heading("Peak rate", *map(str, rates))
    means = []
    for name, make, schedule in methods:
        runs = [
            [percent_right(make, schedule, rate, seed, train, test) for seed in range(RUNS)]
            for rate in rates
        ]
        row(name, *(f"{statistics.mean(run):.1f} ± {statistics.stdev(run):.1f}" for run in runs))
        means.append([statistics.mean(run) for run in runs])
    return means


def accuracy():
    if not FOLDER.is_dir():
        sys.exit("Install dataset-fashion-mnist, or set FASHION_MNIST to its folder of .gz files.")
    data = fashion("train", IMAGES), fashion("t10k", 10_000)
    warmed = partial(cosine, warm_up=WARM_UP)
    methods = (
        ("LARS, constant", LARS, constant),
        ("LARS, cosine, no warm-up", LARS, cosine),
        ("LARS, warm-up and cosine", LARS, warmed),
        ('TVLARS "paper"', partial(TVLARS, total_steps=STEPS), constant),
        (
            'TVLARS "released", steepness 0.03',
            partial(TVLARS, preset="released", steepness=0.03),
            constant,
        ),
    )
    compare(methods, (1, 4, 16, 64), *data)
    methods = (("LAMB, constant", LAMB, constant), ("LAMB, warm-up and cosine", LAMB, warmed))
    compare(methods, (0.01, 0.1, 0.3, 1), *data)


if __name__ == "__main__":
    torch.set_num_threads(1)
    run_sections(speed, accuracy)
