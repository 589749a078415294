"""Voting and budget planning on recorded answers. Set REGRETLESS_DATA."""

from timing import heading, row, run_sections  # isort: skip

import os
import random
import statistics
from collections import defaultdict
from pathlib import Path

from regretless import answers
from regretless._io.records import read_records

DATA = Path(os.environ.get("REGRETLESS_DATA", "data"))


def lines(pattern):
    paths = sorted((DATA / "math-answer-samples").glob(pattern))
    found = [(path.name, record.value) for path in paths for record in read_records(path)]
    return [line | {"problem": f"{name} {line['problem']}"} for name, line in found]


def outcome(trials):
    """Take pairs of a vote and the right answer. Give accuracy, and mean samples in brackets."""
    seen = [(found.solution.answer == gold, found.solution.n_samples) for found, gold in trials]
    right, samples = map(statistics.fmean, zip(*seen, strict=True))
    return f"{100 * right:.1f} ({samples:.1f})"


def trials(recorded, runs, method, n):
    rng = random.Random(0)
    for line in recorded * runs:
        drawn = rng.choices(line["answers"], k=40)
        yield answers.vote(drawn, method=method, max_samples=n, normalize=None), line["gold"]


def stopping():
    ways = [("majority", n) for n in (1, 5, 9, 40)]
    ways += [(method, 40) for method in ("beta", "lossless", "sequential")]
    heading("Set", *(f"{method} {n}" for method, n in ways))
    for name, pattern, runs in ("AIME", "aime*", 20), ("MATH500", "math500*", 2):
        recorded = lines(pattern)
        row(name, *(outcome(trials(recorded, runs, *way)) for way in ways))


def switching():
    by_model, rng = defaultdict(list), random.Random(0)
    for line in sorted(lines("aime*"), key=lambda line: line["problem"]):
        by_model[line["model"]].append(line)

    def switch(pair):
        drawn = {line["model"]: rng.choices(line["answers"], k=8) for line in pair}
        return answers.vote(drawn, method="model_switch", normalize=None), pair[0]["gold"]

    heading("Models", "First alone", "Second alone", "ModelSwitch")
    for models in (
        ("Qwen3-14B", "gpt-oss-20b"),
        ("Qwen3-30B-A3B-Thinking-2507", "Datarus-R1-14B-preview"),
    ):
        alone = [outcome(trials(by_model[model], 100, "majority", 16)) for model in models]
        pairs = list(zip(*map(by_model.get, models), strict=True)) * 100
        row(", ".join(models), *alone, outcome(map(switch, pairs)))


def budgets():
    heading("Models", "Budget", "Split over bins", "No bins", "Plain vote")
    for models, budget in (["Qwen3-14B"], 200_000), (["gpt-oss-20b"], 60_000), (None, 60_000):
        split = answers.plan_budget(lines("aime*"), budget=budget, models=models).solution.split
        seen = split.held_out, split.even, split.plain_vote
        cells = (f"{100 * one.accuracy:.1f} ({one.tokens:,.0f})" for one in seen)
        row(models[0] if models else "all 11", f"{budget:,}", *cells)


if __name__ == "__main__":
    run_sections(stopping, switching, budgets)
