"""The words and the pages for a log's analysis and for a policy's value."""

from dataclasses import replace
from pathlib import PurePath

from regretless._core.result import Result
from regretless._report.experiments import standings, words
from regretless._report.figures import Fact, Facts, Table
from regretless._report.old_page import Badge, Page, Section
from regretless._report.sections import certificate_section, reading_section
from regretless._report.text import Label
from regretless.experiments._analysis import Analysis
from regretless.experiments._offpolicy import PolicyValue

_ESTIMATORS = {
    "ips": "Inverse probability (IPS)",
    "snips": "Self-normalised (SNIPS)",
    "doubly_robust": "Doubly robust",
    "direct": "Reward model alone",
    "logged_mean": "The logged policy",
}


def meaning(result: Result[Analysis]) -> str:
    """Say how to read the table, and for how many looks it holds."""
    found, confidence = result.solution, result.certificate.confidence
    if found.any_time or confidence is None:
        return words.meaning(result)
    within = ", within periods" * (result.method == "shift_adjusted")
    return (
        f"Effects are against the {'leader' if found.control is None else 'control'}, "
        f"{found.reference}{within}. The intervals hold together at about "
        f"{100 * confidence:.10g}% for one look; looking again as data arrive voids that."
    )


def assumptions(result: Result[Analysis] | Result[PolicyValue]) -> list[str]:
    """Say what the certificate takes on trust."""
    return [f"This assumes: {result.certificate.assumes}."] if result.certificate.assumes else []


def analysis_page(result: Result[Analysis], name: str) -> str:
    """Return the report on a log."""
    about = [Label(PurePath(name).name)]
    page = standings.page(result, "Analysis", about, reading_section(result.solution.notes))
    sections = [
        replace(section, intro=[meaning(result)]) if section.title == "Effects" else section
        for section in page.sections
    ]
    return replace(page, sections=sections).html()


def estimates(value: PolicyValue) -> list[list[str]]:
    """Return a header and a row per estimator."""
    figures = ((title, getattr(value, name)) for name, title in _ESTIMATORS.items())
    rows = [[title, f"{figure:.6g}"] for title, figure in figures if figure is not None]
    return [["Estimator", "Mean reward" if value.answerable else "Not to be trusted"], *rows]


def weights(value: PolicyValue) -> list[Fact]:
    """Return the figures that say how far the log can stand in for the target."""
    facts = [
        Fact(
            "Effective sample size",
            f"{value.effective_sample_size:,.1f} of {value.n_units:,} units",
        ),
        Fact("Mean weight", f"{value.mean_weight:.4g}", "It should be near 1."),
        Fact("Largest weight", f"{value.max_weight:,.5g}"),
    ]
    if value.approximate_interval:
        ends = " to ".join(f"{end:.4g}" for end in value.approximate_interval)
        caution = "For one look, with no guarantee: it can fail on adaptive logs."
        facts.append(Fact("Normal interval of SNIPS", ends, caution))
    return facts


def value_page(result: Result[PolicyValue], name: str) -> str:
    """Return the report on a target policy."""
    value = result.solution
    header, *rows = estimates(value)
    return Page(
        title="Off-policy evaluation",
        about=[Label(PurePath(name).name)],
        badge=Badge("good", "Answered") if value.answerable else Badge("bad", "Unanswerable"),
        headline="What the target would have earned" if value.answerable else "No answer",
        answer=(),
        promise=value.sentence,
        sections=[
            Section("Estimates", [Table([[title] for title in header], rows, 1)], place="half"),
            certificate_section(result, "How far the true mean reward can be from the estimate."),
            Section("Weights", [Facts(weights(value))], place="half"),
            *reading_section(value.notes),
        ],
    ).html()
