"""Planning from a simulator, judged on models whose true values are known."""

from timing import heading, row, run_sections  # isort: skip

import time

import numpy as np

from regretless import planning


def lake(**objective):
    import gymnasium

    return planning.from_gymnasium(gymnasium.make("FrozenLake-v1"), **objective)


def stock():
    """Return a shop with room for 5, whose demand is 0 to 3: chances and expected profits."""
    moves, rewards = np.zeros((6, 6, 6)), np.zeros((6, 6))
    for held in range(6):
        for order in range(6 - held):
            for demand in range(4):
                sold = min(held + order, demand)
                moves[held, order, held + order - sold] += 0.25
                rewards[held, order] += (3 * sold - order - 0.2 * held) / 4
    return moves, rewards


def search():
    heading("Slippery 4 x 4 lake", "simulations", "loss from the start, mean of 3", "CPU s each")
    for name, mdp in [("20 steps", lake(horizon=20)), ("discount 0.99", lake(discount=0.99))]:
        for n in (300, 3000, 30_000):
            started = time.process_time()
            found = [planning.tree_search(mdp, 0, runs=n, rng=seed) for seed in range(3)]
            loss = np.mean([result.certificate.bound for result in found])
            row(name, f"{n:,}", f"{loss:.3f}", f"{(time.process_time() - started) / 3:.2g}")
        row(
            name, "optimal value", f"{planning.optimal_policy(mdp).solution.values.flat[0]:.3f}", ""
        )


def improvement():
    moves, rewards = stock()
    mdp, rows = planning.MDP(moves, rewards, discount=0.8), np.arange(6)

    def worth(policy):
        return np.linalg.solve(np.eye(6) - 0.8 * moves[rows, policy], rewards[rows, policy])[0]

    base = [1, 0, 0, 0, 0, 0]
    heading("Shop, discount 0.8", "runs", "true value from empty")
    row("base: order one when empty", "", f"{worth(base):.2f}")
    for confidence in (0.95, None):
        for runs in (30, 1000):
            options = {"runs": runs, "confidence": confidence}
            found = [planning.rollout(mdp, dict(enumerate(base)), s, **options) for s in rows]
            value = worth([int(result.solution.action) for result in found])
            row(f"rollout, confidence={confidence}", f"{runs:,}", f"{value:.2f}")
    row("optimal", "", f"{planning.optimal_policy(mdp).solution.values[0]:.2f}")


def average():
    leave = 0.1 + np.array([0, *(0.05 * 0.6 ** np.arange(15))])
    moves = [[[1 - p, p] for p in leave], [[0.1, 0.9]] * 16]
    mdp = planning.MDP(moves, [[1.0] * 16, [0.0] * 16], average=True)
    heading("samples", "true loss, mean of 50", "bound", "bounds that held")
    for samples in (10**3, 10**4, 10**5, 10**6):
        found = [planning.sampled_policy(mdp, samples=samples, rng=seed) for seed in range(50)]
        loss = np.array([0.5 - 0.1 / (0.1 + leave[int(r.solution.policy["0"])]) for r in found])
        bound = np.array([result.certificate.bound for result in found])
        row(f"{samples:,}", f"{loss.mean():.2g}", f"{bound.mean():.2g}", (loss <= bound).sum())


def truncation():
    heading("discount", "half-width", "with equal lengths", "ratio")
    for discount in (0.9, 0.95, 0.99):
        coin = planning.Simulator(
            lambda state, action, rng: (state, rng.random()),
            [0],
            discount=discount,
            horizon=100,
            reward_range=(0, 1),
        )
        ours = planning.estimate_value(coin, {0: 0}, 0, calls=10_000).certificate.bound
        equal = (1 - discount**100) / (1 - discount) * np.sqrt(np.log(40) / 200)
        row(discount, f"{ours:.3g}", f"{equal:.3g}", f"{ours / equal:.3f}")


if __name__ == "__main__":
    run_sections(search, improvement, average, truncation)
