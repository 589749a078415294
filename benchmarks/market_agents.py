"""How well the deep and the wide market learn, beside Q-learning and dynamic programming."""

import runpy
from pathlib import Path

from timing import heading, row, run_sections

# isort: split
import numpy as np

from regretless import markets, planning

STEPS, WIDTH, ACTIONS = 4, 3, 2


def problem(seed):
    """Return a random deterministic problem: its tables, its MDP and the best total."""
    rng = np.random.default_rng(seed)
    shape = STEPS, WIDTH, ACTIONS
    after, rewards = rng.integers(WIDTH, size=shape), rng.random(shape)
    chances = np.zeros((STEPS * WIDTH, ACTIONS, STEPS * WIDTH))
    for step, state, action in np.ndindex(shape):
        chances[
            step * WIDTH + state, action, (step + 1) % STEPS * WIDTH + after[step, state, action]
        ] = 1
    values = np.zeros(WIDTH)
    for step in reversed(range(STEPS)):
        values = (rewards[step] + values[after[step]]).max(axis=1)
    return (
        after,
        rewards,
        planning.MDP(chances, rewards.reshape(-1, ACTIONS), horizon=STEPS),
        values[0],
    )


def q_learning(after, rewards, episodes, rng):
    q = np.zeros((STEPS + 1, WIDTH, ACTIONS))
    for explore in [0.2] * episodes + [0.0]:
        state, total = 0, 0.0
        for step in range(STEPS):
            action = rng.integers(ACTIONS) if rng.random() < explore else q[step, state].argmax()
            move = step, state, action
            state, total = after[move], total + rewards[move]
            q[move] = rewards[move] + q[step + 1, state].max()
    return total


def deep():
    def market(episodes, **options):
        def earn(seed, after, rewards, mdp, best):
            run = markets.DeepMarket(rng=seed, **options).run(mdp, start=0, episodes=episodes)
            return best - run.certificate.bound

        return earn

    learners = {
        "deep market, 500 episodes": market(500),
        "deep market, 5,000 episodes": market(5000),
        "the same, second price": market(5000, auction="second"),
        "Q-learning, 500 episodes": lambda s, a, r, *_: q_learning(
            a, r, 500, np.random.default_rng(s)
        ),
        "`planning.optimal_policy`": lambda *p: planning.optimal_policy(p[3]).solution.values[0],
    }
    problems = [(seed, *problem(seed)) for seed in range(20)]
    heading("Learner", "Mean shortfall", "Worst", "Optimal of 20")
    for name, earn in learners.items():
        runs = [1 - earn(*p) / p[4] for p in problems]
        short = np.maximum(runs, 0)
        cells = f"{short.mean():.1%}", f"{short.max():.1%}", (short < 1e-6).sum()
        row(name, *cells)


def workshop():
    task = runpy.run_path(str(Path(__file__).parents[1] / "examples" / "workshop_markets.py"))
    heading("Market", "Episodes", "Reward, of 25")
    wide = markets.WideMarket(task["producers"](), wealth=10).run(
        task["STOCK"], steps=2, episodes=200
    )
    for episodes in (10, 120, 200):
        row("wide", episodes, f"{wide.solution.returns[episodes - 10 : episodes].mean():.1f}")
    for wealth in (1, 30, 100):
        market = markets.WideMarket(task["producers"](), wealth=wealth)
        returns = market.run(task["STOCK"], steps=2, episodes=120).solution.returns
        row(f"wide, wealth {wealth}", 120, f"{returns[-10:].mean():.1f}")
    mdp, start = task["workshop"](), str(task["STOCK"])
    for episodes in (120, 5000):
        runs = [
            markets.DeepMarket(rng=s).run(mdp, start=start, episodes=episodes) for s in range(10)
        ]
        row("deep", f"{episodes:,}", f"{25 - np.mean([run.certificate.bound for run in runs]):.1f}")


if __name__ == "__main__":
    run_sections(deep, workshop)
