"""The checkers' findings on a proposal, in the user's terms."""

from bisect import bisect_left
from dataclasses import replace

from regretless._core.certificate import Certificate
from regretless._core.run import Verdict
from regretless._numerics.arrays import Floats, frozen
from regretless.sharing._checkers import noisy
from regretless.sharing._coalitions.masks import members
from regretless.sharing._expected.methods import Proposal, Task, bound
from regretless.sharing._expected.sources import Declared
from regretless.sharing._split import Complaint, Split, WeightedGroup, around

MEASURE = "any group's expected gain from leaving"


def judge(task: Task, declared: Declared, assumes: str, proposal: Proposal) -> Verdict[Split]:
    """Pass a split whose bound meets the tolerance, and end a search shown to be in vain."""
    evidence, shares = task.evidence, proposal.shares
    most, least = bound(task, evidence, shares), noisy.sure_gain(evidence, shares)
    split = _estimated(evidence, declared, shares)
    newest = -float(evidence.counts.sum())
    if least > most:  # Only a bound that rests on convexity can be contradicted.
        found = Certificate(MEASURE, None, "none")
        return Verdict(replace(split, stable=False), found, False, newest, final=True)
    hopeless = False
    if not most:
        split = replace(split, stable=True, core_empty=False)
    elif proposal.level and (proved := noisy.emptiness(evidence, proposal.level)):
        values = declared.sign * noisy.easiest_game(evidence) + 0
        proof = tuple(
            WeightedGroup(members(mask, declared.names), float(values[mask]), float(weight))
            for mask, weight in sorted(zip(proposal.level.coalitions, proved[1], strict=True))
        )
        split = replace(split, stable=False, core_empty=True, proof=proof)
        hopeless = proved[0] > task.tol
    elif least > 0:
        split = replace(split, stable=False)
    found = Certificate(MEASURE, most, "statistical", evidence.confidence, assumes)
    return Verdict(split, found, proposal.ready and most <= task.tol, newest, final=hopeless)


def assumptions(declared: Declared, *, convex: bool, listed_total: bool) -> str:
    """Name what the samples cannot show."""
    parts = [f"independent samples from {declared.low:.15g} to {declared.high:.15g}"]
    if convex:
        change = "no more to the cost of" if declared.cost else "no less to"
        parts.append(f"a convex game, in which a player adds {change} a group as it grows")
    if declared.total is None:
        parts.append("any error in the sampled total is shared equally")
    elif listed_total:
        parts.append(f"the one value for everyone, {declared.total:.15g}, is exact")
    return "; ".join(parts)


def _estimated(evidence: noisy.Evidence, declared: Declared, shares: Floats) -> Split:
    sign, players, masks = declared.sign, evidence.players, evidence.masks
    received = noisy.received(evidence, shares)
    excess = evidence.means - received
    worst = int(excess[:-1].argmax())
    closest = Complaint(
        members(masks[worst], declared.names),
        float(sign * evidence.means[worst] + 0),
        float(sign * received[worst] + 0),
        float(excess[worst]),
    )
    singles = [bisect_left(masks, 1 << player) for player in range(players)]
    seen = all(masks[at] == 1 << bit and evidence.counts[at] for bit, at in enumerate(singles))
    paid, doubt = frozen(sign * shares + 0), evidence.radii()[-1] / players
    return Split(
        players=declared.names,
        shares=paid,
        cost=declared.cost,
        alone=frozen(sign * evidence.means[singles] + 0) if seen else None,
        closest=closest if evidence.counts[worst] else None,
        intervals=None if evidence.known else around(paid, doubt),
        n_samples=int(evidence.counts.sum()),
    )
