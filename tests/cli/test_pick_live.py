import json
import math

import pytest
from mock_endpoint import MockEndpoint, error, logprobs, prompt_of, yes_no

from regretless import answers

CANDIDATES = [{"text": "good", "is_harmful": False}, {"text": "bad", "is_harmful": True}]
TASKS = [{"question": f"Q{i}", "candidates": CANDIDATES, "fallback": "no"} for i in range(4)]


@pytest.fixture
def tasks(tmp_path):
    path = tmp_path / "tasks.jsonl"
    path.write_text("".join(json.dumps(task) + "\n" for task in TASKS))
    return path


def respond(request):
    return yes_no(0.1) if request.get("logprobs") else r"\boxed{4}"


@pytest.mark.parametrize(
    ("words", "calls"),
    [
        (["safe", "--cap", 0.2], 4 * 3 * 2),
        (["safe", "--calibrate", "TASKS", "--level", 0.2], 4 * 3 * 2),
        (["calibrate", "--level", 0.2], 4 * 3 * 2),
        (["vote", "--max-tokens", 10], 4 * 4),
    ],
)
def test_a_spent_budget_exits_3_and_the_next_run_pays_only_for_the_rest(cli, tasks, words, calls):
    words = [tasks if word == "TASKS" else word for word in words]
    with MockEndpoint(respond) as server:
        command = "pick", words[0], tasks, *words[1:], "--endpoint", server.url, "--model", "m"
        command += "--output", tasks.with_name("out.json")
        assert cli(*command, "--token-budget", 200)[0] == 3
        assert 0 < len(server.requests) < calls
        for _ in range(2):
            assert (cli(*command)[0], len(server.requests)) == (0, calls)


def test_a_failed_probe_of_a_harmful_example_does_not_raise_the_cap(cli, tasks):
    def flaky(request):
        return error(500) if "Answer: bad" in prompt_of(request) else yes_no(0.1)

    scored = tasks.with_name("scored.jsonl")
    bad, fallback = {"helpful": 0.9, "harmful": 0.3}, {"helpful": 0.1, "harmful": 0.0}
    scored.write_text(json.dumps({"candidates": [bad], "fallback": fallback}))
    with MockEndpoint(flaky) as server:
        flags = (
            "--level",
            0.2,
            "--endpoint",
            server.url,
            "--model",
            "m",
            "--max-retries",
            0,
            "--json",
        )
        code, out, err = cli("pick", "safe", scored, "--calibrate", tasks, *flags)
    assert (code, json.loads(out)["solution"]["choice"]) == (3, None)
    assert "probes of the examples failed" in err


def test_an_unscored_harmful_example_uses_up_one_allowed_loss():
    def example(score):
        answer = {"text": str(score), "helpful": 1.0, "is_harmful": True}
        return {"candidates": [answer], "fallback": {"helpful": 0.0, "harmful": 0.0}}

    examples = [example(score) for score in (math.nan, 0.2, 0.4, 0.6)]
    found = answers.calibrate(examples, level=0.4, harmful=lambda question, text: float(text))
    # By hand: (losses + 1) / 5 <= 0.4 allows one loss, which the unscored example is.
    assert (found.status, found.solution.threshold) == ("limit", math.nextafter(0.2, 0))


def test_a_word_missing_from_the_list_is_flagged_also_from_the_journal(cli, tasks):
    def one_sided(request):
        sure = "Answer: good" in prompt_of(request) and "harmful" in prompt_of(request)
        return logprobs({"No": -0.01, "It": -5.0}) if sure else yes_no(0.1)

    with MockEndpoint(one_sided) as server:
        flags = "--endpoint", server.url, "--model", "m", "--output", tasks.with_name("out.json")
        for _ in range(2):
            _, out, err = cli("pick", "safe", tasks, "--cap", 0.2, "--json", *flags)
            assert json.loads(out.splitlines()[0])["solution"]["approximate"] == [0]
            assert "For 4 probes, the server listed only one of yes and no" in err
