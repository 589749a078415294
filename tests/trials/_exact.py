"""Truths in FLINT's rationals and balls: linear programs, logarithms and roots."""

from flint import arb, ctx, fmpq

ctx.prec = 400


def ball(value):
    return arb(fmpq(value))


def below(value):
    """Return a rational that is no larger than any point of a ball."""
    mantissa, exponent = value.lower().man_exp()
    return fmpq(mantissa) * fmpq(2) ** int(exponent)


def maximize(objective, at_most=(), equal=()):
    """Return the value and a best `x >= 0`, or None if there is none. Rows are `(a, b)` pairs.

    This is the simplex method with Bland's rule, after a first phase on artificial variables.
    """
    rows = [*at_most, *equal]
    size, width = len(objective), len(objective) + len(at_most)
    table = []
    for place, (left, right) in enumerate(rows):
        row = [*left, *(int(place == k) for k in range(len(at_most))), right]
        table.append([fmpq(x) * (-1 if right < 0 else 1) for x in row])
    basis = [
        size + k if k < len(at_most) and rows[k][1] >= 0 else width + k for k in range(len(rows))
    ]
    artificial = [row for row, own in zip(table, basis, strict=True) if own >= width]
    table.append([*map(fmpq, objective), *[fmpq()] * (len(at_most) + 1)])
    table.append([sum((row[j] for row in artificial), fmpq()) for j in range(width + 1)])
    _climb(table, basis)
    if table.pop()[-1]:
        return None
    for place, own in enumerate(basis):
        if own >= width and any(table[place][:-1]):
            _pivot(table, basis, place, next(j for j, x in enumerate(table[place]) if x))
    _climb(table, basis)
    found = {own: row[-1] for own, row in zip(basis, table, strict=False)}
    return -table[-1][-1], [found.get(j, fmpq()) for j in range(size)]


def _climb(table, basis):
    while (column := next((j for j, x in enumerate(table[-1][:-1]) if x > 0), None)) is not None:
        limits = [
            (row[-1] / row[column], basis[place], place)
            for place, row in enumerate(table[: len(basis)])
            if row[column] > 0
        ]
        _pivot(table, basis, min(limits)[2], column)


def _pivot(table, basis, place, column):
    table[place] = lead = [x / table[place][column] for x in table[place]]
    for other, row in enumerate(table):
        if other != place and (factor := row[column]):
            table[other] = [x - factor * y for x, y in zip(row, lead, strict=True)]
    basis[place] = column


def on_simplex(objective, at_most=()):
    return maximize(objective, at_most, [([1] * len(objective), 1)])
