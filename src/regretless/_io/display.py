"""Numbers and labels written for people."""

import math
import re
import unicodedata
from collections.abc import Sequence
from itertools import zip_longest

TRACE = 5e-5
"""A probability that two decimals of a percentage would show as 0."""

_LONGEST_LABEL = 120
_UNSHOWABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]")


def percent(probability: float) -> str:
    """Write two decimals, or more if those would show a mixed action as never or always played."""
    if 0 < probability < TRACE:
        return f"{100 * probability:.2g}%"
    rest = 100 * (1 - probability)
    decimals = 1 - math.floor(math.log10(rest)) if 0 < rest < 5e-3 else 2
    return f"{100 * probability:.{decimals}f}%"


def brief_percent(probability: float) -> str:
    """Write a probability in few characters, yet never a mixed action as 0% or 100%.

    >>> brief_percent(1e-12), brief_percent(0.25), brief_percent(1 - 1e-12)
    ('<0.01%', '25.00%', '>99.99%')
    """
    if 0 < probability < TRACE:
        return "<0.01%"
    return ">99.99%" if 0 < 1 - probability < TRACE else percent(probability)


def amount(payoff: float, spread: float) -> str:
    """Write six digits, and more where a large offset would swallow them."""
    if abs(payoff) <= 1e-14 * spread or not payoff:
        return "0"
    extra = math.log10(abs(payoff)) - math.log10(spread) if spread else 9
    whole = len(f"{abs(payoff):.0f}") if abs(payoff) < 1e16 else 0
    return f"{payoff:.{min(max(6 + int(extra), 6, whole), 17)}g}"


def figure(amount: float) -> str:
    """Write six digits with thousands separators, or the whole of a large amount."""
    return f"{amount:,.0f}" if 1e5 <= abs(amount) < 1e15 else f"{amount + 0.0:,.6g}"


def visible(text: str) -> str:
    r"""Spell out the characters that a terminal or a browser would drop or act on.

    >>> print(visible("a\x00b\n"))
    a\x00b\n
    """
    return _UNSHOWABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def shortened(text: str, most: int = _LONGEST_LABEL) -> str:
    """Cut out the middle, because long labels often differ only at one end.

    >>> shortened("check raise call", 9)
    'chec…call'
    """
    if len(text) <= most:
        return text
    return f"{text[: most // 2]}…{text[len(text) - (most - 1) // 2 :]}"


def told_apart(labels: Sequence[str], most: int) -> list[str]:
    """Shorten labels that stand together, keeping the parts in which they differ.

    >>> told_apart(["[Round 1][Card: K][Pot: 2]", "[Round 1][Card: Q][Pot: 2]", "fold"], 9)
    ['…K…', '…Q…', 'fold']
    >>> told_apart(["[Round 1][Card: K][Pot: 2]", "[Round 1][Card: Q][Pot: 2]"], 12)
    ['…[Card: K]…', '…[Card: Q]…']
    """
    words = {label: re.findall(r"\w+|\W", label) for label in labels if len(label) > most}
    if len(words) < 2:
        return [shortened(label, most) for label in labels]
    cuts = {label: shortened(label, most) for label in words}
    if len(set(cuts.values())) < len(cuts):
        if max(map(len, (fields := _telling_fields(list(words))).values())) <= most:
            return [fields.get(label, label) for label in labels]
        same = [len(set(own)) == 1 for own in zip(*words.values(), strict=False)]
        for label, own in words.items():
            kept = "".join(
                w if at >= len(same) or not same[at] else "…" for at, w in enumerate(own)
            )
            cuts[label] = shortened(re.sub("…+", "…", kept), most)
    return [cuts.get(label, label) for label in labels]


def _telling_fields(labels: Sequence[str]) -> dict[str, str]:
    """Keep each field, such as "[Card: K]", that tells more labels apart than those before it."""
    fields = [re.findall(r"\[[^][]*\]|[^[,;\n]+[,;\n]?|.", label, re.S) for label in labels]
    cuts = [""] * len(labels)
    for column in zip_longest(*fields, fillvalue=""):
        longer = list(map(str.__add__, cuts, column))
        cuts = longer if len(set(longer)) > len(set(cuts)) else [f"{cut}…" for cut in cuts]
    return {label: re.sub("…+", "…", cut) for label, cut in zip(labels, cuts, strict=True)}


def width(text: str) -> float:
    """Estimate a text's width in ems, generously, because the reader's font is unknown."""
    return sum(map(_character_width, text))


def fitted(text: str, ems: float) -> str:
    """Shorten a label for a drawing, where text cannot wrap."""
    text = visible(shortened(text))
    cuts = (shortened(text, most) for most in range(len(text), 1, -1))
    return next((cut for cut in cuts if width(cut) <= ems), text[:1])


def _character_width(character: str) -> float:
    if unicodedata.combining(character):
        return 0.0
    if character in " .,:;'|!ijlft()[]/-":
        return 0.38
    if character in "mwMW@%&#<>=+~^…" or not character.isascii():
        return 1.3 if unicodedata.category(character) == "So" else 1.0
    return 0.76 if character.isupper() else 0.62
