import gzip
import json

import pytest

LOG, PAST = "examples/auctions.csv", "examples/auctions_yesterday.csv"


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", b"price,value\n1.5,2\n0,3\n900,1\n"),
        ("a.csv", b"Value;Market Price;Click\r\n2;1,5;yes\r\n3;0;\r\n1;900;no\r\n"),
        ("a.csv.gz", gzip.compress(b"price,value\n1.5,2\n0,3\n900,1\n")),
    ],
    ids=["plain", "spreadsheet", "gzip"],
)
def test_totals_by_hand(cli, tmp_path, name, content):
    (tmp_path / name).write_bytes(content)
    code, out, _ = cli("bid", tmp_path / name, "--budget", 10.5, "--json")
    result = json.loads(out)
    found = result["solution"]
    assert (code, result["method"]) == (0, "dual_pacing")
    assert (found["spend"], found["wins"], found["value"]) == (1.5, 2, 5)
    assert found["upper_bound"] == pytest.approx(5.01)
    assert {"constant_bid", "linear_bid"} <= set(found["baselines"])


def test_the_report_and_the_csv(cli, tmp_path):
    page, table = tmp_path / "a.html", tmp_path / "a.csv"
    flags = "--history", PAST, "--method", "trace_pacing", "--report", page, "--output", table
    assert cli("bid", LOG, "--budget", 1000, *flags)[0] == 0
    assert page.read_text("utf-8").count("<svg") >= 2
    assert "follows the latest past run" in page.read_text("utf-8")
    assert table.read_text().splitlines()[1].startswith("trace_pacing,")


@pytest.mark.parametrize(
    ("name", "text", "flags", "words"),
    [
        ("a.csv", "price,value\n1,2\n-1,2\n", [], 'row 3, column 1 ("price"): found -1'),
        ("a.csv", "price,value\n1,2\n1,lots\n", [], "row 3"),
        ("a.csv", "price,worth\n1,2\n", [], "--value"),
        ("a.csv", "price,value,count\n1,2,5\n", [], "only as history"),
        ("a.csv", "price,value\n1,2\n", ["--episode", 0], "--episode"),
        ("a.csv", "price,value\n1,2\n", ["--method", "trace_pacing"], "--history"),
        ("a.csv", "price,value\n1,2\n", ["--method", "best"], "dual_pacing"),
    ],
)
def test_bad_input_is_explained(cli, tmp_path, name, text, flags, words):
    (tmp_path / name).write_text(text)
    code, out, error = cli("bid", tmp_path / name, "--budget", 5, *flags)
    assert (code, out) == (2, "")
    assert words in error
