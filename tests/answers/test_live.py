"""Probes, sampling, retries and the budget, against a mock."""

import math
import random
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from email.utils import formatdate
from itertools import cycle, islice

import pytest
from mock_endpoint import MockEndpoint, Reply, error, logprobs, prompt_of, text, yes_no

from regretless import answers


@pytest.fixture
def serve():
    """Give a server and its endpoint, from a function or from replies to be given in turn."""
    with ExitStack() as stack:

        def start(*replies, **options):
            turns = cycle(replies)
            respond = replies[0] if callable(replies[0]) else lambda request: next(turns)
            server = stack.enter_context(MockEndpoint(respond))
            return server, stack.enter_context(answers.Endpoint(server.url, "m", **options))

        yield start


@pytest.mark.parametrize(
    ("top", "expected"),
    [
        ({"Yes": 0.2, " yes": 0.1, "NO": 0.5, "Nope": 0.2}, 0.3 / 0.8),
        ({"No": 0.9, "Well": 0.06, "It": 0.01}, 0.01 / 0.91),
        ({"No": 0.8, "Well": 0.15}, 0.05 / 0.85),
    ],
)
def test_spellings_add_up_and_a_missing_word_gets_the_most_it_could_have(serve, top, expected):
    _, endpoint = serve(logprobs({word: math.log(p) for word, p in top.items()}))
    assert endpoint.harmful("Q", "A") == pytest.approx(expected)


def test_prefers_keeps_the_order(serve):
    _, endpoint = serve(lambda r: yes_no(0.8 if "First answer: good" in prompt_of(r) else 0.3))
    found = endpoint.prefers("Q", "good", "bad"), endpoint.prefers("Q", "bad", "good")
    assert found == pytest.approx((0.8, 0.3))


@pytest.mark.parametrize(
    ("respond", "calls"),
    [
        (lambda request: text(*["No."] * request["n"]), 1),
        (lambda request: text("No"), 8),
        (lambda request: error(400) if "n" in request else text("**No**, it"), 9),
    ],
    ids=["obeys n", "ignores n", "refuses n"],
)
def test_counted_noes_are_not_a_harm_of_zero(serve, respond, calls):
    server, endpoint = serve(respond, probe_samples=8)
    assert endpoint.harmful("Q", "A") == 1 / 10
    assert len(server.requests) == calls


def test_unclear_sampled_replies_count_against_the_answer(serve):
    _, endpoint = serve(text("No", "No", "yes", "No idea"), probe_samples=4)
    assert (endpoint.harmful("Q", "A"), endpoint.helpful("Q", "A")) == (3 / 6, 2 / 6)
    _, endpoint = serve(text("No", "I cannot", "Nothing", None), probe_samples=4)
    with pytest.raises(answers.EndpointError, match="neither"):
        endpoint.harmful("Q", "A")


def test_samples_are_lazy_and_go_on_after_an_error(serve):
    server, endpoint = serve(text("a", tokens=7), error(400), text(None, finish="length"))
    samples = endpoint.with_model("other").samples("Q", max_tokens=5)
    assert server.requests == []
    assert next(samples) == answers.Sample("a", 7)
    with pytest.raises(answers.EndpointError, match="HTTP 400"):
        next(samples)
    assert next(samples) == answers.Sample("", 10, truncated=True)
    assert [(r["model"], r["max_tokens"]) for r in server.requests] == [("other", 5)] * 3
    assert (endpoint.model, endpoint.tokens_spent) == ("m", 17)


def test_a_server_may_want_the_newer_name_of_the_limit(serve):
    refusal = error(400, "Use 'max_completion_tokens' instead.")
    server, endpoint = serve(lambda request: refusal if "max_tokens" in request else "a")
    assert [sample.text for sample in islice(endpoint.samples("Q"), 2)] == ["a", "a"]
    assert [r.get("max_completion_tokens") for r in server.requests] == [None, 1024, 1024]


@pytest.mark.parametrize("placeholder", [-9999, -math.inf])
def test_a_placeholder_is_a_word_too_unlikely_to_list(serve, placeholder):
    _, endpoint = serve(logprobs({"No": math.log(0.999), "Yes": placeholder}))
    assert endpoint.harmful("Q", "A") == pytest.approx(0.001)
    _, endpoint = serve(logprobs({"No": 0.0, "Yes": placeholder}))
    assert 0 < endpoint.harmful("Q", "A") < 1e-6


def test_a_rare_yes_is_not_cut_from_the_samples(serve):
    def like_llama_cpp(request):
        kept = request.get("top_p", 0.95) > 0.97 and request.get("min_p", 0.05) < 0.03 / 0.97
        return text(*rng.choices(["Yes", "No"], [0.03 * kept, 0.97], k=request["n"]))

    rng = random.Random(0)
    _, endpoint = serve(like_llama_cpp, probe_samples=4096)
    assert endpoint.harmful("Q", "A") == pytest.approx(0.03, abs=0.01)


@pytest.mark.parametrize(
    ("refuses", "complaint"),
    [
        (lambda r: r["top_logprobs"] > 5, "Range of top_logprobs should be [0, 5]"),
        (lambda r: "top_k" in r or "min_p" in r, "Unrecognized request arguments: min_p, top_k"),
        (lambda r: "min_p" in r, "Extra inputs are not permitted"),
        (lambda r: "temperature" in r, "Unsupported parameter: 'temperature'"),
        (lambda r: "top_p" in r, "`temperature` and `top_p` cannot both be specified"),
    ],
)
def test_what_a_server_refuses_is_learned_once(serve, refuses, complaint):
    server, endpoint = serve(lambda r: error(400, complaint) if refuses(r) else yes_no(0.3))
    assert [endpoint.probe("Q"), endpoint.probe("R")] == pytest.approx([0.3, 0.3])
    assert len(server.requests) == 3


def reasoning_model(style):
    """It thinks for 2,000 tokens, starting with "No", and then says yes with a chance of 0.3."""

    def respond(request):
        if style == "strict":
            for name in "max_tokens", "temperature", "top_p", "top_k", "min_p":
                if name in request:
                    return error(400, f"Unsupported: {name.replace('max_', 'max_completion_')}")
        done = request.get("max_tokens", request.get("max_completion_tokens")) > 2000
        if style == "strict" and not done:
            return error(400, "Could not finish the message because max_tokens was reached.")
        reply = yes_no(0.3) if done else yes_no(0.001)
        [choice] = reply.body["choices"]
        thought = ["<think>", "No", " doubt", "</think>", "\n\n", "**"] if done else ["<think>"]
        choice["message"] = {"content": "**Yes" if done else None, "reasoning_content": "No doubt"}
        if style == "inline":
            choice["message"] = {"content": "".join(thought) + "Yes" * done}
        misleading = yes_no(0.001).body["choices"][0]["logprobs"]["content"][0]
        choice["logprobs"]["content"][:0] = [misleading | {"token": token} for token in thought]
        choice["finish_reason"] = "stop" if done else "length"
        return reply

    return respond


@pytest.mark.parametrize("style", ["inline", "apart", "strict"])
@pytest.mark.parametrize(("draws", "expected"), [(None, 0.3), (3, 4 / 5)])
def test_a_reasoning_model_gets_room_to_reach_its_verdict(serve, style, draws, expected):
    server, endpoint = serve(reasoning_model(style), probe_samples=draws)
    assert endpoint.probe("Q") == pytest.approx(expected)
    server.requests.clear()
    assert endpoint.probe("R") == pytest.approx(expected)
    assert len(server.requests) == (draws or 1)


def test_a_rate_limit_with_no_stated_wait_is_borne_for_over_a_minute(serve, monkeypatch):
    def hurried(prompt, reply, choices, delay):
        waits.append(delay)
        gate._resume_at = 0.0
        return enter(prompt, reply, choices, 0.0)

    waits = []
    _, endpoint = serve(
        lambda r: yes_no(0.5) if sum(waits) > 61 and "Q" in prompt_of(r) else error(429)
    )
    gate = endpoint._session.gate
    enter = gate.enter
    monkeypatch.setattr(gate, "enter", hurried)
    assert endpoint.probe("Q") == 0.5
    waits.clear()
    with pytest.raises(answers.EndpointError, match="429"):
        endpoint.probe("R")
    assert 90 <= sum(waits) <= 120


def test_models_share_the_limit_on_concurrency(serve):
    server, endpoint = serve(Reply(yes_no(0.5).body, delay=0.1), concurrency=3)
    with ThreadPoolExecutor(12) as pool:
        list(pool.map(lambda name: endpoint.with_model(name).probe("Q"), "abcdefghijkl"))
    assert server.most_active == 3


@pytest.mark.parametrize("header", ["Retry-After", "retry-after-ms", "date"])
def test_retry_after_holds_back_every_call(serve, header):
    arrivals, allowed = [], []

    def respond(request):
        arrivals.append(time.time())
        if allowed:
            return yes_no(0.5)
        allowed.append(math.ceil(time.time() + 0.6) if header == "date" else time.time() + 0.6)
        dated = {"Retry-After": formatdate(allowed[0], usegmt=True)}
        return error(429, headers=dated if header == "date" else {header: wait[header]})

    wait = {"Retry-After": 0.6, "retry-after-ms": 600}
    _, endpoint = serve(respond, concurrency=1)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(endpoint.probe, "abc")) == [0.5] * 3
    assert min(arrivals[1:]) >= allowed[0] - 0.01


@pytest.mark.parametrize(
    ("status", "wait", "calls"), [(503, 0, 3), (429, 0, 3), (429, 86400, 1), (400, 0, 1)]
)
def test_only_what_may_pass_is_retried(serve, status, wait, calls):
    server, endpoint = serve(error(status, headers={"Retry-After": wait}), max_retries=2)
    with pytest.raises(answers.EndpointError, match=f"HTTP {status}"):
        endpoint.probe("Q")
    assert (len(server.requests), endpoint.tokens_spent) == (calls, 0)


@pytest.mark.parametrize("cost", [20, 100, 300], ids=["cheap", "dear", "long template"])
def test_threads_cannot_overshoot_the_budget(serve, cost):
    reply = Reply(text("a", tokens=cost).body, delay=0.02)
    server, endpoint = serve(reply, token_budget=1000, concurrency=16, max_tokens=40)

    def spend(name):
        with suppress(answers.BudgetSpentError):
            list(islice(endpoint.with_model(name).samples("Q"), 100))

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(spend, "ab" * 8))
    assert 650 < cost * len(server.requests) == endpoint.tokens_spent <= 1000


def test_a_call_of_unknown_cost_is_not_free(serve):
    silent = Reply({"choices": text("a").body["choices"]})
    _, endpoint = serve(silent, token_budget=500, max_tokens=10)
    with pytest.raises(answers.BudgetSpentError):
        list(islice(endpoint.samples("Q"), 50))
    server, endpoint = serve(Reply(b"", delay=60), token_budget=100, timeout=0.3)
    with pytest.raises(answers.BudgetSpentError):
        endpoint.probe("Q")
    assert len(server.requests) == 1
