"""Samples until a split is certified, on the game (sum of members / sum of 1..n) squared."""

from timing import heading, row, run_sections

# isort: split
import numpy as np

from regretless import sharing
from regretless.sharing._coalitions.masks import subset_sums

RUNS = 10


def run(n, method, seed):
    luck, weights = np.random.default_rng(seed), np.arange(1, n + 1) / (n * (n + 1) / 2)
    means = subset_sums(weights) ** 2

    def draw(group, count):
        return luck.binomial(count, means[sum(1 << player for player in group)])

    result = sharing.expected_core(
        draw, n, reward_range=(0, 1), total=1, batch="sum", method=method
    )
    inside = (subset_sums(result.solution.shares) >= means)[1:-1].all()
    return result.solution.n_samples, result.status == "solved" and inside


def samples():
    methods = "common_points_printed", "common_points", "all_coalitions"
    heading("Players", *(f"`{method}`" for method in methods), "Certified and in the core")
    for n in (3, 5, 8, 10):
        runs = np.array([[run(n, method, seed) for seed in range(RUNS)] for method in methods])
        medians = (f"{float(f'{count:.2g}'):,.0f}" for count in np.median(runs[..., 0], axis=1))
        row(n, *medians, f"{runs[..., 1].sum()} of {runs[..., 1].size}")


if __name__ == "__main__":
    run_sections(samples)
