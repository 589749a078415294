"""The page on a simulation, and the line chart."""

import json
import os
import re
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from report.cases import AWKWARD, MARKUP
from report.test_browser import OFFLINE, QUIET, WIDTHS, frames

from regretless import bandits
from regretless._core.view import Lines, Series
from regretless._report import html, plots


def page(labels, **options):
    worlds = {label: bandits.Bernoulli([0.2, 0.6]) for label in labels[:2]}
    result = bandits.simulate(dict.fromkeys(labels, "thompson"), worlds, **{"runs": 3} | options)
    return html(replace(result._view(), title=labels[0], notes=labels))


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    pages = {
        "markup": page(MARKUP),
        "awkward": page([label.strip() for label in AWKWARD], horizon=1, runs=1),
        "empty": page(["a"], time_limit=0),
    }
    folder = tmp_path_factory.mktemp("browser")
    body = "".join(frame for named in pages.items() for frame in frames(*named))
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


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["markup", "awkward", "empty"])
def test_nothing_runs_overlaps_or_leaves_the_page(seen, name, width):
    found = seen[f"{name} {width}"]
    assert (found["ran"], found["planted"], found["ended"]) == (False, 0, 1)
    assert (found["overflow"], found["collisions"]) == (0, [])


def test_labels_are_shown_as_typed(seen):
    assert set(MARKUP) <= set(seen["markup 1100"]["labels"])


def test_matplotlib_gets_no_label_and_seven_lines_all_differ():
    x = np.arange(3.0)
    chart = _drawn(
        [Series(f"secret {i}", x, x, (x - 1, x + 1)) for i in range(7)], "secret", "secret"
    )
    assert "secret" not in chart.svg
    assert len({look for look, _ in chart.legend}) == chart.svg.count('class="band') == 7


def test_points_on_log_axes():
    x = np.array([0, 1, 10, 100, np.nan])
    svg = _drawn([Series("a", x, x**2, style="points")], "x", "y", log_x=True, log_y=True).svg
    places = re.findall(r'<use [^>]*x="([\d.]+)" y="([\d.]+)"', svg.split('class="marks')[1])
    first, second = np.diff(np.array(places, float), axis=0)
    assert first == pytest.approx(second, abs=1e-3)


def _drawn(*parts, **scales):
    return plots.line_chart(Lines(*parts, **scales))
