"""An offer in words."""

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import Table, View
from regretless._io.display import shortened
from regretless.games._incentives.model import Offer, size_of

MEANING = "How much more the best offer would earn the leader in one round."


def view(result: Result[Offer]) -> View:
    """Show the action, and what is paid for which response."""
    offer, bound = result.solution, format_bound(result.certificate.bound or 0.0)
    game, _, margin = result._problem
    terms = f"pay for {shortened(str(offer.target))}" if any(offer.payment) else "pay nothing"
    rows = [
        [name, f"{paid:.6g}"] for name, paid in zip(game.objectives, offer.payment, strict=True)
    ]
    body: list[str | Table] = [Table(["Objective", "Payment"], rows, title="The payment")]
    if offer.payoff is not None:
        body.append(
            f"The follower chooses {offer.target}, and the leader earns {offer.payoff:.6g}."
        )
    lead = "Guaranteed" if result.status == "solved" else "Not within the tolerance"
    others = f"no offer that wins by {margin:g}" if margin else "no offer"
    return View(
        about=size_of(game.leader.shape),
        headline=f"Play {shortened(str(offer.action))} and {terms}",
        body=body,
        promise=f"{lead}: {others} earns the leader over {bound} more.",
    )
