"""A split in words and tables, for the terminal and for the page."""

from fractions import Fraction

from regretless._core.certificate import format_bound
from regretless._core.result import Result
from regretless._io.display import amount
from regretless.sharing import Split

Table = tuple[list[str], list[list[str]]]

_KOHLBERG = "The checker applies Kohlberg's criterion, which only this one split meets."
_DEFINITION = "The checker works the shares out again from their definition."
MEANINGS = {
    "nucleolus": _KOHLBERG,
    "prenucleolus": _KOHLBERG,
    "least_core": "Weighted groups prove how much some group gains under every split.",
    "shapley": _DEFINITION,
    "banzhaf": _DEFINITION,
    "core": "The checker goes through every group.",
    "expected_core": "The bound allows for the noise in the samples.",
}
_MOST_MEMBERS = 12
_MOST_GROUPS = 30


def money(split: Split, value: float) -> str:
    """Write an amount at the precision that suits the split."""
    return amount(value, float(abs(split.shares).max()))


def group(split: Split, members: tuple[str, ...]) -> str:
    """Write a coalition, or for a large one who is not in it."""
    rest, inside = len(members) - _MOST_MEMBERS, set(members)
    if rest > 0 and 0 < len(split.players) - len(inside) <= _MOST_MEMBERS:
        return "everyone but " + ", ".join(p for p in split.players if p not in inside)
    return " + ".join(members[:_MOST_MEMBERS]) + f" + {rest:,} more" * (rest > 0)


def table(split: Split) -> Table:
    """Return the shares beside the values alone."""
    columns = {"Pays" if split.cost else "Gets": split.shares}
    if split.intervals is not None:
        columns["Give or take"] = (split.intervals[:, 1] - split.intervals[:, 0]) / 2
    if split.unscaled is not None:
        columns["Before scaling"] = split.unscaled
    if split.alone is not None:
        gain = split.shares - split.alone
        columns |= {
            "Alone": split.alone,
            "Saves" if split.cost else "Gains": -gain if split.cost else gain,
        }
    texts = ([money(split, x) for x in column.tolist()] for column in columns.values())
    return ["Player", *columns], list(map(list, zip(split.players, *texts, strict=True)))


def stability(split: Split) -> list[str]:
    """Say whether this split and any split is stable, and who is closest to leaving."""
    verdict = "This split is stable: no group would do better on its own." * bool(split.stable)
    if split.core_empty:
        verdict = "No split is stable."
    elif split.stable is False:
        verdict = "This split is not stable"
        verdict += "." if split.core_empty is None else ", but a stable one exists: the nucleolus."
    if (closest := split.closest) is not None:
        who, pays = group(split, closest.members), "paying" if split.cost else "getting"
        amounts = (
            f"{pays} {money(split, closest.share)} against {money(split, closest.value)} alone"
        )
        how = "gains most by" if split.stable is False else "is closest to"
        verdict += f" The group that {how} walking away is {who}, {amounts}."
    if split.n_samples is not None and verdict:
        verdict = f"Going by the samples: {verdict.strip()}"
    return [text for text in (verdict.strip(), _proof(split)) if text]


def _proof(split: Split) -> str:
    if not split.proof:
        return ""
    claimed = money(split, sum(claim.weight * claim.value for claim in split.proof))
    total = money(split, float(split.shares.sum()))
    fact = f"would pay only {claimed} on their own, but the bill is {total}"
    if not split.cost:
        fact = f"can claim {claimed} on their own, but there is only {total} to share"
    if not is_listable(split):
        return (
            f"{len(split.proof):,} large groups prove it, which the JSON lists with their weights. "
            f"So weighted they count every player exactly once, and they {fact}."
        )
    return (
        "These groups prove it. With these weights they count every player exactly once, "
        f"and they {fact}."
    )


def is_listable(split: Split) -> bool:
    """Whether there is a proof whose groups can be told apart in a table."""
    shown = split.proof[:_MOST_GROUPS]
    return 0 < len({group(split, each.members) for each in shown}) == len(shown)


def proof_table(split: Split) -> Table:
    """Return the groups that prove the core empty."""
    shown = split.proof[:_MOST_GROUPS]
    rows = [[group(split, c.members), _weight(c.weight), money(split, c.value)] for c in shown]
    if hidden := len(split.proof) - len(shown):
        rows.append([f"and {hidden:,} more", "", ""])
    return ["Group", "Weight", "Alone"], rows


def _weight(weight: float) -> str:
    simple = Fraction(weight).limit_denominator(1000)
    return str(simple) if float(simple) == weight else f"{weight:.6g}"


def promise(result: Result[Split]) -> str:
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
        claim += ". That is approximate: without --marginal-range, rare large gains may be missed"
    return f"{lead} {claim if solved else 'Still, ' + claim}."


def sampled_promise(result: Result[Split]) -> str:
    """Say what noisy samples guarantee."""
    found = result.certificate
    if found.bound is None or found.confidence is None:
        return (
            "This split is not certified: the samples show that the game is not convex, "
            "as this method needs. Use --method all_coalitions."
        )
    sure = f"{100 * found.confidence:.12g}% confidence"
    claim = f"no group expects to gain more than {format_bound(found.bound)} by leaving"
    if not found.bound:
        claim = "no group expects to gain by leaving"
    if result.solution.core_empty:
        claim = f"no stable split exists, and under this one {claim}"
    lead = "With"
    if result.status == "limit":
        lead = (
            "This split is not certified as stable: that takes more samples, if any split is. With"
        )
    return f"{lead} {sure}, {claim} (assuming {found.assumes})."
