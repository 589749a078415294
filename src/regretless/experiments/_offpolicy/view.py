"""A policy's value, and the figures that say how far the log can stand in for it."""

from regretless._core.result import Result
from regretless._core.view import Table, View
from regretless.experiments._offpolicy.model import PolicyValue

MEANING = "How far the true mean reward can be from the estimate."

_ESTIMATORS = {
    "ips": "Inverse probability (IPS)",
    "snips": "Self-normalised (SNIPS)",
    "doubly_robust": "Doubly robust",
    "direct": "Reward model alone",
    "logged_mean": "The logged policy",
}


def view(result: Result[PolicyValue]) -> View:
    """Show every estimator's figure, and the weights."""
    value = result.solution
    if not value.n_units:
        return View(headline="No estimate: the log was not read to its end", promise=value.sentence)
    figures = ((title, getattr(value, name)) for name, title in _ESTIMATORS.items())
    rows = [[title, f"{figure:.6g}"] for title, figure in figures if figure is not None]
    header = ["Estimator", "Mean reward" if value.answerable else "Not to be trusted"]
    weights = [
        f"Effective sample size: {value.effective_sample_size:,.1f} of {value.n_units:,} units.",
        f"Mean weight: {value.mean_weight:.4g}. It should be near 1.",
        f"Largest weight: {value.max_weight:,.5g}.",
    ]
    if ends := value.approximate_interval:
        weights.append(
            f"Normal interval of SNIPS: {ends[0]:.4g} to {ends[1]:.4g}. For one look, with no "
            "guarantee: it can fail on adaptive logs."
        )
    headline = "This log cannot answer that"
    if value.estimate is not None:
        headline = f"The target would have earned about {value.estimate:.4g} a unit"
    body: list[str | Table] = [Table(header, rows, title="Estimates"), *weights]
    return View(headline=headline, body=body, promise=value.sentence)
