"""Splits made elsewhere: in Python, as our JSON, or as a table of `player,share`."""

import json
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Any, NamedTuple

import numpy as np

from regretless._core.errors import InputError
from regretless._io.labels import Names, listed, quoted
from regretless._io.numbers import read_numbers
from regretless._io.reading import read_table
from regretless._io.source import PathName, Source, open_source
from regretless._io.spelling import looks_numeric
from regretless._io.totals import without_totals
from regretless._numerics.arrays import Floats

_COARSEST_ROUNDING = 0.005


class Written(NamedTuple):
    """An answer from a file."""

    shares: Any
    question: str | None = None
    rounding: float = 0.0


def in_order(answer: Any, players: Sequence[str]) -> Floats:
    """Return a finite share per player, from a result, its JSON, a mapping or a list."""
    answer = getattr(answer, "solution", answer)
    answer = answer.to_dict() if hasattr(answer, "_rows") else answer
    answer = answer.get("solution", answer) if isinstance(answer, Mapping) else answer
    pairs = list(answer.items()) if hasattr(answer, "items") else None
    try:
        if isinstance(answer, Mapping) and np.ndim(answer.get("shares", 0)):
            pairs = list(zip(answer.get("players", players), answer["shares"], strict=True))
        shares = np.array(answer if pairs is None else _by_name(pairs, players), dtype=float)
    except InputError:
        raise
    except (TypeError, ValueError, OverflowError):
        shares = np.zeros(0)
    if shares.shape != (len(players),) or not (abs(shares) <= 1e150).all():
        raise InputError(f"The answer must have a finite share for each of {listed(players)}.")
    return shares


def _by_name(pairs: list[tuple[Any, Any]], players: Sequence[str]) -> list[Any]:
    names, shares = Names(players), {}
    for name, share in pairs:
        if (place := names.find(str(name))) is None:
            raise InputError(f"{quoted(str(name))} is not one of {listed(players)}.")
        if place in shares:
            raise InputError(f"{quoted(players[place])} has two shares. Remove one.")
        shares[place] = share
    if absent := [player for place, player in enumerate(players) if place not in shares]:
        raise InputError(f"The answer has no share for {listed(absent)}.")
    return [shares[place] for place in range(len(players))]


def read_shares(path: PathName, players: Sequence[str], decimal: str | None = None) -> Written:
    """Read an answer, and from its digits how far it may have been rounded."""
    source = open_source(path)
    is_json = source.opening.startswith(("{", "["))
    given, question = (
        _from_json(source) if is_json else (_from_table(source, players, decimal), None)
    )
    try:
        shares = in_order(given, players)
    except InputError as error:
        raise InputError(f"{source.name}: {error}") from None
    last_digit = min(int(Decimal(repr(x)).normalize().as_tuple().exponent) for x in shares.tolist())
    # Whole numbers that are small beside their unit were hardly meant as rounded.
    rounding = min(10.0 ** min(last_digit, 0) / 2, _COARSEST_ROUNDING * float(abs(shares).max()))
    return Written(shares, question, rounding)


def _from_json(source: Source) -> tuple[Any, str | None]:
    try:
        data = json.loads(source.text())
    except (ValueError, RecursionError) as error:
        raise InputError(f"{source.name} is not JSON, or was cut short: {error}.") from None
    question = data.get("question") if isinstance(data, dict) else None
    return data, question if isinstance(question, str) else None


def _from_table(source: Source, players: Sequence[str], decimal: str | None) -> Any:
    table, names = read_table(source), Names(players)
    if table.height == 2 and all(names.find(cell) is not None for cell in table.row(0)):
        return {
            "players": table.row(0),
            "shares": read_numbers([table[1:, :]], decimal)[0][0].floats[0],
        }
    if min(table.height, table.width) == 1:
        body = table[1:, :] if table.height > 1 and not looks_numeric(table.cells[0, 0]) else table
        if looks_numeric(body.cells[0, 0]):
            return read_numbers([body], decimal)[0][0].floats.ravel()
    who = table.find("player", "name", "person", "member") or 0
    column = table.find("share", "shares", "payment", "pays", "gets", "amount")
    column = (1 - min(who, 1)) % table.width if column is None else column
    body = table if looks_numeric(table.cells[0, column]) else table.below_header()
    body = body[:, [who, column]]
    body = (
        body if None not in map(names.find, body.column(0)) else without_totals(body, unnamed=False)
    )
    shares = read_numbers([body[:, 1:]], decimal)[0][0].floats.ravel()
    return {"players": body.column(0), "shares": shares}
