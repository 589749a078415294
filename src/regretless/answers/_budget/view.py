"""A budget plan in words and tables, and its frontier."""

from collections.abc import Iterator, Sequence

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result, why_stopped
from regretless._core.view import Lines, Section, Series, Table, View
from regretless.answers._budget.model import BudgetPlan, BudgetSplit, Performance, VotingScheme

_METHODS = "majority", "beta", "lossless", "sequential", "weighted", "best_of_n", "model_switch"
_MOST_CHARTS = 12


def view(result: Result[BudgetPlan]) -> View:
    """Show the tables, and then what to do."""
    plan, advice = result.solution, _advice(result)
    seen, how = max((one.performance for one in plan.schemes), key=lambda p: p.accuracy), "Up to"
    if plan.split is not None:
        seen, how = plan.split.held_out, "About"
    hurried = f"{why_stopped(result)}, so this rests on two replays of {plan.n_problems} problems."
    cost = f"{_amount(seen.tokens)} {plan.unit} a problem"
    return View(
        about=f"{plan.n_problems:,} problems",
        headline=f"{how} {_percent(seen.accuracy)} right, for {cost}",
        body=[*_tables(plan), *advice],
        alarms=[hurried] * (result.status == "limit" and bool(result._stopped_by)),
        promise=_promise(result),
        charts=lambda: _charts(plan),
    )


def _percent(share: float) -> str:
    return f"{100 * share:.1f}%"


def _interval(plan: BudgetPlan) -> str:
    return f"{100 * plan.confidence:g}% interval"


def _amount(tokens: float) -> str:
    return f"{tokens:,.0f}" if tokens >= 100 else f"{tokens:.3g}"


def _name(scheme: VotingScheme) -> str:
    how = "of" if scheme.method in ("majority", "weighted", "best_of_n") else "up to"
    method = f"{scheme.method.removesuffix('_of_n')} {how} {scheme.max_samples}"
    method = "one sample" if scheme.max_samples == 1 else method
    model = "all models" if scheme.model.count(" + ") > 1 else scheme.model
    return f"{model}: {method}" if model else method


def _columns(plan: BudgetPlan) -> tuple[str, str, str]:
    return "Accuracy", _interval(plan), plan.unit.capitalize()


def _figures(seen: Performance) -> tuple[str, str, str]:
    return (
        _percent(seen.accuracy),
        " to ".join(map(_percent, seen.accuracy_interval)),
        _amount(seen.tokens),
    )


def _tables(plan: BudgetPlan) -> Iterator[Table]:
    """Yield the frontier, then the split and its held-out score, then best-of-n."""
    columns = _columns(plan)
    rows = [(_name(one), *_figures(one.performance)) for one in plan.schemes if one.on_frontier]
    intro = (
        f"The {len(rows)} of {len(plan.schemes)} schemes that nothing cheaper matches on "
        f"these {plan.n_problems:,} problems. --output saves them all."
    )
    yield Table(("Scheme", *columns), rows, 1, "The frontier", len(rows), intro=intro)
    if (split := plan.split) is not None:
        yield _split_table(split, plan.unit)
        scores = [
            ("This split", *_figures(split.held_out)),
            ("The best plan without bins", *_figures(split.even)),
            ("The best plain vote", *_figures(split.plain_vote)),
        ]
        intro = "Fitted to some problems and scored on the others, in turn."
        yield Table(("Plan", *columns), scores, 1, "On held-out problems", intro=intro)
    for proxy in plan.proxies:
        sizes = {2**k for k in range(len(proxy.kl).bit_length())} | {len(proxy.kl), proxy.peak or 1}
        curves = list(zip(proxy.accuracy, proxy.win_rate, proxy.kl, strict=True))
        laws = [
            (str(n), _percent(accuracy), _percent(wins), f"{kl:.3f}")
            for n, (accuracy, wins, kl) in enumerate(curves, 1)
            if n in sizes
        ]
        intro = f"Best-of-n by the scores{f' of {proxy.model}' * bool(proxy.model)}. " + (
            f"They start to hurt after n = {proxy.peak}."
            if proxy.peak
            else f"They do not hurt up to n = {len(proxy.kl)}."
        )
        yield Table(("n", "Accuracy", "Win rate", "KL (nats)"), laws, 1, "Best-of-n", intro=intro)


def _split_table(split: BudgetSplit, unit: str) -> Table:
    rows = [
        (
            f"{one.n_agreeing} of {split.pilot} agree"
            if one.n_agreeing > 1
            else "none agree"
            if split.pilot
            else "all",
            _name(scheme),
            _percent(one.mass),
            _percent(share),
        )
        for one in split.bins
        for scheme, share in one.schemes
    ]
    intro = f"To spend {_amount(split.budget)} {unit} a problem, "
    if split.pilot:
        source = f" from {split.pilot_model}" * bool(split.pilot_model)
        intro += f"draw {split.pilot} samples{source}, which count towards its own votes. Then:"
    else:
        intro += "treat all problems alike, with no pilot:"
    header = "Bin", "Scheme", "Problems", "Share of bin"
    return Table(header, rows, 2, "The split", leads=True, intro=intro)


def _advice(result: Result[BudgetPlan]) -> list[str]:
    """Say what to do next, and admit when a baseline does as well."""
    split, unit = result.solution.split, result.solution.unit
    if split is None:
        return [f"Add --budget, in {unit} a problem, for the best way to spend it."]
    if result.certificate.bound is None:
        return [f"No scheme fits the budget. The cheapest takes {_amount(split.tokens)} {unit}."]
    notes = []
    if (
        split.pilot
        and max(split.even.accuracy, split.plain_vote.accuracy) >= split.held_out.accuracy
    ):
        notes.append("On held-out problems the bins did not help: prefer --pilot 0.")
    if split.held_out.tokens > 1.01 * split.budget:
        notes.append(
            f"Held-out problems cost {_amount(split.held_out.tokens)} {unit}, over budget."
        )
    return notes


def _promise(result: Result[BudgetPlan]) -> str:
    """Say in a sentence what is guaranteed."""
    split, bound = result.solution.split, result.certificate.bound
    if split is None or bound is None:
        return "Nothing is guaranteed: these are estimates, and the frontier flatters its members."
    low, high = map(_percent, split.held_out.accuracy_interval)
    margin = f" by over {format_bound(bound)}" if bound else ""
    return (
        f"Guaranteed: on the recorded estimates this split scores {_percent(split.accuracy)}, and "
        f"no split over these bins is better{margin}. For new problems there is only the held-out "
        f"estimate: {_percent(split.held_out.accuracy)}, with a {_interval(result.solution)} "
        f"of {low} to {high}."
    )


def _series(
    name: str, seen: Sequence[Performance], look: int, band: bool, dots: bool = False
) -> Series:
    low, high = 100 * np.array([one.accuracy_interval for one in seen]).T
    x, y = np.array([(one.tokens, 100 * one.accuracy) for one in seen]).T
    return Series(name, x, y, (low, high) if band else None, "points" if dots else "line", look)


def _charts(plan: BudgetPlan) -> Iterator[Section]:
    def section(title: str, intro: str, series: Sequence[Series]) -> Section:
        chart = Lines(series, f"{plan.unit} a problem", "accuracy (%)", log_x=True)
        return Section(title, [chart], [intro], place="half")

    best = [one for one in plan.schemes if one.on_frontier]
    series = [_series("frontier", [one.performance for one in best], 0, True)]
    if plan.split is not None:
        series.append(_series("the split, held out", [plan.split.held_out], 1, True, True))
    intro = f"The best at each cost, with its {_interval(plan)}."
    yield section("Accuracy against cost", intro, series)
    models = list(dict.fromkeys(one.model for one in [*reversed(best), *plan.schemes]))
    for model in models[:_MOST_CHARTS]:
        own = [one for one in plan.schemes if one.model == model]
        series = [
            _series(method, seen, look, method == "majority")
            for look, method in enumerate(_METHODS)
            if (seen := [one.performance for one in own if one.method == method])
        ]
        if len(own) > 1:
            yield section(model or "Each method", "The band is the plain vote's interval.", series)
    rows = ((_name(one), *_figures(one.performance)) for one in plan.schemes)
    table = Table(("Scheme", *_columns(plan)), rows, brief=5)
    yield Section("Every scheme", [table], ["From the cheapest to the dearest."])
