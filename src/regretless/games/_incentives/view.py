"""An offer in words."""

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import Table, View
from regretless._io.display import shortened
from regretless.games._incentives.model import Offer

MEANING = "How much more the best offer would earn the leader in one round."


def view(result: Result[Offer]) -> View:
    """Show the action, and what is paid for which response."""
    offer, bound = result.solution, format_bound(result.certificate.bound or 0.0)
    terms = "and pay nothing"
    if offer.target is not None and any(offer.payment):
        terms = f"and pay for {shortened(str(offer.target))}"
    rows = [[name, f"{offer[name]:.6g}"] for name in offer._objectives]
    earned = [] if offer.payoff is None else [f"The leader then earns {offer.payoff:.6g}."]
    lead = "Guaranteed" if result.status == "solved" else "Not within the tolerance"
    return View(
        headline=f"Play {shortened(str(offer.action))} {terms}",
        body=[*earned, Table(["Objective", "Payment"], rows, title="The payment")],
        promise=f"{lead}: no other offer earns the leader more than {bound} above this one.",
    )
