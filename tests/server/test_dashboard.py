"""The dashboard, as a running server gives it to Chromium."""

import html
import json
import os
import re
import shutil
import subprocess
from contextlib import closing
from pathlib import Path
from urllib.parse import unquote

import httpx
import numpy as np
import pytest
from report.cases import MARKUP
from report.test_browser import OFFLINE, QUIET, WIDTHS, frames
from server.harness import SECRET, serving

from regretless.experiments import Experiment

PROBE = Path(__file__).parent.parent / "report" / "probe.js"
NO_OTHER_HOSTS = ["--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]


def run_units(experiment, rounds):
    rng, rates = np.random.default_rng(0), dict.fromkeys(MARKUP, 0.1) | {MARKUP[1]: 0.5}
    for start in range(0, 200 * rounds, 200):
        given = experiment.assign_many(range(start, start + 200))
        rewards = [rng.random() < rates[one.arm] for one in given]
        experiment.record_many([one.unit for one in given], rewards)


@pytest.fixture(scope="module")
def seen(tmp_path_factory):
    browser = shutil.which("chromium") or shutil.which("chromium-browser")
    if not browser:
        pytest.skip("Chromium is not on PATH")
    folder = tmp_path_factory.mktemp("dashboard")

    def visit(url):
        as_root = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
        flags = [*QUIET, *OFFLINE, *NO_OTHER_HOSTS, *as_root, f"--user-data-dir={folder / 'own'}"]
        command = [browser, *flags, "--dump-dom", url]
        return subprocess.run(command, capture_output=True, check=True, timeout=300).stdout.decode()

    store, options = folder / "test.db", {"goal": "decide", "control": MARKUP[0]}
    with (
        closing(Experiment.create(store, MARKUP[:-1], **options)) as experiment,
        serving(store, token=SECRET) as (_, url),
    ):
        pages = {"empty": httpx.get(url, auth=("", SECRET), trust_env=False, timeout=60).text}
        experiment.assign("first")
        experiment.record("first", 0)
        experiment.add_arm(MARKUP[-1])
        run_units(experiment, 15)
        pages["running"] = visit(url.replace("//", f"//anyone:{SECRET}@"))
        sentence = experiment.status().solution.sentence
    body = "".join(frame for named in pages.items() for frame in frames(*named))
    harness = folder / "harness.html"
    script = PROBE.read_text()
    harness.write_text(
        f"<!doctype html><meta charset=utf-8><script>{script}</script>{body}", "utf-8"
    )
    measured = re.search(r"<body>(.*)</body>", visit(harness.as_uri()), re.S)[1]
    return json.loads(unquote(measured)) | pages | {"sentence": sentence}


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("name", ["empty", "running"])
def test_nothing_runs_is_planted_or_overlaps(seen, name, width):
    found = seen[f"{name} {width}"]
    assert (found["ran"], found["planted"], found["ended"]) == (False, 0, 1)
    assert (found["overflow"], found["collisions"]) == (0, [])


def test_names_are_shown_as_typed(seen):
    assert set(MARKUP) <= set(seen["running 1100"]["labels"])


def test_it_has_the_verdict_and_a_line_per_arm_in_both_charts(seen):
    assert seen["sentence"].startswith("Ship")
    assert seen["sentence"] in html.unescape(seen["running"])
    assert seen["running"].count('class="line c') == 2 * len(MARKUP)
    assert seen["running"].count('class="band c') == len(MARKUP)
    assert "<svg" not in seen["empty"]


def test_it_forbids_itself_to_fetch(seen):
    assert "default-src 'none'" in seen["running"]
