"""`route` on recorded answers, and its speed: python benchmarks/routing.py [SECTION ...]

`gsm8k` and `maths` need REGRETLESS_DATA, and `gsm8k` the extra `training`.
"""

from timing import duration, heading, row, run_sections, timed  # isort: skip

import gzip
import json
import os
import tempfile
from functools import cache
from pathlib import Path
from unittest.mock import patch

import numpy as np
import polars as pl

from regretless import answers
from regretless.answers._routing import features

DATA = os.environ.get("REGRETLESS_DATA")
COSTS = {"6b_finetuning": 1, "6b_verification": 4, "175b_finetuning": 8, "175b_verification": 30}
"""These are made up: the records have none."""


def compare(table, budgets, rules):
    heading("Score, and gain at equal cost", *(f"Budget {budget:,}" for budget in budgets))
    for name, options in rules.items():
        found = [answers.route(table, budget, **options).solution for budget in budgets]
        scores = [own.outcomes["learnt rule"].score for own in found]
        gains = [f"{100 * own.gain:+.1f} ± {50 * np.ptp(own.gain_interval):.1f}" for own in found]
        row(name, *(f"{score:.1%} ({gain})" for score, gain in zip(scores, gains, strict=True)))
    row("blind mixture", *(f"{own.outcomes['blind mixture'].score:.1%}" for own in found))


def gsm8k():
    if not DATA:
        return
    lines = map(json.loads, Path(DATA, "gsm8k-answers/test.jsonl").read_text().splitlines())
    rows = [
        (one["question"], name, int(one["correct"][name]), cost)
        for one in lines
        for name, cost in COSTS.items()
    ]
    table = pl.DataFrame(rows, ["text", "option", "score", "cost"], orient="row")
    rules = {"ridge, hashed words": {}, "ridge, embedded": {"embedder": True}}
    for method in ("neighbours", "route_to_reason", "difficulty_bins", "smart"):
        rules[f"{method}, embedded"] = {"embedder": True, "method": method}
    once = cache(features.embedded)
    with patch.object(features, "embedded", lambda name, texts: once(name, tuple(texts))):
        compare(table, (2, 8, 16), rules)


def maths():
    """The records have no text, so a rule can go only by the set that a problem is from."""
    if not DATA:
        return
    rows = []
    for group in ("aime2024", "aime2025", "math500"):
        with gzip.open(Path(DATA, f"math-answer-samples/{group}.jsonl.gz")) as file:
            for one in map(json.loads, file):
                right = np.mean([answer == one["gold"] for answer in one["answers"]])
                rows.append(
                    (
                        f"{group} {one['problem']}",
                        group,
                        one["model"],
                        right,
                        np.mean(one["tokens"]),
                    )
                )
    table = pl.DataFrame(rows, ["request", "group", "option", "score", "cost"], orient="row")
    table = table.filter(pl.col("group").n_unique().over("option") == 3)
    costs = table.group_by("option").agg(pl.mean("cost"), pl.mean("score")).sort("score")["cost"]
    budgets = np.linspace(costs.min(), costs[-1], 5)[1:4].round(-1).astype(int).tolist()
    compare(table, budgets, {"ridge, by problem set": {}})


def false_alarms():
    heading("Useless features, 300 runs", "The learnt rule is returned")
    rng = np.random.default_rng(0)
    for count, width in (200, 1), (200, 10), (2000, 1), (2000, 10):
        returned = 0
        for _ in range(300):
            table = {
                "request": np.arange(count).repeat(2),
                "option": ["a", "b"] * count,
                "cost": [1, 9] * count,
            }
            table["score"] = (rng.random((count, 2)) < [0.5, 0.8]).ravel().astype(int)
            table |= {f"x{at}": rng.random(count).round(3).repeat(2) for at in range(width)}
            returned += answers.route(pl.DataFrame(table), 5).solution.chosen == "learnt rule"
        row(f"{count:,} requests, {width} of them", f"{returned / 300:.1%}")


def speed():
    heading("100,000 requests by 20 options", "From a CSV file", "Gain over the blind mixture")
    rng, count = np.random.default_rng(0), 100_000
    hardness, request = rng.random(count), np.arange(count).repeat(20)
    size = np.tile(np.arange(20), count)
    score = rng.random(len(size)) < 1 / (1 + np.exp(8 * hardness[request] - 2 - size / 4))
    table = pl.DataFrame(
        {"request": request, "option": size, "score": score.astype(int), "cost": 1 + size}
    )
    words = rng.integers(3000, size=(count, 12))
    texts = [
        " ".join([chr(97 + int(10 * own)) * 3, *(f"w{word}" for word in row)])
        for own, row in zip(hardness, words, strict=True)
    ]
    for name, columns in {
        "50 groups": {"group": (50 * hardness).astype(int)},
        "5 columns of numbers": {
            f"x{at}": (hardness + at * rng.random(count)).round(3) for at in range(5)
        },
        "text, as hashed words": {"text": np.array(texts, object)},
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "log.csv")
            table.with_columns(
                pl.Series(key, own[request]) for key, own in columns.items()
            ).write_csv(path)
            seconds, result = timed(lambda path=path: answers.route(path, 6))
        row(name, duration(seconds), f"{result.solution.gain:+.3f}")


if __name__ == "__main__":
    run_sections(speed, false_alarms, maths, gsm8k)
