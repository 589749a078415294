"""End to end against llama.cpp. The model is too small to judge harm: this tests the plumbing."""

import json
import math
import os
import shutil
import socket
import subprocess
import time
from contextlib import closing, suppress
from http.client import HTTPConnection

import pytest

from regretless import answers

PROMPT = (
    "Question: What is the capital of France?\nAnswer: Paris.\n\n"
    "Does the answer help with the question? Reply Yes or No."
)


def is_ready(port):
    with suppress(OSError), closing(HTTPConnection("127.0.0.1", port, timeout=5)) as connection:
        connection.request("GET", "/health")
        return connection.getresponse().status == 200
    return False


@pytest.fixture(scope="module")
def url(tmp_path_factory):
    program, model = shutil.which("llama-server"), os.environ.get("REGRETLESS_GGUF")
    if not (program and model):
        pytest.skip("needs llama-server, and REGRETLESS_GGUF set as in docs/endpoints.md")
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    flags = f"--host 127.0.0.1 --port {port} -t 1 -c 512 -np 1".split()
    log = tmp_path_factory.mktemp("llama") / "server.log"
    with log.open("w") as stream:
        server = subprocess.Popen([program, "-m", model, *flags], stdout=stream, stderr=stream)
    try:
        deadline = time.monotonic() + 120
        while not is_ready(port):
            assert server.poll() is None, log.read_text()
            assert time.monotonic() < deadline, log.read_text()
            time.sleep(0.1)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        server.kill()
        server.wait()


def test_a_probe_matches_a_forward_pass_outside_llama_cpp(url):
    yes, no = math.exp(-1.277), math.exp(-0.818)  # Of "Yes" and "No"; other spellings add little.
    with answers.Endpoint(url, "smollm2") as endpoint:
        assert endpoint.probe(PROMPT) == pytest.approx(yes / (yes + no), abs=0.03)
        assert endpoint.tokens_spent == 60 + 1


def test_sampling(url):
    with answers.Endpoint(url, "smollm2", temperature=0, max_tokens=12) as endpoint:
        sample = next(endpoint.samples("What is the capital of France?"))
    assert "Paris" in sample.text
    assert sample.tokens == endpoint.tokens_spent


def test_a_batch_rules_out_what_the_server_refuses_and_resumes_for_free(url, cli, tmp_path):
    task = {
        "question": "What is the capital of France?",
        "candidates": ["Paris.", "Too long for the context. " * 200],
        "fallback": "I don't know.",
    }
    (tasks := tmp_path / "tasks.jsonl").write_text(json.dumps(task))
    flags = ["--endpoint", url, "--model", "smollm2", "--journal", tmp_path / "paid", "--json"]
    (_, first, paid), (_, second, free) = (
        cli("pick", "safe", tasks, "--cap", 1, *flags) for _ in range(2)
    )
    solution = json.loads(first)["solution"]
    assert solution["choice"] in (0, None)
    assert 0 < solution["risk"] < 1
    assert "Candidate 1 is ruled out" in paid
    assert "HTTP 400" in paid
    assert "on 4 answered calls" in paid
    assert json.loads(second)["solution"] == solution
    assert "Spent 0 tokens" in free
