"""Complete orders in the format of PrefLib (soc, and toc with ties)."""

import re

from regretless._core.errors import InputError
from regretless._io.labels import quoted
from regretless._io.options import require_cells
from regretless._io.reading import PREFLIB
from regretless._io.source import Source
from regretless.sharing._goods.points import Points

_NAME = re.compile(r"# *ALTERNATIVE NAME (\d+) *:(.*)")
_TYPE = re.compile(r"# *DATA TYPE *: *(\w+)")
_PLACE = r"(?:\d{1,9}|\{\d{1,9}(?:,\d{1,9})*\})"
_ORDER = re.compile(rf"(\d{{1,9}}):({_PLACE}(?:,{_PLACE})*)")


def holds_orders(source: Source) -> bool:
    """Whether this is a PrefLib file in which every voter ranks every item."""
    stated = _TYPE.search(source.opening)
    kind = stated[1] if stated and re.match(PREFLIB, source.opening) else source.suffix[1:]
    return kind in ("soc", "toc")


def read_orders(source: Source) -> Points:
    """Return each voter's rank for each item. A line "3: 2,{1,4}" stands for three voters."""
    names: dict[int, str] = {}
    items: list[int] = []
    rows: list[list[int]] = []
    for number, line in enumerate(map(str.strip, source.lines()), start=1):
        where = f"{source.name}, line {number}"
        if named := _NAME.fullmatch(line):
            names[int(named[1][:9])] = named[2].strip()
        if not line or line.startswith("#"):
            continue
        if not (order := _ORDER.fullmatch("".join(line.split()))):
            raise InputError(f'{where}: found {quoted(line)}. A PrefLib order is like "3: 2,1,4".')
        places = enumerate(re.findall(_PLACE, order[2]), start=1)
        ranked = sorted((int(x), rank) for rank, tied in places for x in re.findall(r"\d+", tied))
        items = items or sorted({*names, *dict(ranked)})
        if [item for item, _ in ranked] != items:
            raise InputError(f"{where}: a PrefLib order must rank each of {len(items)} items once.")
        require_cells(where, (len(rows) + int(order[1])) * len(items), source.max_cells)
        rows += [[rank for _, rank in ranked]] * int(order[1])
    if not rows:
        raise InputError(f"{source.name}: this PrefLib file holds no orders. Add them.")
    people = [f"voter {place}" for place in range(1, len(rows) + 1)]
    points = Points(rows, people=people, items=[names.get(item) or item for item in items])
    return points._noting("Read PrefLib orders. Voters are numbered as they are listed.")
