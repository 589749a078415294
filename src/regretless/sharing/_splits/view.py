"""A split in words, tables and charts."""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._core.view import (
    Bar,
    BarCharts,
    Bars,
    Dot,
    Drawing,
    Section,
    Stroke,
    Table,
    Text,
    View,
    colour,
)
from regretless._io.display import amount, fitted, told_apart
from regretless._io.labels import counted
from regretless._numerics.arrays import Floats
from regretless.sharing._coalitions.split import Split

_KOHLBERG = "The checker applies Kohlberg's criterion, which only this one split meets."
_DEFINITION = "The checker works the shares out again from their definition."
MEANINGS = {
    "nucleolus": _KOHLBERG,
    "prenucleolus": _KOHLBERG,
    "least_core": "Weighted groups prove how much some group gains under every split.",
    "shapley": _DEFINITION,
    "banzhaf": _DEFINITION,
    "core": "The checker goes through every group.",
}
_RULES = {
    "nucleolus": "by the nucleolus: the largest complaint is as small as it can be",
    "prenucleolus": "by the prenucleolus: the largest complaint is as small as it can be",
    "least_core": "so as to give groups the least reason to leave",
    "shapley": "by the Shapley value: what each adds, on average over all orders",
    "banzhaf": "in proportion to Banzhaf's values",
    "expected_core": "on the evidence of noisy samples",
}
_MOST_IN_HEADLINE = 4
_MOST_PLAYERS = 60
_MOST_MEMBERS = 12
_MOST_GROUPS = 30
_CORNERS = np.array([[230.0, 30.0], [80.0, 290.0], [380.0, 290.0]])
_LABELS = np.array([[230.0, 20.0], [80.0, 310.0], [380.0, 310.0]])
_FARTHEST = 1.5


def view(result: Result[Split]) -> View:
    """Show the shares, who could object to them, and any proof that somebody always can."""
    split = result.solution
    body: list[str | Table] = [_table(split)]
    listable = _is_listable(split)
    for sentence in filter(None, (_stability(split), "" if listable else _proof(split))):
        body += [sentence, ""]
    body += [_proof_table(split)] * listable
    who = counted(len(split.players), "player")
    if split.counts:
        who = f"{counted(sum(split.counts), 'user')} of {counted(len(split.players), 'type')}"
    kind, unsure = "cost" if split.cost else "gain", result.status in ("limit", "undecided")
    baseline = f"The shares are beyond the {split.baseline:.6g} that the empty coalition gets."
    return View(
        about=f"A {kind} of {_money(split, split.total)}, shared by {who}",
        headline="Not certified: this is only the best split so far"
        if unsure
        else _headline(split),
        summary=[[f"The {kind} is shared {_RULES[result.question]}."]] * (not unsure),
        body=body,
        alarms=[baseline] * bool(split.baseline),
        promise=_promise(result),
        meaning=MEANINGS.get(result.question, ""),
        charts=lambda: [_bars(split), *_core(result._problem, split)],
    )


def _headline(split: Split) -> str:
    verb, names = "pays" if split.cost else "gets", told_apart(split.players, 30)
    if len(names) > _MOST_IN_HEADLINE:
        low, high = (_money(split, x) for x in (split.shares.min(), split.shares.max()))
        each = f"Each {'user' if split.counts else 'player'} {verb}"
        return f"{each} {low}" if low == high else f"{each} between {low} and {high}"
    parts = [
        f"{name} {f'{verb} ' * (not place)}{_money(split, share)}"
        for place, (name, share) in enumerate(zip(names, split.shares, strict=True))
    ]
    listing = " and ".join(filter(None, (", ".join(parts[:-1]), parts[-1])))
    return "Per user, " * bool(split.counts) + listing


def _money(split: Split, value: float) -> str:
    """Write an amount at the precision that suits the split."""
    return amount(value, float(abs(split.shares).max()))


def _group(split: Split, members: tuple[str, ...]) -> str:
    """Write a coalition, or for a large one who is not in it."""
    rest, inside = len(members) - _MOST_MEMBERS, set(members)
    if rest > 0 and 0 < len(split.players) - len(inside) <= _MOST_MEMBERS:
        return "everyone but " + ", ".join(p for p in split.players if p not in inside)
    return " + ".join(members[:_MOST_MEMBERS]) + f" + {rest:,} more" * (rest > 0)


def _table(split: Split) -> Table:
    columns = {"Pays" if split.cost else "Gets": split.shares}
    if split.counts:
        columns |= {"Users": np.array(split.counts), "In all": split.shares * split.counts}
    if split.intervals is not None:
        columns["Give or take"] = (split.intervals[:, 1] - split.intervals[:, 0]) / 2
    if split.unscaled is not None:
        columns["Before scaling"] = split.unscaled
    if split.alone is not None and not split.counts:
        gain = split.alone - split.shares if split.cost else split.shares - split.alone
        columns |= {"Alone": split.alone, "Saves" if split.cost else "Gains": gain}
    scale = float(abs(split.shares).max())
    rows = (
        [name, *(amount(float(column[at]), scale) for column in columns.values())]
        for at, name in enumerate(split.players)
    )
    return Table(["Player", *columns], rows, 1, "Each player", _MOST_PLAYERS, len(split.players))


def _stability(split: Split) -> str:
    """Say whether this split and any split is stable, and who is closest to leaving."""
    verdict = "This split is stable: no group would do better on its own." * bool(split.stable)
    if split.core_empty:
        verdict = "No split is stable."
    elif split.stable is False:
        verdict = "This split is not stable"
        verdict += "." if split.core_empty is None else ", but a stable one exists: the nucleolus."
    if (closest := split.closest) is not None:
        who, pays = _group(split, closest.members), "paying" if split.cost else "getting"
        amounts = (
            f"{pays} {_money(split, closest.share)} against {_money(split, closest.value)} alone"
        )
        how = "gains most by" if split.stable is False else "is closest to"
        verdict += f" The group that {how} walking away is {who}, {amounts}."
    verdict = verdict.strip()
    if split.n_samples is not None and verdict:
        return f"Going by the samples, {verdict[0].lower()}{verdict[1:]}"
    return verdict


def _proof(split: Split) -> str:
    if not split.proof:
        return ""
    claimed = _money(split, sum(claim.weight * claim.value for claim in split.proof))
    total = _money(split, split.total)
    fact = f"would pay only {claimed} on their own, but the bill is {total}"
    if not split.cost:
        fact = f"can claim {claimed} on their own, but there is only {total} to share"
    if not _is_listable(split):
        return (
            f"{len(split.proof):,} large groups prove it, which the JSON lists with their weights. "
            f"So weighted they count every player exactly once, and they {fact}."
        )
    return (
        "These groups prove it. With these weights they count every player exactly once, "
        f"and they {fact}."
    )


def _is_listable(split: Split) -> bool:
    """Whether there is a proof whose groups can be told apart in a table."""
    shown = split.proof[:_MOST_GROUPS]
    return 0 < len({_group(split, each.members) for each in shown}) == len(shown)


def _proof_table(split: Split) -> Table:
    rows = (
        [_group(split, c.members), _weight(c.weight), _money(split, c.value)] for c in split.proof
    )
    header, total = ["Group", "Weight", "Alone"], len(split.proof)
    return Table(header, rows, 1, "The proof", _MOST_GROUPS, total, intro=_proof(split))


def _weight(weight: float) -> str:
    simple = Fraction(weight).limit_denominator(1000)
    return str(simple) if float(simple) == weight else f"{weight:.6g}"


def _promise(result: Result[Split]) -> str:
    """Say what is guaranteed."""
    found, solved = result.certificate, result.status == "solved"
    lead = "Guaranteed:" if solved else "Stopped at a limit, short of the goal."
    if found.bound is None:
        return f"{lead} Nothing is guaranteed about these shares."
    bound = format_bound(found.bound)
    claim = f"the {found.measure} is at most {bound}"
    if found.measure.endswith("nucleolus"):
        change = f" of a game whose values are within {bound} of yours" if found.bound else ""
        claim = f"this is exactly the {result.question}{change}"
    elif result.question == "least_core":
        claim = f"no split lowers the largest gain from leaving by more than {bound}"
    if found.confidence is not None:
        claim += f", with {100 * found.confidence:g}% confidence"
    if found.assumes and found.assumes.startswith("approximate"):
        lead = "Estimated:" if solved else lead
        claim += ". That is approximate without --marginal-range"
    return f"{lead} {claim if solved else 'Still, ' + claim}."


def _bars(split: Split) -> Section:
    columns = {"Pays" if split.cost else "Gets": split.shares, "Alone": split.alone}
    known = {name: values for name, values in columns.items() if values is not None}
    longest = max(float(abs(values).max()) for values in known.values()) or 1.0
    charts = []
    for name, values in known.items():
        pairs = zip(told_apart(split.players[:_MOST_PLAYERS], 40), values.tolist(), strict=False)
        bars = [Bar(player, abs(x) / longest, _money(split, x)) for player, x in pairs]
        total = f"{_money(split, float((values * (split.counts or 1)).sum()))} in all"
        charts.append(Bars(name, total, colour(0), bars, faint=name == "Alone"))
    hidden = len(split.players) - _MOST_PLAYERS
    negative = any((values < 0).any() for values in known.values())
    intro = ["Bars show the size of an amount, whatever its sign."] * negative
    rest = f"{counted(hidden, 'more player')}, whom the table lists." * (hidden > 0)
    return Section("Shares" + " per user" * bool(split.counts), [BarCharts(charts)], intro, rest)


def _core(gains: Floats | None, split: Split) -> Iterator[Section]:
    """Draw a game of three, in the triangle of splits that leave nobody worse off than alone."""
    if gains is None:
        return
    alone = gains[[1, 2, 4]]
    if (surplus := gains[7] - alone.sum()) <= 1e-9 * abs(gains).max():
        nothing = "Cooperating leaves nothing over, so there is nothing to draw."
        yield Section("The core", intro=[nothing])
        return
    # The other two can secure so much that a player's part of the surplus cannot pass this.
    most = (gains[7] - gains[[6, 5, 3]] - alone) / surplus
    parts = ((-split.shares if split.cost else split.shares) - alone) / surplus
    dots = [parts @ _CORNERS] * bool(abs(parts).max() <= _FARTHEST)
    seen = np.vstack([[0, 0], [460, 320], *(dot + step for dot in dots for step in (-12, 12))])
    origin, whole = seen.min(axis=0), list(np.eye(3))

    def points(polygon: list[Floats]) -> list[tuple[float, float]]:
        return [(x, y) for x, y in (np.array(polygon) @ _CORNERS - origin).tolist()]

    marks: list[Stroke | Dot | Text] = [Stroke(points(whole), "faint", fill=0.08)]
    core = whole
    for i, name in enumerate(told_apart(split.players, 18)):
        core = _clipped(core, i, most[i] + 1e-9)
        if 0 <= most[i] < 1:
            line = [most[i] * whole[i] + (1 - most[i]) * whole[i - step] for step in (1, 2)]
            marks.append(Stroke(points(line), "muted", dashed=True))
        x, y = _LABELS[i] - origin
        marks.append(Text(x, y, fitted(name, 11), colour(i), size=14, bold=True))
    marks += [Stroke(points(core), "good", 3, fill=0.3)] if core else []
    marks += [Dot(x - origin[0], y - origin[1], 5) for x, y in dots]
    intro = [
        "Each point is a split that leaves nobody worse off than alone. At a corner, that player "
        "has the whole benefit of cooperating. Between a dashed line and its corner, the other two "
        "would leave. ",
        "The stable splits are green. " if core else "No point is stable. ",
        "The dot is this split." if dots else "This split lies far outside.",
    ]
    width, height = np.ptp(seen, axis=0).tolist()
    drawing = Drawing(width, height, marks, "The splits among three players")
    yield Section("The core", [drawing], intro)


def _clipped(polygon: list[Floats], player: int, most: float) -> list[Floats]:
    kept = []
    for start, end in zip(polygon, polygon[1:] + polygon[:1], strict=True):
        if start[player] <= most:
            kept.append(start)
        if (start[player] <= most) != (end[player] <= most):
            kept.append(start + (end - start) * (most - start[player]) / (end - start)[player])
    return kept
