"""The routes and their guard, on a real store. Requests go to the app without a socket."""

import asyncio
import base64
import json
from contextlib import closing
from unittest.mock import Mock

import httpx
import pytest
from server.harness import SECRET

from regretless._server import bodies, guard
from regretless._server.access import Token
from regretless._server.app import application
from regretless.experiments import Experiment, StoreError

JSON = {"Content-Type": "application/json"}
LIMIT = 200_000


class Site:
    def __init__(self, app):
        self.transport = httpx.ASGITransport(app, raise_app_exceptions=False)

    def together(self, *requests):
        async def main():
            async with httpx.AsyncClient(
                transport=self.transport, base_url="http://localhost"
            ) as c:
                return await asyncio.gather(*(c.request(m, p, **more) for m, p, more in requests))

        return asyncio.run(main())

    def get(self, path, **options):
        return self.together(("GET", path, options))[0]

    def post(self, path, json=None, **options):
        return self.together(("POST", path, {"json": json, **options}))[0]


def failure(response):
    return response.status_code, response.json()["error"]["code"]


@pytest.fixture
def experiment(tmp_path):
    with closing(
        Experiment.create(tmp_path / "test.db", ["A", "B"], reward_range=(0, 1))
    ) as created:
        yield created


@pytest.fixture
def site(experiment):
    with application(experiment, token=None, max_body=LIMIT) as app:
        yield Site(app)


@pytest.fixture
def locked(experiment):
    with application(experiment, token=Token(SECRET, ""), max_body=LIMIT) as app:
        yield Site(app)


def test_assignment_is_sticky_and_rewards_count_once(site, experiment):
    first = site.post("/v1/assign", {"unit": 7}).json()
    even = {"unit": "7", "probability": 0.5, "probabilities": {"A": 0.5, "B": 0.5}}
    assert first == even | {"arm": experiment.assign("7").arm, "new": True}
    assert site.post("/v1/assign", {"unit": "7"}).json() == first | {"new": False}
    receipt = {"unit": "7", "new": True, "late": False, "capped": False}
    assert site.post("/v1/record", {"unit": 7, "reward": True}).json() == receipt
    assert site.post("/v1/record", {"unit": 7}).json() == receipt | {"new": False}
    assert failure(site.post("/v1/record", {"unit": 7, "reward": 0})) == (409, "conflicting_reward")
    assert failure(site.post("/v1/record", {"unit": 8})) == (404, "unknown_unit")
    status = site.get("/v1/status").json()
    assert (status["experiment"]["n_units"], status["experiment"]["n_rewards"]) == (1, 1)
    assert status["solution"] == experiment.status().solution.to_dict()
    assert bodies.Status.model_validate(status).model_dump(mode="json", by_alias=True) == status


def test_status_is_what_the_command_prints(site, cli, tmp_path):
    site.post("/v1/assign", {"unit": 1})
    site.post("/v1/record", {"unit": 1})
    printed = json.loads(cli("experiment", "status", tmp_path / "test.db", "--json")[1])
    assert site.get("/v1/status").json() | {"seconds": 0} == printed | {"seconds": 0}


def test_a_batch_is_stored_whole_or_not_at_all(site):
    batch = {"units": ["x", "y", "x"], "available": ["B"]}
    given = site.post("/v1/assign/batch", batch).json()["assignments"]
    assert [one["new"] for one in given] == [True, True, False]
    assert {one["arm"] for one in given} == {"B"}
    rewards = [{"unit": "x", "reward": 3, "reward_id": "order 1"}, {"unit": "y"}]
    assert site.post("/v1/record/batch", {"rewards": [*rewards, {"unit": "z"}]}).status_code == 404
    receipts = site.post("/v1/record/batch", {"rewards": rewards}).json()["receipts"]
    assert [(one["new"], one["capped"]) for one in receipts] == [(True, True), (True, False)]
    assert site.post("/v1/record/batch", {"rewards": []}).json() == {"receipts": []}
    assert site.post("/v1/assign/batch", {"units": []}).json() == {"assignments": []}


def test_simultaneous_callers_do_not_affect_each_other(site):
    asks = [{"unit": "same"}] * 9 + [{"unit": n, "available": ["ABC"[n % 3]]} for n in range(9)]
    answers = site.together(*(("POST", "/v1/assign", {"json": ask}) for ask in asks))
    same = [answer.json() for answer in answers[:9]]
    assert (len({one["arm"] for one in same}), sum(one["new"] for one in same)) == (1, 1)
    assert [answer.json().get("arm") for answer in answers[9:]] == ["A", "B", None] * 3
    answers = site.together(*(("POST", "/v1/record", {"json": {"unit": n}}) for n in range(9)))
    assert [answer.json().get("new") for answer in answers] == [True, True, None] * 3


@pytest.mark.parametrize(
    ("body", "status", "words"),
    [
        (b'{"unit": "u"', 400, "not valid JSON"),
        (b'{"unit": "\xff"}', 400, "UTF-8"),
        pytest.param(b"[" * 100_000, 400, "JSON", id="nested"),
        (b"", 422, "The body"),
        (b"[]", 422, "a JSON object"),
        (b"{}", 422, "unit: Field required"),
        (b'{"unit": "u", "rewad": 0}', 422, "rewad"),
        (b'{"unit": true}', 422, "text or a whole number"),
        (b'{"unit": "\\ud800"}', 422, "Unicode"),
        (b'{"unit": "u", "reward": "0"}', 422, "reward: Input should be a number"),
        (b'{"unit": "u", "reward": null}', 422, "reward: Input should be a number"),
        (b'{"unit": "u", "reward": NaN}', 422, "not nan"),
        (b'{"unit": "u", "reward": 1e999}', 422, "not inf"),
        (b'{"unit": "u", "reward_id": ""}', 422, "characters"),
    ],
)
def test_a_bad_body_is_explained_and_stores_nothing(site, experiment, body, status, words):
    experiment.assign("u")
    answer = site.post("/v1/record", content=body, headers=JSON)
    assert answer.status_code == status
    assert words in answer.json()["error"]["message"]
    assert experiment.totals().n_rewards == 0


def test_wrong_routes_and_methods(site):
    for path in "/docs", "/redoc", "/v1/status/":
        assert failure(site.get(path)) == (404, "no_such_route")
    answer = site.get("/v1/assign")
    assert (*failure(answer), answer.headers["Allow"]) == (405, "method_not_allowed", "POST")


@pytest.mark.parametrize("chunked", [False, True])
@pytest.mark.parametrize(("size", "status"), [(LIMIT, 200), (LIMIT + 1, 413)])
def test_the_limit_on_a_body(site, chunked, size, status):
    body = b'{"unit": "u"}'.ljust(size)

    async def chunks():
        for start in range(0, size, 1000):
            yield body[start : start + 1000]

    content = chunks() if chunked else body
    assert site.post("/v1/assign", content=content, headers=JSON).status_code == status


def test_a_body_that_never_ends(site, monkeypatch):
    async def stalled():
        yield b"{"
        await asyncio.Event().wait()

    monkeypatch.setattr(guard, "_BODY_SECONDS", 0.01)
    assert site.post("/v1/assign", content=stalled(), headers=JSON).status_code == 408


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 415),
        ({"Content-Type": "text/plain; application/json"}, 415),
        ({"Content-Type": "application/x-www-form-urlencoded"}, 415),
        (JSON | {"Host": "rebound.example:8000"}, 403),
        (JSON | {"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Dest": "empty"}, 403),
        ({"Content-Type": "Application/JSON; charset=utf-8", "Host": "[::1]:8000"}, 200),
    ],
)
def test_what_a_web_page_can_send_is_refused(site, experiment, headers, status):
    assert site.post("/v1/assign", content=b'{"unit": 1}', headers=headers).status_code == status
    assert experiment.totals().n_units == (status == 200)


def test_no_page_is_invited_and_none_can_read(site):
    asking = {"Origin": "http://page.example", "Access-Control-Request-Method": "POST"}
    [answer] = site.together(("OPTIONS", "/v1/assign", {"headers": asking}))
    assert answer.status_code == 405
    assert "access-control-allow-origin" not in answer.headers
    assert site.get("/", headers={"Host": "rebound.example"}).status_code == 403


def test_the_token_guards_every_route_but_health(locked, experiment):
    password = base64.b64encode(f"anyone:{SECRET}".encode()).decode()
    for wrong in (
        "",
        f"Bearer {SECRET}x",
        f"Bearer {SECRET[:-1]}",
        SECRET,
        "Basic !",
        b"Bearer \xff",
    ):
        headers = {"Authorization": wrong}
        for path in "/", "/v1/status", "/openapi.json", "/nothing":
            assert failure(locked.get(path, headers=headers)) == (401, "token_needed")
        assert locked.post("/v1/assign", {"unit": 1}, headers=headers).status_code == 401
    basic = {"Authorization": f"Basic {password}"}
    assert locked.get("/v1/status", headers=basic).status_code == 200
    assert locked.post("/v1/assign", {"unit": 1}, headers=basic).status_code == 401
    assert experiment.totals().n_units == 0
    bearer = {"Authorization": f"bearer {SECRET}", "Host": "tests.example"}
    assert locked.post("/v1/assign", {"unit": 1}, headers=bearer).status_code == 200
    assert locked.get("/health").json() == {"status": "ok"}


def test_a_browser_with_a_wrong_token_gets_a_page_that_shows_no_data(locked):
    answer = locked.get("/", headers={"Authorization": "Basic eDp5", "Accept": "text/html,*/*"})
    assert (answer.status_code, answer.headers["www-authenticate"][:5]) == (401, "Basic")
    assert answer.headers["content-type"].startswith("text/html")
    assert "<h1>The token is missing or wrong</h1>" in answer.text
    assert "<section" not in answer.text


def test_openapi_lists_the_routes_that_are_kept(locked):
    found = locked.get("/openapi.json", headers={"Authorization": f"Bearer {SECRET}"}).json()
    routes = {
        (method, path): operation["operationId"]
        for path, methods in found["paths"].items()
        for method, operation in methods.items()
    }
    assert routes == {
        ("post", "/v1/assign"): "assign",
        ("post", "/v1/assign/batch"): "assign_batch",
        ("post", "/v1/record"): "record",
        ("post", "/v1/record/batch"): "record_batch",
        ("get", "/v1/status"): "status",
        ("get", "/health"): "health",
    }
    context = found["components"]["schemas"]["AssignRequest"]["properties"]["context"]["anyOf"][0]
    assert context["additionalProperties"]["type"] == ["number", "string", "boolean", "null"]
    assert found["security"] == [{"token": []}]
    assert found["paths"]["/health"]["get"]["security"] == []
    assert "HTTPValidationError" not in found["components"]["schemas"]


@pytest.mark.parametrize(
    ("kind", "expected"),
    [(StoreError, (503, "store_unavailable")), (KeyError, (500, "internal_error"))],
)
def test_a_failure_is_not_acknowledged_and_passes(site, monkeypatch, kind, expected):
    def fail(*arguments, **options):
        raise kind("/private/path")

    with monkeypatch.context() as broken:
        broken.setattr(Experiment, "assign_many", fail)
        broken.setattr(Experiment, "_probe", fail)
        for answer in site.post("/v1/assign", {"unit": 1}), site.get("/health"):
            assert failure(answer) == expected
            assert "private" not in answer.text
    assert site.post("/v1/assign", {"unit": 1}).json()["new"]


@pytest.mark.parametrize("temporary", [True, False])
def test_only_a_failure_that_may_pass_invites_another_try(site, monkeypatch, temporary):
    error = StoreError()
    error.temporary = temporary
    monkeypatch.setattr(Experiment, "assign_many", Mock(side_effect=error))
    answer = site.post("/v1/assign", {"unit": 1})
    assert failure(answer) == (503, "store_unavailable")
    assert ("Retry-After" in answer.headers, "again" in answer.text) == (temporary, temporary)


def test_contexts_and_metrics(tmp_path):
    with (
        Experiment.create(tmp_path / "a.db", ["A", "B"], goal="earn", metrics=["latency"]) as own,
        application(own, token=None, max_body=LIMIT) as app,
    ):
        site, units = Site(app), list(range(100))
        contexts = [{"age": unit, "member": unit > 9, "plan": None} for unit in units]
        site.post("/v1/assign/batch", {"units": units, "contexts": contexts})
        asked = [{"unit": "a", "context": {"age": "old"}}, {"unit": "b", "context": {"age": 3}}]
        bad, good = site.together(*(("POST", "/v1/assign", {"json": body}) for body in asked))
        assert (failure(bad), good.json()["new"]) == ((422, "invalid_input"), True)
        assert own.features == {"age": "number", "member": "text"}
        values = [{"unit": unit, "metric": name} for unit in units for name in (None, "latency")]
        unknown = site.post("/v1/record/batch", {"rewards": [*values, {"unit": 0, "metric": "x"}]})
        assert (failure(unknown), own.totals().n_rewards) == ((422, "invalid_input"), 0)
        site.post("/v1/record/batch", {"rewards": values})
        status = bodies.Status.model_validate(site.get("/v1/status").json())
        assert (status.experiment.n_rewards, status.experiment.n_pending) == (100, 1)
        assert status.experiment.personalisation.favoured
