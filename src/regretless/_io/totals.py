"""Rows and columns that sum up the others and are not data themselves.

A row is skipped only if its label and all its numbers say the same thing. Where just one of the two
says "summary", and that is too much for a coincidence, reading stops.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations, islice
from typing import NamedTuple

import numpy as np

from regretless._io.labels import quoted
from regretless._io.options import flag
from regretless._io.spelling import looks_numeric
from regretless._io.summaries import Claim, Grid, Match, claim_of, match, words_of
from regretless._io.table import TEXT, Place, Table, Texts
from regretless._numerics.arrays import Flags, Indices

_LABEL_COLUMNS = 32
_KEY_COLUMNS = 6
_MOST_CANDIDATES = 8
_MOST_LABELS = 10_000
_BLANK = Claim(("sum",), False)
_UNCONFIRMED = "looks like a total, but could not be confirmed as a sum"
_EXTREMES = (("min",), ("max",))

# Bars for `Match.odds`. Textbook numbers are small and round, and add up by chance or by design:
# claims of 100, 200 and 300, or votes of 50, 49 and 1.
_UNLIKELY, _LAST_ROW, _FIRST_ROW, _ANYWHERE = 30, 100, 200, 10_000
_SMALL = 20


class _Group(NamedTuple):
    """Rows with one label, which stands in `column`. They are all summaries or all data."""

    rows: list[int]
    column: int
    claim: Claim


class _Doubt(NamedTuple):
    row: int
    column: int
    problem: str
    may_keep: bool = True


def without_totals(
    table: Table,
    *,
    columns_from: int | None = None,
    unnamed: bool = True,
    keep: bool | None = None,
    option: tuple[str, ...] = ("keep-all",),
) -> Table:
    """Drop the rows that are totals, subtotals or other statistics of the rest, with a note.

    Parameters
    ----------
    columns_from
        Drop such columns too, from this one on. Their labels are the header.
    unnamed
        Whether to stop at a sum under a label that is not known. Pass False where rows may well
        add up, as the values of coalitions do.
    keep, option
        Whether doubtful rows are data, and the flag by which the user says so. With None there is
        no such flag, and only what the user can settle by editing the file is doubted.
    """
    header = np.zeros(table.width, TEXT) if table.header is None else table.header
    crossed = columns_from is not None and table.width > 3 and _is_statistic(header[-1])
    search = _Search(table.quickest, header, unnamed, keep, crossed, vouched=crossed)
    rows = search.summaries(table, option, columns=False)
    if rows:
        kept = np.setdiff1d(np.arange(table.height), rows)
        table = table[kept, :].noting(_skipped(table, rows, columns=False))
    if columns_from is None:
        return table
    part = table[:, columns_from:]
    labels = None if table.header is None else header[columns_from:]
    search = _Search(
        part.quickest.T, header[:columns_from], unnamed, keep, False, bool(rows), labels
    )
    if found := search.summaries(part, option, columns=True):
        kept = np.setdiff1d(np.arange(table.width), np.add(found, columns_from))
        table = table[:, kept].noting(_skipped(part, found, columns=True))
    return table


def without_margins(table: Table) -> Table:
    """Drop the summary rows of a square table whose header is still its first row."""
    if not 3 < table.height <= table.width + 3 or not any(map(looks_numeric, table.row(-1))):
        return table
    body = without_totals(replace(table[1:, :], header=table.cells[0]))
    kept = np.flatnonzero(np.isin(table.rows, [table.rows[0], *body.rows]))
    return replace(table[kept, :], notes=body.notes)


def _is_statistic(title: str) -> bool:
    return (claim := claim_of(title)) is not None and "sum" not in claim.statistics


def _skipped(table: Table, found: list[int], columns: bool) -> str:
    if len(found) == 1:
        place: Place = (None, found[0]) if columns else (found[0], None)
        return f"Skipped {table.where(*place)}, which sums up the others."
    numbers = (table.columns if columns else table.rows)[found].tolist()
    shown = ", ".join(map(str, numbers[:8])) + f" and {len(found) - 8:,} more" * (len(found) > 8)
    return f"Skipped {'columns' if columns else 'rows'} {shown}, which sum up the others."


@dataclass
class _Search:
    """The summaries among the rows of `cells`, whose `labels` may be held apart from them.

    If `crossed`, the last column is a statistic, so where it meets another, anything may stand.
    If `vouched`, the table has other statistics, so "Max" is unlikely to be a name.
    """

    cells: Texts
    header: Texts
    unnamed: bool
    keep: bool | None
    crossed: bool
    vouched: bool
    labels: Texts | None = None

    def __post_init__(self) -> None:
        self.grid = Grid(self.cells, "point", self.labels)
        self.height = len(self.cells)
        self.data: Flags = np.ones(self.height, dtype=bool)
        self._alike: dict[tuple[int, ...], tuple[Indices, Indices, Indices]] = {}

    def summaries(self, table: Table, option: tuple[str, ...], columns: bool) -> list[int]:
        """Return the rows to skip, or raise the error for the first that is in doubt."""
        if self.height < 2:
            return []
        with np.errstate(all="ignore"):
            doubts = self._named()
            if self.unnamed and not doubts and not self.keep:
                doubts = self._unnamed()
        for row, column, problem, may_keep in doubts:
            if may_keep and self.keep:
                continue
            label = self.grid.text(row, column) if column >= 0 else ""
            remedy = "give it another name"
            if may_keep and self.keep is not None:
                remedy = f"pass {flag(*option)}"
            elif claim_of(label) is None:
                remedy = f"move it between two other {'columns' if columns else 'rows'}"
            place: Place = (None, row) if columns else (row, None)
            raise table.error(
                *place,
                f"{quoted(label) if label else 'this'} {problem}. "
                f"If it is a summary, delete it. If it is data, {remedy}.",
            )
        return list(np.flatnonzero(~self.data).tolist())

    @cached_property
    def _label_columns(self) -> list[int]:
        width = self.grid.width
        places = dict.fromkeys([*range(min(width, _LABEL_COLUMNS)), width - 1])
        if self.labels is not None:
            return [0]
        return [column for column in places if self.grid.floats(column) is None]

    @cached_property
    def _comma_grid(self) -> Grid:
        return Grid(self.cells, "comma", self.labels)

    @cached_property
    def _context(self) -> set[str]:
        """The words of the titles and of plain labels, which make "North total" a total."""
        few = [c for c in self._label_columns[:_KEY_COLUMNS] if self._has_few_labels(c)]
        labels = [text for column in few for text in self.grid.levels(column)[0]]
        plain = [text for text in labels if claim_of(text) is None]
        return set(words_of(" ".join([*self.header.tolist(), *plain])))

    def _has_few_labels(self, column: int) -> bool:
        return self.grid.variety(column) <= _MOST_LABELS

    def _groups(self) -> list[_Group]:
        """Gather the rows whose labels claim something, by where they stand and what they say."""
        marks: dict[int, list[tuple[int, str, Claim]]] = {}
        for column in self._label_columns:
            blank = column == self._label_columns[0] and self.grid.has_blank(column)
            if not (blank or self.grid.may_claim(column)):
                continue
            texts, codes = self.grid.levels(column)
            claims = {i: c for i, text in enumerate(texts) if (c := claim_of(text, self._context))}
            if blank:
                claims[texts.index("")] = _BLANK
            said = {code: " ".join(words_of(texts[code])) for code in claims}
            rows = np.flatnonzero(np.isin(codes, list(claims)))
            for row, code in zip(rows.tolist(), codes[rows].tolist(), strict=True):
                marks.setdefault(row, []).append((column, said[code], claims[code]))
        groups: dict[tuple[tuple[int, str, Claim], ...], _Group] = {}
        for row, own in sorted(marks.items()):
            column, _, claim = max(own, key=lambda mark: _rank(mark[2]))
            groups.setdefault(tuple(own), _Group([], column, claim)).rows.append(row)
        return list(groups.values())

    def _set_aside(self, groups: list[_Group]) -> None:
        self.data[:] = True
        self.data[[row for group in groups for row in group.rows]] = False
        self._alike.clear()

    def _named(self) -> list[_Doubt]:
        """Test labelled rows against the rest. Those that fail rejoin it, least likely first.

        So "Total" is tested again once "Max" has turned out to be a person.
        """
        groups, doubts = self._groups(), list[_Doubt]()
        while True:
            self._set_aside(groups)
            fits = [self._fit(group, named=True) for group in groups]
            agreeing = sum(fit is not None and fit.columns > 0 for fit in fits)
            vouched = self.vouched or agreeing > 1
            verdicts = [self._verdict(*pair, vouched) for pair in zip(groups, fits, strict=True)]
            order = [
                None if verdict is True else (_rank(g.claim), len(g.rows) == 1, self._is_last(g))
                for g, verdict in zip(groups, verdicts, strict=True)
            ]
            if not any(order):
                return doubts
            least = min(filter(None, order))
            for place, verdict in enumerate(verdicts):
                if order[place] == least and isinstance(verdict, _Doubt):
                    doubts.append(verdict)
            groups = [group for group, own in zip(groups, order, strict=True) if own != least]

    def _is_last(self, group: _Group) -> bool:
        return not self.data[group.rows[-1] :].any()

    def _at_edge(self, group: _Group) -> bool:
        return self._is_last(group) or not self.data[: group.rows[0]].any()

    def _verdict(self, group: _Group, fit: Match | None, vouched: bool) -> bool | _Doubt:
        """Return whether labelled rows are summaries, or why that cannot be told."""
        (statistics, firm), row, column = group.claim, group.rows[-1], group.column
        if fit is None:
            closing = len(group.rows) == 1 and self._is_last(group) and statistics == ("sum",)
            if firm and "sum" in statistics and (closing or self._outweighs(group)):
                return _Doubt(row, column, _UNCONFIRMED + self._gap(row), may_keep=False)
            if "sum" in statistics and group.claim is not _BLANK and self._nearly_adds_up(row):
                return _Doubt(row, column, _UNCONFIRMED)
            return False
        doubt = _Doubt(row, column, "may sum up the others, or fit them by chance")
        if "sum" in statistics:
            if group.claim is _BLANK and self._has_own_name(row):
                return False
            return firm or fit.columns > 0 or vouched
        if not self._at_edge(group):  # As in Low, Average, High.
            return fit.odds >= _ANYWHERE and (len(group.rows) > 1 or doubt)
        if firm:
            return fit.columns > 0 or vouched or doubt
        if fit.columns and (vouched or (fit.columns > 2 and fit.odds >= _ANYWHERE)):
            return True
        return fit.columns > 1 and doubt

    def _gap(self, row: int) -> str:
        """Name a cell that should be a term of the row's sums, but is no number."""
        for own in islice(self.grid.measures(), _KEY_COLUMNS):
            for gap in np.flatnonzero(np.isnan(own.values) & self.data)[:1].tolist():
                if not np.isnan(own.values[row]):
                    return f", since it would add {quoted(self.grid.text(gap, own.column))}"
        return ""

    def _nearly_adds_up(self, row: int) -> bool:
        """Whether every number is within a tenth of a sum, as after a slip of the pen."""
        members = self._members(row, self._text_keys(row))
        measures = [own.values for own in islice(self.grid.measures(), _KEY_COLUMNS)]
        gaps = [abs(np.nansum(values[members]) / values[row] - 1) for values in measures]
        return len(members) > 1 and bool(gaps) and all(gap < 0.1 for gap in gaps)

    def _has_own_name(self, row: int) -> bool:
        return any(
            self.grid.text(row, column) and not self._recurs(row, column)
            for column in self._label_columns
            if not self.grid.measures_of(column)
        )

    def _outweighs(self, group: _Group) -> bool:
        """Whether the rows have the size of totals: above the others, in half of the columns."""
        measures = list(islice(self.grid.measures(), _KEY_COLUMNS))
        for row in group.rows[:_MOST_CANDIDATES]:
            members = self._members(row, self._text_keys(row))
            tops = [np.fmax.reduce(own.values[members], initial=0) for own in measures]
            above = sum(0 < top < own.values[row] for top, own in zip(tops, measures, strict=True))
            if len(members) < 2 or 2 * above < max(len(measures), 1):
                return False
        return True

    def _unnamed(self) -> list[_Doubt]:
        """Look for sums under any label. A word that recurs among numbered periods is skipped."""
        before = self.data.copy()
        for group in self._candidates():
            if not self._could_add_up(group, before):
                continue
            self.data = before.copy()
            self.data[group.rows] = False
            self._alike.clear()
            fit = self._fit(group, named=False)
            if fit is None or not self._is_striking(group, fit):
                continue
            if len(group.rows) > 1 and self._is_only_word(group):
                before = self.data
                continue
            return [_Doubt(group.rows[-1], group.column, "is exactly the sum of the others")]
        self.data = before
        return []

    def _could_add_up(self, group: _Group, data: Flags) -> bool:
        """A quick test: in some column, sums are about as large as all their terms together."""
        measures = (own.values for own in islice(self.grid.measures(), _KEY_COLUMNS))
        return any(
            4 * abs(np.nansum(values[group.rows])) >= abs(np.nansum(values[data]))
            for values in measures
        )

    def _is_only_word(self, group: _Group) -> bool:
        texts, codes = self.grid.levels(group.column)
        return all(looks_numeric(texts[code]) for code in np.unique(codes[self.data]))

    def _is_striking(self, group: _Group, fit: Match) -> bool:
        if self._is_last(group):
            signs = fit.terms > 2, fit.odds >= _UNLIKELY, fit.largest >= _SMALL
            return fit.odds >= _LAST_ROW or sum(signs) > 1
        if self._at_edge(group):
            return fit.odds >= _FIRST_ROW
        return fit.odds >= _ANYWHERE and (self.keep is not None or len(group.rows) > 1)

    def _candidates(self) -> list[_Group]:
        """Take the labels of the outer rows, and any whose rows hold half of some column."""
        rows = np.flatnonzero(self.data)
        if len(rows) < 3:
            return []
        columns = [c for c in self._label_columns[:_KEY_COLUMNS] if not self.grid.measures_of(c)]
        columns += [c for c in self._label_columns[:1] if c not in columns and self._is_mixed(c)]
        if not columns:
            return [_Group([int(rows[-1])], -1, _BLANK)]
        found = []
        # Ids and times take long to group, and label no row that another column does not.
        for column in list(filter(self._has_few_labels, columns)) or columns[:1]:
            codes = self.grid.levels(column)[1][rows]
            halves = np.zeros(codes.max() + 1, dtype=bool)
            for own in islice(self.grid.measures(), _KEY_COLUMNS):
                sums = np.bincount(codes, np.nan_to_num(own.values[rows]))
                halves |= abs(2 * sums - sums.sum()) < 1e-3 * abs(sums)
            few = 3 * np.bincount(codes) <= len(rows)
            labels = [codes[-1], codes[0], *np.flatnonzero(halves & few)[:_MOST_CANDIDATES]]
            for code in filter(few.__getitem__, dict.fromkeys(labels)):
                found.append(_Group(rows[codes == code].tolist(), column, _BLANK))
        return found

    def _is_mixed(self, column: int) -> bool:
        """Whether a column of numbers has a word in it, as numbered days with a total have."""
        return any(text.isalpha() for text in self.grid.levels(column)[0])

    def _fit(self, group: _Group, named: bool) -> Match | None:
        """Match every row of a group, and combine the evidence."""
        fits = []
        for row in group.rows:
            if (fit := self._fit_row(row, group, named)) is None:
                return None
            fits.append(fit)
        odds = float(np.prod([fit.odds for fit in fits[:_MOST_CANDIDATES]]))
        return max(fits)._replace(odds=odds)

    def _fit_row(self, row: int, group: _Group, named: bool) -> Match | None:
        statistics, firm = group.claim
        partial = len(group.rows) > 1 or (
            named and "sum" in statistics and group.claim is not _BLANK
        )
        ignored = {group.column, *self._row_numbers, *[self.grid.width - 1] * self.crossed}
        for keys, members in self._partners(row, group, partial):
            least = 1 if firm and "sum" in statistics else 2
            for statistic in statistics if len(members) >= least else ():
                terms = row, members, statistic, ignored.union(keys), named and firm
                fit = match(self.grid, *terms)
                if fit is None and self.grid.fits_other_mark:
                    fit = match(self._comma_grid, *terms)
                if fit is not None:
                    return fit
        return None

    @cached_property
    def _row_numbers(self) -> list[int]:
        first = self.grid.floats(0)
        return (
            [0] if self.labels is None and first is not None and (np.diff(first) == 1).all() else []
        )

    def _partners(
        self, row: int, group: _Group, partial: bool
    ) -> Iterator[tuple[tuple[int, ...], Indices]]:
        """Yield the sets of rows that one may sum up, each with the columns that choose them."""
        named = self._text_keys(row, group.column)
        choices = [named, ()]
        if partial:
            leading = range(min(self.grid.width, _KEY_COLUMNS))
            keys = [c for c in leading if c != group.column and self._recurs(row, c)]
            choices[1:1] = [tuple(sorted({*named, column})) for column in keys]
            choices += [own for size in (1, 2) for own in combinations(keys, size)]
        for choice in dict.fromkeys(choices):
            yield choice, self._members(row, choice)
        if partial:  # A subtotal closes or opens its block, and need not repeat what they share.
            others = np.concatenate([[-1], np.flatnonzero(~self.data), [self.height]])
            place = int(np.searchsorted(others, row))
            yield (), np.arange(others[place - 1] + 1, row)
            yield (), np.arange(row + 1, others[place + 1])

    def _text_keys(self, row: int, without: int = -1) -> tuple[int, ...]:
        columns = [c for c in self._label_columns if not self.grid.measures_of(c) and c != without]
        return tuple(column for column in columns if self._recurs(row, column))

    def _recurs(self, row: int, column: int) -> bool:
        return len(self._members(row, (column,))) > 0

    def _members(self, row: int, keys: tuple[int, ...]) -> Indices:
        """Return the rows of data that agree with this one in the columns `keys`."""
        if keys not in self._alike:
            kinds = self.grid.levels(keys[0])[1] if keys else np.zeros(self.height, dtype=np.int64)
            for column in keys[1:]:
                codes = self.grid.levels(column)[1]
                kinds = np.unique(kinds * self.height + codes, return_inverse=True)[1]
            rows = np.flatnonzero(self.data)
            rows = rows[np.argsort(kinds[rows], kind="stable")]
            self._alike[keys] = kinds, rows, kinds[rows]
        kinds, rows, ordered = self._alike[keys]
        first, last = np.searchsorted(ordered, [kinds[row], kinds[row] + 1])
        return rows[first:last]


def _rank(claim: Claim) -> int:
    """Order claims by how likely they are to be true."""
    if claim.statistics in _EXTREMES and not claim.firm:
        return 0
    return 1 + 2 * ("sum" in claim.statistics) + claim.firm
