"""`regretless experiment new`."""

from typing import Annotated, Literal

from cyclopts import Parameter

from regretless._cli.experiment import flags
from regretless._cli.terminal import say
from regretless._io.labels import listed
from regretless.experiments import Experiment


def new(
    store: flags.Store,
    /,
    *,
    arms: Annotated[list[str], Parameter(consume_multiple=True)],
    goal: Literal["decide", "earn"] = "decide",
    control: str | None = None,
    reward_range: flags.Range = None,
    window: str = "1d",
    default: float | None = None,
    name: str = "default",
    tol: float = 0.0,
    confidence: flags.Confidence = 0.95,
    seed: int | None = None,
    json: flags.Json = False,
) -> None:
    """Start an experiment. An existing one is never replaced.

    Parameters
    ----------
    arms
        The variants' names, as in A,B,C.
    goal
        decide (the default) reaches a verdict soonest; earn collects the most reward meanwhile.
    control
        The arm that lift is shown against.
    window
        How long after its assignment a unit's rewards count, as in 30m or 7d; 1d by default.
    default
        What a unit without a reward counts for; 0 by default.
    tol
        A loss, in units of reward, small enough to ship with. At 0, the default, a tie never ends.
    name
        Tells apart the experiments in one store.
    seed
        Makes the draws repeatable.
    """
    with (
        flags.store_errors(),
        Experiment.create(
            store,
            flags.names(arms),
            goal=goal,
            name=name,
            control=control,
            reward_range=reward_range,
            window=flags.seconds(window),
            default=default,
            tol=tol,
            confidence=confidence,
            rng=seed,
        ) as experiment,
    ):
        settings, names = experiment.settings, experiment.arms
    if json:
        flags.print_json([{"name": name, "arms": names, **settings.to_dict()}])
        return
    low, high = settings.reward_range
    say(f"Started an experiment to {goal}, with the arms {listed(names)}.")
    say(
        f"A unit counts for {low:g} to {high:g}, and for {settings.default:g} if it has no reward "
        f"within {flags.duration(settings.window)}."
    )
    if reward_range is None:
        say("Other rewards are refused. For amounts, such as revenue, give --reward-range.")
