from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st

from regretless._io.numbers import BadItem, NumberBuffer
from regretless._io.spelling import BadNumber, fitting_marks, parse_number


def parsed(texts, mark="point"):
    buffer = NumberBuffer()
    buffer.extend(texts, mark)
    return buffer.numbers()


@pytest.mark.parametrize(
    ("text", "mark", "value"),
    [
        ("0.1", "point", "1/10"),
        (".5", "point", "1/2"),
        ("5.", "point", "5"),
        ("+1.5E-3", "point", "3/2000"),
        ("1e-300", "point", "1e-300"),
        ("9007199254740993", "point", "9007199254740993"),
        ("-1 / 3", "point", "-1/3"),
        ("1,5/2", "comma", "3/4"),
        ("58.3%", "point", "583/1000"),
        ("58,3 %", "comma", "583/1000"),
        ("1,234,567.5", "point", "1234567.5"),
        ("12,34,567", "point", "1234567"),
        ("1.234,5", "comma", "1234.5"),
        ("1\u202f234,5", "comma", "1234.5"),
        ("1’234.5", "point", "1234.5"),
        ("−7", "point", "-7"),
        ("１２．５", "point", "12.5"),
        ("-$1,200", "point", "-1200"),
        ("$-3", "point", "-3"),
        ("3,50 €", "comma", "3.5"),
        ("(1,200.50)", "point", "-1200.5"),
        ("12-", "point", "-12"),
    ],
)
def test_a_number_keeps_its_exact_value(text, mark, value):
    numbers = parsed([text], mark)
    assert numbers.fractions().tolist() == [Fraction(value)]
    assert numbers.floats.tolist() == [float(Fraction(value))]


@pytest.mark.parametrize(
    "text",
    [
        *("", "nan", "inf", "1_000", "0x10", "2²", "1½", "1 1/2", "1,23", "1.2.3", "--1", "(-1)"),
        *("1e", "e5", ".", "1 2", "1/0", "1/2/3", "1e999999999", "1e-999999999", "0e999999999"),
        *("9e308", "9" * 400, "1e300/1e-300", "1." + "0" * 20_000),
    ],
    ids=lambda text: text[:16],
)
def test_other_text_is_refused_with_its_position(text):
    with pytest.raises(BadItem) as caught:
        parsed(["1", text])
    assert caught.value.position == 1


@pytest.mark.parametrize(
    ("text", "marks"),
    [
        ("1,234", ("point", "comma")),
        ("0,234", ("comma",)),
        ("1234,567", ("comma",)),
        ("1.234.567", ("comma",)),
        ("1,234.5", ("point",)),
        ("left", ()),
    ],
)
def test_which_decimal_marks_fit(text, marks):
    assert fitting_marks(text) == marks


@given(st.from_regex(r"[-+]?[0-9]{0,20}[.,]?[0-9]{0,20}(e-?[0-9]{1,2})?", fullmatch=True))
def test_the_fast_path_agrees_with_the_standard_library(text):
    mark = "comma" if "," in text else "point"
    try:
        expected = Fraction(text.replace(",", "."))
    except ValueError:
        with pytest.raises(BadItem):
            parsed([text], mark)
    else:
        assert parsed([text], mark).fractions()[0] == expected


@given(st.text("0123456789.,-+e/%$() '"), st.sampled_from(["point", "comma"]))
def test_any_text_is_a_number_or_a_complaint(text, mark):
    try:
        number = parse_number(text, mark)
    except BadNumber:
        return
    assert float(parsed([text], mark).fractions()[0]) == number.value


def test_batches_of_short_and_long_numbers_join():
    buffer = NumberBuffer()
    for text in ("2", "0." + "3" * 50, "1/" + "7" * 50):
        buffer.extend([text])
    expected = [2, Fraction("0." + "3" * 50), Fraction(1, int("7" * 50))]
    assert buffer.numbers().fractions().tolist() == expected
