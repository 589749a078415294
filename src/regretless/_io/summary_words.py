"""What a label claims about its row: "Grand total" a sum, "Row min" a minimum, "Ann" nothing.

A claim is only a hint, which `totals` tests against the numbers. A sum under a word that is not
listed here is found from its numbers alone.
"""

import re
import unicodedata
from collections.abc import Collection, Iterable
from typing import NamedTuple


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
