"""From the checkers' findings to answers and certificates."""

import math
from collections.abc import Sequence
from fractions import Fraction

from regretless._core.certificate import Certificate, Kind
from regretless._numerics.exact import round_up
from regretless.sharing._checkers import bundles, maximin
from regretless.sharing._goods.allocating import Draft
from regretless.sharing._goods.answers import Bundles, Division, MaximinShares
from regretless.sharing._goods.online import promised
from regretless.sharing._goods.points import Points
from regretless.sharing._goods.splitting import Splitter

MEASURES = {
    "maximin": "distance from the best maximin ratio",
    "nash_welfare": "fraction by which Nash welfare could rise",
    "online": "distance from the promised maximin ratio",
}
_SPLITS = "the search for better splits missed none"
_SEARCH = "the search for better allocations missed none"
_SOLVER = "the bounds of the HiGHS integer solver are right to 1e-6"


class Judge:
    """Verifies the splits as they stand, and measures allocations against them."""

    def __init__(self, points: Points, chores: bool, splitters: Sequence[Splitter]) -> None:
        self._points, self._chores = points, chores
        self._values, self._unit = points._whole(chores)
        self._splits = [splitter.parts for splitter in splitters]
        people, pairs = len(splitters), list(zip(self._values, splitters, strict=True))
        self._shares = [maximin.witnessed(row, each.parts, people) for row, each in pairs]
        self._counted = [maximin.counting_bound(row, people) for row in self._values]
        self._bounds = [
            min(c, each.bound) for c, each in zip(self._counted, splitters, strict=True)
        ]
        self._assumed = [_SPLITS] * (self._bounds != self._counted)
        self.shares_known = self._shares == self._bounds

    def _in_points(self, value: int) -> float:
        return abs(value / self._unit)

    def _named(self, parts: maximin.Parts) -> Bundles:
        return tuple(tuple(self._points.items[j] for j in sorted(part)) for part in parts)

    def shares(self) -> tuple[MaximinShares, Certificate]:
        """Return the shares, with the widest gap between a split and its bound."""
        pairs = list(zip(self._shares, self._bounds, strict=True))
        ends = [list(map(self._in_points, pair)) for pair in pairs]
        solution = MaximinShares(
            people=self._points.people,
            items=self._points.items,
            chores=self._chores,
            maximin_shares=tuple(map(self._in_points, self._shares)),
            share_lower_bounds=tuple(map(min, ends)),
            share_upper_bounds=tuple(map(max, ends)),
            splits=tuple(map(self._named, self._splits)),
        )
        gap = round_up(Fraction(max(bound - share for share, bound in pairs), abs(self._unit)))
        assumes = "; ".join(self._assumed) or None
        return solution, Certificate("error in any maximin share", gap, "exact", None, assumes)

    def division(
        self, rule: str, owners: Sequence[int], draft: Draft
    ) -> tuple[Division, Certificate]:
        """Measure an allocation, using the draft only for its evidence on the optimum."""
        people = range(len(self._values))
        parts = [[j for j, owner in enumerate(owners) if owner == i] for i in people]
        worth = bundles.worth_table(self._values, parts)
        own = [worth[i][i] for i in people]
        envies = bundles.envies(self._values, parts)
        ratio = bundles.worst_ratio(own, self._bounds)
        served, product = bundles.nash_score(own)
        welfare = math.exp(math.log(product) / served - math.log(self._unit)) if served else 0.0
        guarantee = promised(len(people), self._chores) if rule == "online" else None
        best = None
        if rule == "nash_welfare":
            certificate = self._nash(own, draft)
        elif rule == "online":
            certificate = self._online(own, guarantee)
        else:
            best, certificate = self._maximin(ratio, draft)
        solution = Division(
            **vars(self.shares()[0]),
            rule=rule,
            bundles=self._named(parts),
            values=tuple(map(self._in_points, own)),
            ratios=tuple(abs(u / s) if s else None for u, s in zip(own, self._bounds, strict=True)),
            ratio=_size(ratio),
            best_ratio=_size(best),
            guarantee=_size(guarantee),
            nash_welfare=None if self._chores else welfare,
            envy=tuple(
                tuple(self._in_points(max(w - own[i], 0)) for w in worth[i]) for i in people
            ),
            envy_free=not envies,
            envy_free_up_to_one=all(mild for *_, mild in envies),
        )
        return solution, certificate

    def _certificate(self, rule: str, bound: float, draft: Draft, trusts: bool) -> Certificate:
        assumed = self._assumed + ([_SEARCH] + [_SOLVER] * draft.by_solver) * trusts
        rounded = (trusts and draft.by_solver) or (rule == "nash_welfare" and bound > 0)
        kind: Kind = "numerical" if rounded else "exact"
        return Certificate(MEASURES[rule], bound, kind, None, "; ".join(assumed) or None)

    def _maximin(self, ratio: Fraction | None, draft: Draft) -> tuple[Fraction | None, Certificate]:
        if ratio is None:
            return None, self._certificate("maximin", 0.0, draft, draft.by_solver)
        best = bundles.ratio_ceiling(self._values, self._shares, self._weights(draft))
        trusts = draft.by_solver
        if draft.claimed is not None and ratio <= draft.claimed < best:
            best, trusts = draft.claimed, True
        return best, self._certificate("maximin", round_up(best - ratio), draft, trusts)

    def _weights(self, draft: Draft) -> list[int]:
        totals = [abs(sum(row)) or 1 for row in self._values]
        return draft.weights or [(max(totals) << 30) // total for total in totals]

    def _nash(self, own: Sequence[int], draft: Draft) -> Certificate:
        served, product = bundles.nash_score(own)
        most, best = bundles.nash_ceiling(self._values, own, self._weights(draft))
        if served < most:
            return Certificate(MEASURES["nash_welfare"], None, "none")
        trusts = False
        if draft.claimed is not None and product <= draft.claimed < best:
            best, trusts = draft.claimed, True
        return self._certificate(
            "nash_welfare", bundles.mean_gain(product, best, most), draft, trusts
        )

    def _online(self, own: Sequence[int], guarantee: Fraction | None) -> Certificate:
        if guarantee is None:
            return Certificate(MEASURES["online"], None, "none")
        wanted = -guarantee if self._chores else guarantee
        ratio = bundles.worst_ratio(own, self._bounds)
        gap = 0.0 if ratio is None else round_up(max(wanted - ratio, Fraction(0)))
        return Certificate(MEASURES["online"], gap, "exact", None, "; ".join(self._assumed) or None)


def _size(ratio: Fraction | None) -> float | None:
    return None if ratio is None else float(abs(ratio))
