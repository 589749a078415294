"""Pages as Chromium lays them out, on a desk and on a phone."""

import html
import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import pytest
from report.cases import (
    AWKWARD,
    MARKUP,
    audited,
    centipede,
    page,
    played,
    random_table,
    signalling_game,
)

from regretless import games

WIDTHS = [1100, 340]
WITH_MARKUP = ["table", "all", "pure", "three", "audit", "tree"]
NAMES = [*WITH_MARKUP, "awkward", "awkward tree", "kuhn", "leduc", "deep", "large", "bars"]
QUIET = ["--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"]
OFFLINE = ["--disable-background-networking", "--disable-component-update"]


def pages():
    table, three = random_table(6, 6, labels=MARKUP), random_table(2, 3, 6, labels=MARKUP)
    table._notes, source = tuple(MARKUP), MARKUP[3]
    large, skewed = random_table(20, 20), games.StrategicGame.zero_sum([[3, 0], [0, 1]])
    history = ((0.1, 1e290, "first"), (0.2, 5e-324, "first"), (3.0, 0.0, "second"))
    trees = {
        "tree": signalling_game(MARKUP),
        "awkward tree": signalling_game([*AWKWARD, *MARKUP[-2:], *AWKWARD]),
        "kuhn": games.kuhn_poker(),
        "leduc": games.leduc_poker(),
        "deep": centipede(70),
    }
    return {name: page(game, played(game), source) for name, game in trees.items()} | {
        "table": page(table, source=source),
        "all": page(table, games.all_nash(table), source),
        "pure": page(table, games.pure_nash(table), source),
        "three": page(three, source=source),
        "audit": audited(table, [[1 / 6] * 6] * 2, source),
        "awkward": page(random_table(3, 3, labels=AWKWARD), source=AWKWARD[0]),
        "large": page(large, replace(games.nash(large), _history=history)),
        "bars": page(skewed),
        "wide": page(skewed, games.all_nash(skewed)),
        "unescaped": f"<p>{MARKUP[0]}</p>",
    }


def frames(name, text):
    # The page's own policy would hide a failure to escape, so it is taken out.
    text = re.sub(r'<meta http-equiv="Content-Security-Policy"[^>]*>', "", text)
    for width in WIDTHS:
        yield f'<iframe name="{name} {width}" width={width} srcdoc="{html.escape(text)}"></iframe>'


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    """Measure all pages in one start of the browser."""
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    folder = tmp_path_factory.mktemp("browser")
    body = "".join(frame for named in pages().items() for frame in frames(*named))
    probe = Path(__file__).with_name("probe.js").read_text()
    harness = folder / "harness.html"
    harness.write_text(
        f"<!doctype html><meta charset=utf-8><script>{probe}</script>{body}", "utf-8"
    )
    as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    flags = [*QUIET, *OFFLINE, *as_root, f"--user-data-dir={folder / 'profile'}", "--dump-dom"]
    done = subprocess.run(
        [browser, *flags, harness.as_uri()], capture_output=True, check=True, timeout=300
    )
    return json.loads(unquote(re.search(r"<body>(.*)</body>", done.stdout.decode(), re.S)[1]))


def test_the_probe_notices_markup_that_is_not_escaped(seen):
    assert seen["unescaped 1100"]["ran"]
    assert seen["unescaped 1100"]["planted"]


@pytest.mark.parametrize("name", NAMES)
def test_nothing_runs_and_nothing_is_planted(seen, name):
    found = seen[f"{name} 1100"]
    assert (found["ran"], found["planted"], found["ended"]) == (False, 0, 1)


@pytest.mark.parametrize("name", WITH_MARKUP)
def test_labels_are_shown_as_typed(seen, name):
    assert set(MARKUP) <= set(seen[f"{name} 1100"]["labels"])


def test_labels_in_the_drawing_are_text(seen):
    assert set(MARKUP) <= set(seen["tree 1100"]["drawn"])


def test_control_characters_are_spelled_out(seen):
    assert r"a\x00b\x1b\n\u202e\ud800" in seen["awkward 1100"]["labels"]


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", NAMES)
def test_no_text_overlaps_or_leaves_the_page(seen, name, width):
    found = seen[f"{name} {width}"]
    assert (found["overflow"], found["collisions"]) == (0, [])


def test_bars_are_as_long_as_their_probabilities(seen):
    # By hand: 3p = 1 - p for both players.
    assert seen["bars 1100"]["bars"] == pytest.approx([0.25, 0.75, 0.25, 0.75], abs=0.005)


@pytest.mark.parametrize("name", ["tree", "kuhn", "leduc"])
def test_a_phone_scrolls_a_drawing_rather_than_shrink_it_past_reading(seen, name):
    assert seen[f"{name} 340"]["smallest"] == pytest.approx(0.75, abs=0.01)


def test_on_a_phone_each_cell_of_a_wide_table_is_in_view_under_its_heading(seen):
    # By hand: 3p = 1 - p, and the value is 3/4.
    headed = {head.strip('"'): cell for head, cell in reversed(seen["wide 340"]["cells"])}
    assert (headed["Player"], headed["Exactly"]) == ("Row", "1/4")
    assert headed["Expected payoff"] == "3/4 = 0.75"
    assert {head for head, _ in seen["wide 1100"]["cells"]} == {"none"}
