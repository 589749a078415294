"""Tolerant table reading and safe writing, for every area.

`source` opens a file, `reading` turns it into a `Table` of text that remembers where each cell
came from, and `numbers` and `values` interpret the cells. `writing` goes the other way.
"""
