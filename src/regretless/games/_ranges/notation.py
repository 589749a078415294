"""Cards and ranges as poker players write them. A card's number is 4 * rank + suit."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import cache
from itertools import combinations, product
from typing import Any

from regretless._core.errors import InputError
from regretless._io.labels import quoted

RANKS, SUITS = "23456789TJQKA", "cdhs"
CARDS = tuple(rank + suit for rank in RANKS for suit in SUITS)

CLASSES = tuple(
    RANKS[max(row, column)]
    + RANKS[min(row, column)]
    + ("s" * (row > column) + "o" * (row < column))
    for row, column in product(range(12, -1, -1), repeat=2)
)
"""The usual grid, row by row: pairs on the diagonal, and suited hands above it."""

Hand = tuple[int, int]
"""The higher card first."""

_SYMBOLS = str.maketrans(
    "\u2663\u2666\u2665\u2660\u2667\u2662\u2661\u2664\u2013\u2014\u2212",
    "cdhscdhs---",
    "\ufe0f\ufe0e",
)
_CARD = re.compile(r"[2-9tjqka][cdhs]")
_CLASS = r"([2-9tjqka])([2-9tjqka])([so]?)"
_CLASSES = re.compile(rf"{_CLASS}(?:(\+)|-{_CLASS})?")
_CLIMBER = re.compile(r"(?:32|43|54|65|76|87|98|t9|jt|qj|kq|23|34|45|56|67|78|89|9t|tj|jq|qk)\+")
_WEIGHT = re.compile(r"((?:\d+\.?\d*|\.\d+)(?:e-\d+)?)(%?)")
_DECIMAL_COMMA = re.compile(r":\s*0,(\d+)(?![\w+:-])")
_EVERY_HAND = re.compile(r"\b(any\s+two(\s+cards)?|any2|random|all|xx)\b|^(100%|\*)$")
_PERCENT_BLOCK = re.compile(r"\[([\d.]+)]([^][]*)\[/[\d.]*]")
_SUITED_RUN = re.compile(r"(\w)([cdhs])(\w)([cdhs])(?:(\+)|-(\w)\2(\w)\4)")
_FORMS = "as in QQ, AKs, AJo, 55+, ATs+, JJ-22, A5s-A2s, AhKh, KQs:0.5 or any"


def _plain(text: str) -> str:
    return unicodedata.normalize("NFKC", text).translate(_SYMBOLS).casefold().strip()


def _number(card: str) -> int:
    return CARDS.index(card[0].upper() + card[1])


def cards_of(given: str | Iterable[str]) -> list[int]:
    """Read different cards.

    >>> [CARDS[card] for card in cards_of("Td9d, 10h")]
    ['Td', '9d', 'Th']
    """
    text = given if isinstance(given, str) else " ".join(map(str, given))
    cards: list[int] = []
    for word in re.findall(r"[^][\s,;]{1,2}", _plain(text).replace("10", "t")):
        if not _CARD.fullmatch(word):
            raise InputError(
                f"{quoted(word.capitalize())} is not a card. Write a rank from 2-9, T, J, Q, K, A "
                "and a suit from c, d, h, s, as in Td."
            )
        if _number(word) in cards:
            raise InputError(f"{word.capitalize()} appears twice. A deck has one of each card.")
        cards.append(_number(word))
    return cards


def range_of(given: str | Mapping[str, Any] | Iterable[str]) -> dict[Hand, float]:
    """Return each hand's weight. Where entries overlap, the narrower one decides.

    >>> weights = range_of("QQ+, AA:0.5, A5s-A4s")
    >>> len(weights), sum(weights.values())
    (26, 23.0)
    """
    if isinstance(given, Mapping):
        given = [f"{hands}:{weight}" for hands, weight in given.items()]
    text = _EVERY_HAND.sub(
        "any", _plain(given if isinstance(given, str) else ",".join(map(str, given)))
    )
    text = _PERCENT_BLOCK.sub(
        lambda block: re.sub(r"[^\s,;]+", rf"\g<0>:{block[1]}%", block[2]), text
    )
    text = re.sub(r"@([1-9][\d.]*)", r":\1%", text)  # @0.5 could mean a half, so it is refused.
    if comma := _DECIMAL_COMMA.search(text):
        raise InputError(
            f'"0,{comma[1]}" could be a weight, or 0 and then a hand. Write 0.{comma[1]} for the '
            "weight, or else put a space after the comma."
        )
    entries = [word for word in re.split(r"[\s,;]+", re.sub(r"\s*([-:])\s*", r"\1", text)) if word]
    found = _weights(entries, climbing=False)
    doubtful = [
        entry
        for entry in entries
        if _CLIMBER.match(re.sub("[cdhso]", "", entry.replace("10", "t")))
    ]
    if doubtful and found != _weights(entries, climbing=True):
        name = _shown(doubtful[0].partition("+")[0])
        raise InputError(
            f"{name}+ is {name} alone in some programs, and every higher connector too in others. "
            f"Write {name}, or a run as in AKs-T9s."
        )
    return found


def _shown(entry: str) -> str:
    hands, colon, weight = entry.partition(":")
    return re.sub(r"[tjqka]", lambda letter: letter[0].upper(), hands) + colon + weight


def _weights(entries: list[str], climbing: bool) -> dict[Hand, float]:
    parts = [(_hands(e.partition(":")[0], climbing), _weight(e), e) for e in dict.fromkeys(entries)]
    parts.sort(key=lambda part: -len(part[0]))
    found: dict[Hand, float] = {}
    for at, (hands, weight, entry) in enumerate(parts):
        if any(found[hand] != weight for hand in found.keys() & hands):
            for wider, other, earlier in parts[:at]:
                if other != weight and hands & wider and not hands < wider:
                    raise InputError(
                        f"{_shown(earlier)} and {_shown(entry)} give the same hands different "
                        "weights. Remove those hands from one of them."
                    )
        found.update(dict.fromkeys(hands, weight))
    return found


def _weight(entry: str) -> float:
    if ":" not in entry:
        return 1.0
    match = _WEIGHT.fullmatch(entry.partition(":")[2])
    if not match or (weight := float(match[1]) / (100 if match[2] else 1)) > 1:
        raise InputError(f"{quoted(_shown(entry))} needs a weight from 0 to 1, as in 0.5 or 50%.")
    return weight


@cache
def _class(high: int, low: int, kind: str) -> frozenset[Hand]:
    pairs = product(range(4 * high, 4 * high + 4), range(4 * low, 4 * low + 4))
    return frozenset((a, b) for a, b in pairs if a > b and kind != "so"[a % 4 == b % 4])


def _hands(entry: str, climbing: bool) -> frozenset[Hand]:
    """With `climbing`, a connector's + raises both of its cards."""
    if entry == "any":
        return frozenset(combinations(range(51, -1, -1), 2))
    text = entry.replace("10", "t")
    if len(cards := _CARD.findall(text)) == 2 and len(text) == 4 and cards[0] != cards[1]:
        return frozenset([(max(map(_number, cards)), min(map(_number, cards)))])
    if (run := _SUITED_RUN.fullmatch(text)) and run[1] != run[3]:
        suits = SUITS.index(run[2]), SUITS.index(run[4])
        order = 1 if RANKS.find(run[1].upper()) > RANKS.find(run[3].upper()) else -1
        ranks_alone = _hands(run[1] + run[3] + (run[5] or f"-{run[6]}{run[7]}"), climbing)
        return frozenset(
            hand for hand in ranks_alone if (hand[0] % 4, hand[1] % 4) == suits[::order]
        )
    if match := _CLASSES.fullmatch(text):
        a, b, kind, plus, c, d, other = match.groups()
        low, high = sorted(RANKS.index(rank.upper()) for rank in (a, b))
        end = sorted(RANKS.index(rank.upper()) for rank in (c or a, d or b))
        if plus:
            together = high == low or (climbing and high == low + 1)
            end = [12 - high + low, 12] if together else [high - 1, high]
        gap, kickers = high - low, range(min(low, end[0]), max(low, end[0]) + 1)
        ranks = []
        if end[1] - end[0] == gap:
            ranks = [(kicker + gap, kicker) for kicker in kickers]
        elif end[1] == high and high not in kickers:
            ranks = [(high, kicker) for kicker in kickers]
        if ranks and other in (None, kind) and (gap or not kind):
            return frozenset().union(*(_class(*pair, kind) for pair in ranks))
    raise InputError(f"{quoted(_shown(entry))} is not a hand or a run of hands, {_FORMS}.")


def class_of(name: str) -> str:
    """Return the cell of the grid that holds a hand such as AhKh."""
    return name[0] + name[2] + ("" if name[0] == name[2] else "so"[name[1] != name[3]])


def name_of(hand: Hand) -> str:
    return CARDS[hand[0]] + CARDS[hand[1]]
