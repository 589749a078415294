"""The two signs of a summary row, which `totals` weighs: its label and its numbers.

`claim_of` reads a label: "Grand total" claims a sum, "Row min" a minimum, "Ann" nothing. `match`
tests whether a row's numbers are that statistic of other rows, and how likely that is by chance.
"""

import math
import re
import unicodedata
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import NamedTuple

import numpy as np

from regretless._io.spelling import approximate
from regretless._io.table import Texts, filled, levels_of, variety_of
from regretless._numerics.arrays import Floats, Indices


class Claim(NamedTuple):
    """The statistics that a label may stand for, and how surely it does.

    `firm` is false if it could as well be a name, as "Max", "All" and "Total Energies" could.
    """

    statistics: tuple[str, ...]
    firm: bool


_WORDS = {
    Claim(("sum",), True): """total totals totale totali totales totaux totais totaal totalt sum
        sums summe somme gesamt gesamtsumme gesamtergebnis razem łącznie celkem součet összesen
        összeg yhteensä toplam ukupno skupaj итого итог всего сумма разом всього общо σύνολο
        المجموع مجموع الإجمالي कुल รวม \N{GREEK SMALL LETTER SIGMA} ∑
        合计 合計 总计 總計 小计 小計 総計 总和 总数 합계 총계 소계""",
    Claim(("sum", "mean"), True): "overall insgesamt ogółem 总体 全体 전체",
    Claim(("sum",), False): "tot ttl suma soma somma summa som spolu kokku jumlah tổng ergebnis",
    Claim(("sum", "mean"), False): "all combined aggregate pooled alle tous todos tutti все 全部",
    Claim(("mean",), True): """average averages avg mean means mittelwert durchschnitt moyenne
        promedio média gemiddelde średnia keskiarvo ortalama среднее 平均 평균""",
    Claim(("mean",), False): "media mittel",
    Claim(("median",), True): "median médiane mediana",
    Claim(("min",), True): "minimum minima mínimo minimo минимум 最小",
    Claim(("max",), True): "maximum maxima máximo massimo максимум 最大",
    Claim(("min",), False): "min",
    Claim(("max",), False): "max",
    Claim(("count",), True): "count anzahl",
    Claim(("std", "sample std"), False): "std sd stdev stddev",
    Claim(("min", "max"), True): "maximin minimax",
}
_CLAIMS = {word.casefold(): claim for claim, words in _WORDS.items() for word in words.split()}
_PREFIXES = ("grand", "sub", "sous", "zwischen", "row", "column", "col", "zeilen", "spalten")
_CLAIMS |= {
    prefix + word: Claim(claim.statistics, True)
    for word, claim in _CLAIMS.items()
    for prefix in _PREFIXES
}
_FILLERS = {*_PREFIXES, "of", "the", "for", "de", "général", "general", "geral", "weighted"}
_UNSPACED = re.compile("|".join(word for word in _CLAIMS if word[0] >= "\u3040"))
_LETTERS = {code: chr(code).lower() if chr(code).isalpha() else " " for code in range(128)}
_BYTE_LETTERS = "".join(_LETTERS.values()).encode().ljust(256)
_FEW_LABELS = 1000
_MOST_WORDS = 6
_WORD = re.compile(r"[^\s!-@\[-`{-~\u2010-\u2027]+")


def words_of(text: str) -> list[str]:
    """Split a text at spaces, digits and punctuation, in lower case."""
    if not text.isascii():
        text = _UNSPACED.sub(r" \g<0> ", unicodedata.normalize("NFKC", text))
    return _WORD.findall(text.casefold())


def any_claim(labels: Iterable[str]) -> bool:
    """Whether `claim_of` is worth calling on these labels. This is quick on millions."""
    text = " ".join(labels)
    words = text.translate(_LETTERS).split() if text.isascii() else words_of(text)
    return not _CLAIMS.keys().isdisjoint(words)


def claim_of(label: str, context: Collection[str] = ()) -> Claim | None:
    """Read a label. `context` has the words of the table's titles and of its other labels.

    >>> claim_of("Total claims", {"claim"}), claim_of("Max Planck")
    (Claim(statistics=('sum',), firm=True), None)
    """
    words = words_of(label)
    claims = [_CLAIMS[word] for word in words if word in _CLAIMS]
    if not claims or len(words) > _MOST_WORDS:
        return None
    # In "Overall mean" and "Total (all)" the more exact word counts.
    claim = min(claims, key=lambda own: (len(own.statistics), "sum" in own.statistics))
    rest = [word for word in words if word not in _CLAIMS and word not in _FILLERS]
    if all(any(form in context for form in (w, f"{w}s", w.removesuffix("s"))) for w in rest):
        qualified = any(word in _PREFIXES for word in words)
        return Claim(claim.statistics, qualified or any(own.firm for own in claims))
    return Claim(claim.statistics, False) if "sum" in claim.statistics else None


def may_be_summary(label: str) -> bool:
    """Whether a label may stand for a total or another statistic."""
    return claim_of(label) is not None


_STATISTICS: dict[str, Callable[[Floats], float]] = {
    "sum": np.sum,
    "mean": np.mean,
    "median": np.median,
    "min": np.min,
    "max": np.max,
    "count": len,
    "std": np.std,
    "sample std": lambda own: float(own.std(ddof=1)),
}
_NUMBER = re.compile(r"(?:[A-Z]{1,3}(?=[ $])|USD|EUR|GBP|CHF|JPY)?[\W\d]*\d[\W\deE]*(?:[A-Z]{3})?")
_PAIR = re.compile(r"[(\[{]?([^;|]+?)(?:[;|]|, |,(?=[^,]*[)\]}]$))([^;|]+?)[)\]}]?")
_OTHER_MARK = re.compile(r"\d,\d|(?<![\d.])[1-9]\d{0,2}\.\d{3}(?!\d)")
_MOST_DECIMALS = 9
_MOST_ROUNDING = 0.02
"""A number further than this share from a statistic is not a rounded form of it."""
_ENOUGH_ODDS = 1e12
_MOST_RATES = 3
"""How many more columns than add up may be averages. Beyond that the row is ordinary data."""
_SAMPLE = 31


@dataclass(frozen=True, eq=False)
class Measure:
    """The numbers of a column, with NaN for other cells. A column of pairs has two of these."""

    column: int
    values: Floats

    @cached_property
    def unit(self) -> float:
        """The place of the last printed digit, such as 0.01."""
        return _unit(self.values[np.isfinite(self.values)])


def _unit(values: Floats) -> float:
    exact = (p for p in range(_MOST_DECIMALS) if (values.round(p) == values).all())
    return 10.0 ** -next(exact, _MOST_DECIMALS)


class Grid:
    """Cells that are parsed a column at a time, since most tests fail on the first columns.

    `labels`, if given, stand before the cells as column 0. The cells may be ASCII bytes.
    """

    def __init__(self, cells: Texts, mark: str, labels: Texts | None = None) -> None:
        self._cells, self._labels, self.mark = cells, labels, mark
        self.width = int(cells.shape[1]) + (labels is not None)
        self.fits_other_mark = False
        self._floats: dict[int, Floats | None] = {}
        self._variety: dict[int, int] = {}
        self._levels: dict[int, tuple[list[str], Indices]] = {}
        self._measures: dict[int, list[Measure]] = {}

    def _column(self, column: int) -> Texts:
        if self._labels is None:
            return self._cells[:, column]
        return self._cells[:, column - 1] if column else self._labels

    def text(self, row: int, column: int) -> str:
        """Return one cell."""
        cell = self._column(column)[row]
        return cell.decode() if isinstance(cell, bytes) else str(cell)

    def floats(self, column: int) -> Floats | None:
        """Return the column if it holds nothing but plain numbers."""
        if column not in self._floats:
            cells = self._column(column)
            try:
                cells[:1].astype(float)  # Most columns of text fail at once.
                if cells.dtype.kind == "S" and 4 * self.variety(column) < len(cells):
                    texts, codes = self.levels(column)
                    self._floats[column] = np.array(list(map(float, texts)))[codes]
                else:
                    self._floats[column] = cells.astype(float)
            except ValueError:
                self._floats[column] = None
        return self._floats[column]

    def variety(self, column: int) -> int:
        """Count a column's distinct texts, without making strings of a million ids."""
        if column not in self._variety:
            cells = self._column(column)
            quick = cells.dtype.kind == "S"
            self._variety[column] = variety_of(cells) if quick else len(self.levels(column)[0])
        return self._variety[column]

    def has_blank(self, column: int) -> bool:
        """Whether some cell of a column is empty."""
        return not filled(self._column(column)).all()

    def may_claim(self, column: int) -> bool:
        """Whether some cell of a column has a word that `claim_of` knows."""
        cells = self._column(column)
        if cells.dtype.kind != "S" or self.variety(column) <= _FEW_LABELS:
            return any_claim(self.levels(column)[0])
        # Ids and times are nearly all alike once only their letters are left.
        letters = np.frombuffer(cells.tobytes().translate(_BYTE_LETTERS), cells.dtype)
        return any_claim(levels_of(letters)[0])

    def levels(self, column: int) -> tuple[list[str], Indices]:
        """Return a column's distinct texts, and each row's place among them."""
        if column not in self._levels:
            self._levels[column] = levels_of(self._column(column))
        return self._levels[column]

    def measures_of(self, column: int) -> list[Measure]:
        """Return a column's numbers; none if it is a column of text."""
        if column not in self._measures:
            self._measures[column] = [Measure(column, own) for own in self._parsed(column)]
        return self._measures[column]

    def measures(self) -> Iterator[Measure]:
        """Yield the numbers of all columns."""
        return (each for column in range(self.width) for each in self.measures_of(column))

    def _parsed(self, column: int) -> list[Floats]:
        if column == 0 and self._labels is not None:
            return []
        if self.mark == "point" and (values := self.floats(column)) is not None:
            if (abs(values) < 1000).all() and _unit(values) >= 0.001:
                self.fits_other_mark |= bool(_OTHER_MARK.search(" ".join(self.levels(column)[0])))
            return [np.where(np.isfinite(values), values, np.nan)]
        rows = np.flatnonzero(filled(self._column(column)))
        sample = [self.text(row, column) for row in rows[:: 1 + len(rows) // _SAMPLE]]
        if not any(map(_numbers_in, sample, repeat(self.mark))):
            self.fits_other_mark |= any(map(_OTHER_MARK.search, sample))
            return []
        texts, codes = self.levels(column)
        parsed = np.full((2, len(texts)), np.nan)
        for place, text in enumerate(texts):
            found = _numbers_in(text, self.mark)
            parsed[: len(found), place] = found
            self.fits_other_mark |= bool(_OTHER_MARK.search(text))
        worded = np.array([any(map(str.isalpha, text)) for text in texts]) & np.isnan(parsed[0])
        numbers = np.isfinite(parsed)[:, codes].sum(axis=1)
        return list(parsed[(numbers > 0) & (numbers >= worded[codes].sum())][:, codes])


def _numbers_in(text: str, mark: str) -> list[float]:
    """Return a cell's number, or the two of a pair such as "3, 1"; none for other text."""
    if not _NUMBER.fullmatch(text):
        return []
    halves = pair.groups() if (pair := _PAIR.fullmatch(text)) else [text]
    found = [approximate(half, mark) for half in halves]
    return [] if any(map(math.isnan, found)) else found


class Match(NamedTuple):
    """How well a row fits a statistic of other rows.

    `columns` counts those in which the fit says something, and `odds` estimates how many rows of
    such numbers it takes for one to fit by chance. `terms` is the most nonzero terms of a
    column (2 if they are all alike), and `largest` the row's largest number.
    """

    columns: int
    odds: float
    terms: int
    largest: float


def match(
    grid: Grid, row: int, members: Indices, statistic: str, ignored: Collection[int], named: bool
) -> Match | None:
    """Test every number of a row, except in the `ignored` columns.

    Rates and constants cannot be added, so beside sums there may be averages. If the row is not
    firmly `named` as a summary, such averages must be exact.
    """
    fitting: list[Floats] = []
    others: list[tuple[float, Floats]] = []
    shapes: set[bytes] = set()
    odds, terms, largest = 1.0, 0, 0.0
    for measure in grid.measures():
        value = float(measure.values[row])
        if math.isnan(value) or measure.column in ignored:
            continue
        column = measure.values[members]
        own = column[np.isfinite(column)]
        if not own.size:
            continue
        if _fits(value, own, statistic, measure.unit):
            fitting.append(column)
            largest = max(largest, abs(value))
            telling = value and np.count_nonzero(own) > 1 if statistic == "sum" else np.ptp(own)
            # Columns in proportion to each other fit or fail together, and so count once.
            if telling and (shape := (own / abs(own).max()).round(9).tobytes()) not in shapes:
                shapes.add(shape)
                terms = max(terms, int(np.count_nonzero(own)) if np.ptp(own) else 2)
                odds = min(odds * _odds(value, own, statistic, measure.unit), _ENOUGH_ODDS)
        elif statistic in ("sum", "mean") and own.min() <= value <= own.max():
            others.append((value, column))
            if len(others) > len(fitting) + _MOST_RATES:
                return None
        elif not (named and statistic == "sum" and value == len(members)):
            return None
    weights = fitting if statistic == "sum" else [column for _, column in others]
    for value, column in others:
        constant = np.nanmin(column) == np.nanmax(column)
        if constant and not named and len(shapes) < 2:
            return None
        rate = named and statistic == "sum" and _unit(column[np.isfinite(column)]) < 1
        if not (constant or rate or _is_average(value, column, weights)):
            return None
    return Match(len(shapes), odds, terms, largest) if fitting else None


def _fits(value: float, own: Floats, statistic: str, unit: float) -> bool:
    """Each of n printed terms and their sum may be off by half a unit; whole numbers are not."""
    slack = 0.0
    if statistic == "sum" and (unit < 1 or value == 100):
        slack = unit * (len(own) + 1) / 2
    elif statistic in ("mean", "median", "std", "sample std"):
        slack = (_unit(np.array([value])) + unit * (unit < 1)) / 2
    return _near(value, float(_STATISTICS[statistic](own)), slack, float(abs(own).max()))


def _near(value: float, expected: float, slack: float, scale: float) -> bool:
    return abs(value - expected) <= min(slack, _MOST_ROUNDING * abs(value)) + 1e-12 * scale


def _is_average(value: float, column: Floats, weights: list[Floats]) -> bool:
    held = np.isfinite(column)
    slack = _unit(np.append(column[held], value))
    for weight in (np.ones(len(column)), *weights[:8]):
        total = float(np.nansum(weight[held]))
        if total and _near(value, float(np.nansum(weight * column)) / total, slack, abs(value)):
            return True
    return False


def _odds(value: float, own: Floats, statistic: str, unit: float) -> float:
    """Count the values that such round numbers allow: 100 + 200 is one of 3 multiples of 100."""
    steps = np.round(np.minimum(abs(np.append(own, value)) / unit, 1e15)).astype(np.int64)
    step = max(int(np.gcd.reduce(steps)), 1)
    if statistic != "sum":
        return float(np.ptp(own)) / unit / step + 1
    rounded = abs(own.sum() - value) > unit / 4
    return float(steps[:-1].sum(dtype=float)) / step / (len(own) + 2 if rounded else 1)
