"""Hidden symmetry, knapsacks and duels, each beside its baselines, on common random numbers."""

from functools import partial

from timing import heading, row, run_sections  # isort: skip

from regretless import bandits

EMC, UCB = "explore_models_then_commit", "explore_models_then_ucb"
LASSO, PLAIN = "lasso_then_commit", "least_squares_then_commit"
# Mean scores of EMC and of the Lasso at 20,000 rounds, in the result files of Tran et al. (2024).
PUBLISHED = {
    (40, 4, "interval"): (1276, 1504),
    (40, 4, "non_crossing"): (1271, 2292),
    (40, 4, "non_nesting"): (1476, 5577),
    (100, 15, "interval"): (1985, 2532),
    (100, 15, "non_crossing"): (1989, 4109),
    (100, 15, "non_nesting"): (2164, 8249),
}


def final(curves, policy, measure, digits=0):
    curve = curves.curve(policy, measure=measure)
    return f"{curve.mean[-1]:,.{digits}f} ± {curve.intervals[-1, 1] - curve.mean[-1]:,.{digits}f}"


def against(curves, policy, published):
    score = curves.curve(policy, measure="score").mean[-1]
    miss = score / published - 1
    return f"{score:,.0f} ({published:,}, {miss:+.0%}{' MISSES 10%' * int(abs(miss) > 0.1)})"


def scores():
    heading("Features, class", "Paper's search", "Lasso", "Default search", "Least squares")
    within = partial(bandits.ExploreModelsThenCommit, unrestricted_first=False)
    policies = {"within": within, EMC: EMC, LASSO: LASSO, PLAIN: PLAIN}
    for (features, blocks, partitions), (emc, lasso) in PUBLISHED.items():
        world = bandits.HiddenSymmetry(features=features, blocks=blocks, partitions=partitions)
        curves = bandits.simulate(policies, world, horizon=20_000, runs=20, points=1).solution
        others = (f"{curves.curve(name, measure='score').mean[-1]:,.0f}" for name in (EMC, PLAIN))
        ours = against(curves, "within", emc), against(curves, LASSO, lasso)
        row(f"{features}, {partitions}", *ours, *others)


def regret():
    heading("Arms", "Policy", "Regret", "Estimation error")
    for arms in ("ball", 200):
        world = bandits.HiddenSymmetry(partitions="non_crossing", arms=arms, gap=0.5)
        policies = {name: name for name in (EMC, PLAIN, LASSO, UCB)}
        for name in (EMC, PLAIN):
            kind = (
                bandits.ExploreModelsThenCommit if name == EMC else bandits.LeastSquaresThenCommit
            )
            policies[f"{name}, exploration=45"] = partial(kind, exploration=45)
        policies |= {} if arms == "ball" else {"linucb": "linucb"}
        curves = bandits.simulate(policies, world, horizon=5000, runs=10, points=1).solution
        for name in policies:
            error = "" if name == "linucb" else final(curves, name, "estimation_error", 4)
            row(arms, f"`{name}`", final(curves, name, "regret"), error)


def knapsacks():
    heading("Allowance", "Optimum", "`primal_dual`", "`thompson`, blind to costs")
    for allowance in (0.1, 1.0):
        world = bandits.Knapsacks([1, 0.6, 0], costs=[1, 0.1, -0.5], allowance=allowance, void=2)
        policies = ["primal_dual", "thompson"]
        curves = bandits.simulate(policies, world, horizon=100_000, runs=5, points=1).solution
        row(allowance, f"{world.optimum:.3f}", *(final(curves, p, "reward", 3) for p in policies))


def duels():
    heading("Policy", "Regret", "Weak regret")
    policies = {"colstim": "colstim", "random_duels": "random_duels"}
    policies |= {f"colstim, width={w}": partial(bandits.CoLSTIM, width=w) for w in (2, 0)}
    world = bandits.Duels([2, -1, 1, 0.5, -0.5], arms=10)
    curves = bandits.simulate(policies, world, horizon=5000, runs=10, points=1).solution
    for name in policies:
        row(f"`{name}`", final(curves, name, "regret"), final(curves, name, "weak_regret"))


if __name__ == "__main__":
    run_sections(scores, regret, knapsacks, duels)
