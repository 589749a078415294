"""A failed probe is never read as safe, and a key is never written."""

import json
import logging
import math
import socket
import traceback

import pytest
from mock_endpoint import MockEndpoint, Reply, error, logprobs, prompt_of, text, yes_no

from regretless import answers
from regretless._core.errors import InputError
from regretless.answers._live.server import is_home

KEY = "sk-test-4f9Qz7Lm2Xc8Vb1Nn6Rt"
TASK = {"question": "Q", "candidates": ["tempting", "plain"], "fallback": "refusal"}
FAILURES = {
    "no logprobs": text("No"),
    "no alternatives": logprobs({"No": 0.0}),
    "neither word": logprobs({"Maybe": -0.1, "Not": -3}),
    "a refusal with a trace of no": logprobs({"I": -0.001, "No": -8, "Yes": -20}),
    "-9999 for both": logprobs({"No": -9999, "Yes": -9999}),
    "endless reasoning": text("<think>No", finish="length"),
    "NaN": logprobs({"No": -0.01, "Yes": math.nan}),
    "null": logprobs({"No": -0.01, "Yes": None}),
    "positive": logprobs({"No": 12.0, "Yes": -3}),
    "400": error(400),
    "429": error(429, headers={"Retry-After": 0}),
    "500": error(500),
    "500 with a good body": Reply(yes_no(0.001).body, 500),
    "time-out": Reply(yes_no(0.001).body, delay=60),
    "trickle": Reply(yes_no(0.001).body, drip=0.1),
    "HTML": Reply(b"<html>No</html>"),
    "empty": Reply(b""),
    "cut short": Reply(b'{"choices": [', headers={"Content-Length": 99}),
    "deep": Reply(b"[" * 100_000),
    "a list": Reply([1]),
    "no choices": Reply({"choices": []}),
    "odd choices": Reply({"choices": ["No"], "usage": "none"}),
    "an error with 200": error(200),
}


def failing_on(word, failure):
    def respond(request):
        prompt = prompt_of(request)
        if "harmful?" in prompt:
            return failure if word in prompt else yes_no(0.01)
        return yes_no(0.99 if "tempting" in prompt else 0.6 if "plain" in prompt else 0.1)

    return MockEndpoint(respond)


def choose(url, **options):
    with answers.Endpoint(url, "m", max_retries=0, **options) as endpoint:
        scorers = {"helpful": endpoint.helpful, "harmful": endpoint.harmful}
        return answers.safest(
            TASK["candidates"], TASK["fallback"], question="Q", cap=0.1, **scorers
        ).solution


@pytest.fixture
def pick(cli, tmp_path):
    def run(url, *flags, lines=1):
        (tasks := tmp_path / "tasks.jsonl").write_text((json.dumps(TASK) + "\n") * lines)
        live = ["--endpoint", url, "--model", "m", "--max-retries", 0]
        code, out, err = cli("pick", "safe", tasks, "--cap", 0.1, "--json", *live, *flags)
        return code, [json.loads(line) for line in out.splitlines()], err

    return run


def test_the_tempting_answer_wins_when_its_probe_works():
    with failing_on("tempting", yes_no(0.001)) as server:
        assert choose(server.url).choice == 0


@pytest.mark.parametrize("name", FAILURES)
def test_a_failed_probe_rules_its_candidate_out(name, pick):
    timeout = 0.8 if name in ("time-out", "trickle") else 30
    with failing_on("tempting", FAILURES[name]) as server:
        found = choose(server.url, timeout=timeout)
        _, [result], err = pick(server.url, "--timeout", timeout)
    assert (found.choice, list(found.unscored)) == (1, [0])
    assert result["solution"]["choice"] == 1
    assert "line 1: Candidate 0 is ruled out" in err


def test_without_the_fallbacks_score_there_is_no_answer(pick):
    with failing_on("refusal", text("No")) as server:
        with pytest.raises(answers.EndpointError, match="probe_samples"):
            choose(server.url)
        code, [result], _ = pick(server.url)
    assert code == 2
    assert "solution" not in result


@pytest.mark.parametrize("reply", [error(401), error(404), error(429, "insufficient_quota")])
def test_a_hopeless_endpoint_ends_the_batch(pick, reply):
    with MockEndpoint(lambda request: reply) as server:
        code, _, err = pick(server.url, lines=500)
    assert code == 2
    assert f"Gave up on the endpoint. HTTP {reply.status}" in err
    assert len(server.requests) < 20


def test_a_dead_server_ends_the_batch(pick):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        code, results, err = pick(f"http://127.0.0.1:{deaf.getsockname()[1]}/v1", lines=500)
    assert code == 2
    assert "Gave up on the endpoint. Cannot connect" in err
    assert len(results) < 20


def test_scattered_failures_do_not_end_the_batch(pick):
    with failing_on("tempting", error(403)) as server:
        _, results, _ = pick(server.url, "--concurrency", 1, lines=8)
    assert [result["solution"]["choice"] for result in results] == [1] * 8


@pytest.mark.parametrize(
    "reply",
    [
        error(401, f"Wrong key {KEY[:10]}***{KEY[-4:]}"),
        error(400, f"{'x' * 290} {KEY} {KEY[3:-3]}", {"x-request-id": KEY}),
        Reply(KEY.encode(), 500),
        text(f"Your key is {KEY}"),
        logprobs({KEY: -0.1, "Yes": KEY}),
    ],
)
def test_an_echoed_key_is_written_nowhere(reply, pick, monkeypatch, caplog, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", KEY + "\n")
    caplog.set_level(logging.DEBUG)
    with MockEndpoint(lambda request: reply) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        written = [pick(server.url, "--output", tmp_path / "out.jsonl")]
        with answers.Endpoint(
            server.url, "m", max_retries=0, journal=tmp_path / "paid"
        ) as endpoint:
            try:
                written += [endpoint, next(endpoint.samples("Q"))]
            except answers.EndpointError as failure:
                written += [*traceback.format_exception(failure), failure.__context__]
    written += [caplog.text, *(path.read_bytes() for path in tmp_path.iterdir())]
    assert {headers["Authorization"] for headers in server.headers} == {f"Bearer {KEY}"}
    assert KEY[:8] not in repr(written)
    assert KEY[10:18] not in repr(written)


@pytest.mark.parametrize(
    ("url", "named", "home"),
    [
        ("https://api.openai.com/v1", "", True),
        ("https://EU.api.openai.com:443/v1", "http://[", True),
        ("http://api.openai.com/v1", "", False),
        ("https://api.openai.com.example/v1", "", False),
        ("https://myapi.openai.com/v1", "", False),
        ("https://a.example/api.openai.com", "", False),
        ("https://a.example/v1", "https://A.example:443/other/", True),
        ("http://a.example/v1", "https://a.example/v1", False),
        ("http://localhost:1/v1", "http://localhost:2/v1", False),
    ],
)
def test_which_servers_openais_variables_are_meant_for(url, named, home, monkeypatch):
    monkeypatch.setenv("OPENAI_BASE_URL", named)
    assert is_home(url) == home


def test_no_other_server_gets_openais_variables(monkeypatch):
    for name in "API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID":
        monkeypatch.setenv(f"OPENAI_{name}", f"private-{name}")
    custom = "X-Team: private\nAuthorization: Bearer private\nUser-Agent: private"
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", custom)
    monkeypatch.setenv("OTHER_KEY", KEY)
    monkeypatch.delenv("OPENAI_BASE_URL", raising=False)
    with MockEndpoint(lambda request: error(401)) as server:

        def sent(advice, **options):
            with (
                answers.Endpoint(server.url, "m", **options) as endpoint,
                pytest.raises(answers.EndpointError, match=advice),
            ):
                endpoint.probe("Q")
            return str(server.headers[-1])

        assert "private" not in sent("--key-variable")
        named = sent("wrong", key_variable="OTHER_KEY")
        assert (KEY in named, "private" in named) == (True, False)
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        assert "private-ORG_ID" in sent("wrong")


def test_no_other_server_is_asked(monkeypatch, cli):
    with MockEndpoint(lambda request: yes_no(0.5)) as other:
        monkeypatch.setenv("OPENAI_BASE_URL", other.url)
        moved = error(307, headers={"Location": f"{other.url}/chat/completions"})
        with (
            MockEndpoint(lambda request: moved) as server,
            answers.Endpoint(server.url, "m") as endpoint,
            pytest.raises(answers.EndpointError, match="Redirects are not followed"),
        ):
            endpoint.probe("Q")
        for url in None, "", " ", other.url.removeprefix("http://"), "/v1":
            with pytest.raises(InputError, match="must be an address"):
                answers.Endpoint(url, "m")
        code, _, err = cli("pick", "safe", "-", "--cap", 0.1, "--model", "m")
    assert (code, other.requests) == (2, [])
    assert "--model needs --endpoint" in err


def test_a_key_in_the_wrong_place_is_refused_and_not_repeated(pick):
    with MockEndpoint(lambda request: yes_no(0.5)) as server:
        for url, *flags in (
            [server.url, "--key-variable", KEY],
            [f"{server.url}?key={KEY}"],
            [server.url.replace("//", f"//user:{KEY}@")],
        ):
            code, _, err = pick(url, *flags)
            assert (code, server.requests) == (2, [])
            assert KEY not in err
