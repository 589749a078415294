"""`regretless experiment size`."""

from regretless._cli.experiment import flags
from regretless._cli.terminal import say
from regretless.experiments import units_needed


def size(
    *,
    mean: float,
    effect: float,
    arms: int = 2,
    power: float = 0.8,
    sd: float | None = None,
    reward_range: flags.Range = None,
    tol: float = 0.0,
    confidence: flags.Confidence = 0.95,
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
    power
        The share of such experiments that should have ended by then; 0.8 by default.
    sd
        The standard deviation of an amount. Conversions need none.
    """
    units = units_needed(
        mean,
        effect,
        arms=arms,
        power=power,
        sd=sd,
        reward_range=reward_range or (0.0, 1.0),
        tol=tol,
        confidence=confidence,
    )
    if json:
        flags.print_json([{"n_units": units, "power": power}])
    else:
        say(f"About {100 * power:g}% of such experiments reach a verdict within {units:,} units.")
