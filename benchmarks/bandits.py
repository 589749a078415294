"""Bandit policies beside their peers: python benchmarks/bandits.py [SECTION ...]

A step is one choice and one update. Ten arms: Bernoulli with means 0.05 to 0.5, or linear in 20
features with unit weights and noise 0.1. Vowpal Wabbit has only epsilon-greedy in common with us.
"""

from timing import heading, ratio, row, run_sections, timed  # isort: skip

import time
import tracemalloc
from functools import partial

import numpy as np
from mabwiser.mab import MAB, LearningPolicy
from mabwiser.utils import create_rng
from river import bandit, proba

from regretless import bandits

ARMS = list(range(10))
MEANS = np.arange(1, 11) * 0.05
WEIGHTS = np.random.default_rng(0).normal(size=(10, 20))
WEIGHTS /= np.linalg.norm(WEIGHTS, axis=1, keepdims=True)


def rounds(linear, steps, seed):
    """Return each round's context, rewards and means."""
    rng = np.random.default_rng(seed)
    if not linear:
        rewards = 1.0 * (rng.random((steps, 1)) < MEANS)
        return [None] * steps, rewards.tolist(), np.tile(MEANS, (steps, 1))
    contexts = rng.normal(0, 20**-0.5, (steps, 20))
    means = contexts @ WEIGHTS.T
    return list(contexts), (means + rng.normal(0, 0.1, (steps, 1))).tolist(), means


# Each driver makes a policy and returns a function that plays one round.


def live(kind):
    def make(seed):
        policy = kind(ARMS, rng=seed)

        def step(context, rewards):
            decision = policy.choose(context)
            policy.update(decision, rewards[arm := decision.arm])
            return arm

        return step

    return make


def river(kind):
    def make(seed):
        policy = kind(seed=seed)

        def step(context, rewards):
            if context is None:
                policy.update(arm := policy.pull(ARMS), rewards[arm])
            else:
                context = dict(enumerate(context.tolist()))
                policy.update(arm := policy.pull(ARMS, context), context, rewards[arm])
            return arm

        return step

    return make


def mabwiser(learning, linear=False):
    def make(seed):
        policy = MAB(ARMS, learning, seed=seed)
        untried = [] if linear or isinstance(learning, LearningPolicy.ThompsonSampling) else ARMS[:]
        policy.fit(ARMS * linear, [0] * 10 * linear, np.zeros((10, 20)) if linear else None)
        for arm in ARMS if linear else ():
            # As shipped, each arm gets a copy of one generator, so all arms draw the same noise.
            policy._imp.arm_to_model[arm].rng = create_rng(1 + 10 * seed + arm)

        def step(context, rewards):
            contexts = None if context is None else context[None]
            arm = untried.pop() if untried else policy.predict(contexts)  # It skips unseen arms.
            policy.partial_fit([arm], [rewards[arm]], contexts)
            return arm

        return step

    return make


def vowpal_wabbit(seed):
    from vowpalwabbit import Workspace

    policy, rng = Workspace("--cb_explore 10 --epsilon 0.1 --quiet"), np.random.default_rng(seed)

    def step(context, rewards):
        chances = policy.predict("| x")
        arm = min(int(np.searchsorted(np.cumsum(chances), rng.random())), 9)
        policy.learn(f"{arm + 1}:{-rewards[arm]}:{chances[arm]} | x")
        return arm

    return step


def river_thompson(seed):
    return bandit.ThompsonSampling(reward_obj=proba.Beta(), seed=seed)


# Per policy: ours, whether it is linear, and the peers.
# River's LinUCB adds the noise to its bonus, so its step is comparable but its regret is not.
CASES = {
    "UCB1": (
        bandits.UCB1,
        False,
        {"River": river(partial(bandit.UCB, 1)), "MABWiser": mabwiser(LearningPolicy.UCB1(1))},
    ),
    "Thompson": (
        bandits.Thompson,
        False,
        {"River": river(river_thompson), "MABWiser": mabwiser(LearningPolicy.ThompsonSampling())},
    ),
    "LinUCB": (
        partial(bandits.LinUCB, width=0.3),
        True,
        {
            "River": river(bandit.LinUCBDisjoint),
            "MABWiser": mabwiser(LearningPolicy.LinUCB(alpha=0.3), linear=True),
        },
    ),
    "Linear Thompson": (
        partial(bandits.LinearThompson, noise=0.1),
        True,
        {"MABWiser": mabwiser(LearningPolicy.LinTS(alpha=0.1), linear=True)},
    ),
    "Epsilon-greedy": (
        bandits.EpsilonGreedy,
        False,
        {"River": river(partial(bandit.EpsilonGreedy, 0.1)), "Vowpal Wabbit": vowpal_wabbit},
    ),
}


def environment(linear):
    return bandits.Linear(WEIGHTS, noise=0.1) if linear else bandits.Bernoulli(MEANS)


def run(make, linear, steps, seed=0):
    """Return the seconds per step and the regret."""
    step, (contexts, rewards, means) = make(seed), rounds(linear, steps, seed)
    started = time.perf_counter()
    arms = list(map(step, contexts, rewards))
    seconds = time.perf_counter() - started
    return seconds / steps, (means.max(axis=1) - means[range(steps), arms]).sum()


def per_step(make, linear):
    rough = min(run(make, linear, 50)[0] for _ in range(2))
    return np.median([run(make, linear, min(10_000, int(0.3 / rough)))[0] for _ in range(5)])


def speed():
    gain = "Speed-up"
    heading("Microseconds a step", "Fastest peer", "Simulated", gain, "From Python", gain)
    for name, (kind, linear, peers) in CASES.items():
        runs = 20 if linear else 100
        simulate = partial(bandits.simulate, kind, environment(linear), runs=runs)
        simulate()
        times = {peer: per_step(make, linear) for peer, make in peers.items()}
        fastest = min(times, key=times.get)
        whole, one = timed(simulate)[0] / (10_000 * runs), per_step(live(kind), linear)
        row(
            name,
            f"{1e6 * times[fastest]:,.4g}, {fastest}",
            *(f"{1e6 * whole:.2g}", ratio(times[fastest], whole)),
            *(f"{1e6 * one:.2g}", ratio(times[fastest], one)),
        )


def regret():
    def summary(values):
        return f"{np.mean(values):.1f} ± {np.std(values, ddof=1) / len(values) ** 0.5:.1f}"

    heading("Regret after 2,000 rounds, ± standard error", "regretless", "River", "MABWiser")
    for name in ("UCB1", "Thompson", "LinUCB", "Linear Thompson"):
        kind, linear, peers = CASES[name]
        found = bandits.simulate(kind, environment(linear), horizon=2000, runs=400)
        cells = dict.fromkeys(("River", "MABWiser"), "")
        for peer in peers.keys() - ({"River"} if linear else set()):
            seeds = range(12 if linear else 60)
            cells[peer] = summary([run(peers[peer], linear, 2000, seed)[1] for seed in seeds])
        row(name, summary(found.solution.curves[0].finals), *cells.values())


def policies():
    worlds = {
        "Ten arms": bandits.Bernoulli(MEANS),
        "Clicks of 1%, 2% and 5%": bandits.Bernoulli([0.01, 0.02, 0.05]),
        "Arms that change": bandits.Bernoulli([[0.8, 0.2, 0.5], [0.5, 0.5, 0.9]], period=3000),
    }
    names = (
        "uniform epsilon_greedy ucb1 kl_ucb thompson gaussian_thompson exp3 multiplier_bootstrap"
    )
    entrants = {name: name for name in names.split()}
    entrants["thompson, discount 0.995"] = partial(bandits.Thompson, discount=0.995)
    curves = bandits.simulate(entrants, worlds, runs=200).solution
    heading("Regret after 10,000 rounds, ± 95%", *worlds)
    for name in entrants:
        found = [curves.curve(name, world) for world in worlds]
        row(name, *(f"{c.mean[-1]:,.0f} ± {c.intervals[-1, 1] - c.mean[-1]:.1f}" for c in found))


def memory():
    heading("Rounds of Thompson sampling", "Peak memory taken")
    bandits.simulate("thompson", environment(False), runs=1)
    for horizon in (10**5, 10**6, 10**7):
        tracemalloc.start()
        bandits.simulate("thompson", environment(False), horizon=horizon, runs=1)
        row(f"{horizon:,}", f"{tracemalloc.get_traced_memory()[1] / 1e6:.2f} MB")
        tracemalloc.stop()


if __name__ == "__main__":
    run_sections(speed, memory, policies, regret)
