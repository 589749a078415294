"""Tolerant table reading and safe writing, for every area.

A `read` function starts with `reading.table_of(given)`, or with `reading.open_table(given)` if
there must be a header. Both take a path or a pandas or Polars DataFrame, and return a `Table` of
text that remembers where each cell came from. One that also reads other formats opens the path
with `source.open_source`, looks at it, and hands the `Source` to the same two functions.

`totals` drops summary rows, and `numbers` interprets cells. `long` and `records` read logs and
JSON Lines piece by piece. `writing` and `saved` go the other way.
"""
