"""Counts of units, however a program spelled them."""

import pytest

from regretless import InputError, experiments


def units(tmp_path, rows, **options):
    path = tmp_path / "totals.csv"
    header = "arm;users;conversions" if ";" in rows else "arm,users,conversions"
    path.write_text("\n".join([header, *rows.split()]))
    return [arm.n for arm in experiments.analyze(path, **options).solution.arms]


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ("A,9.000E+03,361 B,1.000E+03,29", [9000, 1000]),
        ("A;9,000E+03;361 B;1,000E+03;29", [9000, 1000]),
        ("A;9.000;361 B;1.000;29", [9000, 1000]),
        ('A,"9,000",361 B,"1,000",29', [9000, 1000]),
        ("A,9.000,361 B,1.250,29", [9000, 1250]),
        ("A,9.000,361 B,950,29", [9000, 950]),
    ],
)
def test_thousands_are_told_from_decimals(tmp_path, rows, expected):
    assert units(tmp_path, rows) == expected


@pytest.mark.parametrize(
    ("rows", "mark"),
    [
        ("A,500.000,31.000 B,500.000,35.000", "point"),
        ("A;500,000;31,000 B;500,000;35,000", "comma"),
    ],
)
def test_counts_padded_with_zeros_need_the_decimal_mark(tmp_path, rows, mark):
    with pytest.raises(InputError, match="--decimal"):
        units(tmp_path, rows)
    assert units(tmp_path, rows, decimal=mark) == [500, 500]
