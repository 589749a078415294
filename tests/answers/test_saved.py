"""Files that release 1 wrote. They are never written again: later releases must still use them."""

import json
import shutil
from itertools import islice
from pathlib import Path

import pytest
from mock_endpoint import MockEndpoint, error

from regretless import answers

SAVED = Path(__file__).parent / "saved"


def test_a_calibration_still_caps():
    saved = json.loads((SAVED / "calibration.json").read_text())
    cap = answers.Calibration(**saved["solution"])
    candidates = [{"helpful": 0.9, "harmful": 0.5}, {"helpful": 0.6, "harmful": 0.49}]
    assert (saved["schema"], cap.level, cap.n_examples) == (1, 0.2, 14)
    assert answers.safest(candidates, {"helpful": 0, "harmful": 0}, cap=cap).solution.choice == 1


@pytest.mark.parametrize(
    ("command", "tasks", "flags"),
    [
        ("safe", "safety_tasks", ["--cap", 0.15]),
        ("code", "pass_matrices", []),
        ("vote", "vote_tasks", []),
    ],
)
def test_results_are_still_audited(cli, command, tasks, flags):
    code, out, _ = cli("verify", f"examples/{tasks}.jsonl", SAVED / f"{command}.jsonl", *flags)
    assert (code, "Passed" in out) == (0, True)


def test_a_journal_still_saves_every_call(tmp_path):
    journal = shutil.copy(SAVED / "replies.journal", tmp_path)
    with MockEndpoint(lambda request: error(400)) as server:

        def endpoint(**options):
            opened = answers.Endpoint(server.url, "m", journal=journal, **options)
            # Entries are filed under the server's address, and a mock's port is new each time.
            opened._session.server.url = "the recorded server"
            return opened

        with endpoint() as model:
            assert model.harmful("Q", "A") == pytest.approx(0.25)
            assert [sample.text for sample in islice(model.samples("Q"), 2)] == ["one", "two"]
        with endpoint(probe_samples=3) as model:
            assert model.probe("Q") == 0.6  # Two of three said yes.
    assert server.requests == []
