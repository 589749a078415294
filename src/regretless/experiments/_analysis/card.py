"""What a scorecard is to show, read from the words in which users ask for it."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Literal, Self

from regretless._core.errors import InputError, number
from regretless._io.labels import quoted
from regretless._io.options import flag
from regretless._io.spelling import BadNumber, parse_number

Several = str | Iterable[str] | None
Finder = Callable[[str], str | None]
"""Returns a column's name as the data spell it, or None if there is no such column."""

MOST_METRICS = 200
_CALL = re.compile(r"(sum|mean|any|median|p\d\d?(?:\.\d+)?) ?\((.+)\)", re.I | re.S)
_GUARD = re.compile(r"(.+): ?(min|max)(?: ?: ?([^:%]+)(%?))?", re.I | re.S)


@dataclass(frozen=True)
class Measure:
    """One metric: `column` over `per`, a function of it, or its quantile at `level`.

    A quantile is of single values, or `of_totals` by unit. A guardrail has a `sign`, 1 if higher
    is better, and perhaps a `margin`.
    """

    name: str
    column: str
    kind: Literal["plain", "ratio", "sum", "mean", "any", "quantile"] = "plain"
    per: str = ""
    level: float = 0.0
    of_totals: bool = False
    sign: int = 0
    margin: float | None = None
    relative: bool = False

    @property
    def formula(self) -> str:
        """The metric in full, as it could be asked for."""
        if self.kind in ("plain", "ratio"):
            return self.column + f"/{self.per}" * bool(self.per)
        inner = f"sum({self.column})" if self.of_totals else self.column
        return f"{f'p{100 * self.level:g}' if self.level else self.kind}({inner})"

    @classmethod
    def parsed(cls, text: str, find: Finder) -> Self:
        """Read C, C/D, or a function such as p95(C). A column's own name comes first."""
        if column := find(text):
            return cls(text, column)
        if call := _CALL.fullmatch(text.strip()):
            kind, inner = call[1].lower(), cls.parsed(call[2].strip(), find)
            if kind in ("sum", "mean", "any") and inner.kind == "plain":
                return cls(text, inner.column, kind)  # type: ignore[arg-type]
            if kind not in ("sum", "mean", "any") and inner.kind in ("plain", "sum"):
                level = 50 if kind == "median" else float(kind[1:])
                level = number("A percentile", level, 0, above=True) / 100
                return cls(text, inner.column, "quantile", "", level, inner.kind == "sum")
        for slash in re.finditer("/", text):
            column, per = find(text[: slash.start()].strip()), find(text[slash.end() :].strip())
            if column and per:
                return cls(text, column, "ratio", per)
        return cls(text, text)  # Looking it up will list what there is.

    @classmethod
    def guarding(cls, text: str, find: Finder) -> Self:
        """Read a metric with its direction and margin, as in errors:min:2%."""
        if (found := _GUARD.fullmatch(text.strip())) is None:
            raise InputError(
                f"{flag('guardrail')} {quoted(text)}: write C:min if lower is better, or C:max if "
                "higher is. A margin may follow, as in errors:min:0.01 or revenue:max:2%."
            )
        try:
            margin = found[3] and number("A margin", parse_number(found[3].strip()).value, 0)
        except BadNumber:
            raise InputError(
                f"{flag('guardrail')} {quoted(text)}: the margin is no number."
            ) from None
        return replace(
            cls.parsed(found[1].strip(), find),
            sign=1 if found[2].lower() == "max" else -1,
            margin=None if found[3] is None else float(margin) / (100 if found[4] else 1),
            relative=bool(found[4]),
        )


@dataclass(frozen=True)
class Card:
    """The metrics, of which the first decides; and what else is asked. `cap` is a percentile."""

    metrics: tuple[Measure, ...]
    guardrails: tuple[Measure, ...] = ()
    covariates: tuple[str, ...] = ()
    segment: str | None = None
    cap: float | None = None

    @classmethod
    def parsed(
        cls,
        metrics: Several,
        guardrails: Several,
        covariates: Several,
        segment: str | None,
        cap: float | None,
        find: Finder,
    ) -> Self:
        """Validate what a user has asked for."""
        card = cls(
            tuple(Measure.parsed(text, find) for text in several(metrics)),
            tuple(Measure.guarding(text, find) for text in several(guardrails)),
            tuple(dict.fromkeys(several(covariates))),
            segment or None,
            None if cap is None else number("The cap, a percentile,", cap, 50, 100),
        )
        if len(card.measures) + len(card.covariates) > MOST_METRICS:
            raise InputError(f"There can be at most {MOST_METRICS} metrics and covariates.")
        for group in card.metrics, card.guardrails:
            for at, own in enumerate(group):
                if own.formula in (other.formula for other in group[:at]):
                    raise InputError(f"{quoted(own.name)} is named twice. Leave one out.")
        return card

    @property
    def measures(self) -> tuple[Measure, ...]:
        """The metrics and the guardrails."""
        return self.metrics + self.guardrails

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that those are made of."""
        names = (name for own in self.measures for name in (own.column, own.per))
        return tuple(dict.fromkeys(filter(None, names)))

    @property
    def is_direct(self) -> bool:
        """Whether the deciding metric is a column as it stands, as an exact sequence needs."""
        return self.metrics[0].kind == "plain" and not self.covariates and self.cap is None

    @property
    def is_bare(self) -> bool:
        """Whether nothing else is asked."""
        return self.is_direct and len(self.measures) == 1 and self.segment is None

    @property
    def share(self) -> float:
        """The deciding metric's part of the error rate. The others split the rest."""
        return 1.0 if len(self.measures) == 1 else 0.5

    def over(self, per: str | None) -> Self:
        """Divide the metrics that are bare columns by `per`; if None, take each unit's total.

        Guardrails stay as they are: latency per view would fall as views rose.
        """

        def divided(own: Measure) -> Measure:
            if own.kind != "plain" or own.column == per:
                return own
            return replace(own, kind="ratio", per=per) if per else replace(own, kind="sum")

        return replace(self, metrics=tuple(map(divided, self.metrics)))


def several(given: Several) -> list[str]:
    """Return one name, or any number of them, as a list."""
    if isinstance(given, str) or not isinstance(given, Iterable):
        given = [] if given is None else [given]
    return [str(name) for name in given if str(name)]
