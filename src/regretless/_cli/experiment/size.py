"""`regretless experiment size`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import say
from regretless.experiments import units_needed


def size(
    *,
    mean: float,
    effect: float,
    arms: int = 2,
    tol: float = 0.0,
    alpha: float = 0.05,
    power: float = 0.8,
    sd: float | None = None,
    reward_range: flags.Range = "0,1",
    json: flags.Json = False,
) -> None:
    """Estimate how many units, over all arms, the goal decide takes to reach a verdict.

    Parameters
    ----------
    mean
        Today's mean reward, such as 0.1 for a conversion rate of 10%.
    effect
        How much more the best arm earns, such as 0.03 for 3 points.
    arms
        The number of arms; 2 by default.
    tol
        A loss small enough to ship with; 0 by default.
    alpha
        The chance allowed for a wrong verdict; 0.05 by default.
    power
        The share of such experiments that should have ended by then; 0.8 by default.
    sd
        The standard deviation of an amount. Conversions need none.
    """
    span = flags.reward_range(reward_range)
    units = units_needed(
        mean, effect, arms=arms, tol=tol, alpha=alpha, power=power, sd=sd, reward_range=span
    )
    if json:
        flags.print_json([{"units": units, "power": power}])
    else:
        say(f"About {100 * power:g}% of such experiments reach a verdict within {units:,} units.")
